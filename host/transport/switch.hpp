#pragma once

#include <array>

#include "transport/behaviour.hpp"

namespace rocelab {

/// Makes the tester act as a switch, between two Ports of one engine or in and out of a single
/// Port. Each direction has one queue for all priorities. The Ports must outlive the Switch.
class Switch : private boost::noncopyable {
 public:
  /// If `hosts` is set, `first` and `second` are the same Port, which hairpins frames between those
  /// hosts. `rate`, if set, limits how fast each queue drains. Throws RunError if the Ports cannot
  /// provide the behaviour.
  Switch(Port& first, Port& second, const SwitchBehaviour& behaviour, std::optional<Rate> rate,
         std::optional<Hairpin> hosts);
  ~Switch();

 private:
  class Forwarder;
  /// One for each direction. A hairpin needs only the first.
  std::array<std::unique_ptr<Forwarder>, 2> forwarders_;
};

}  // namespace rocelab
