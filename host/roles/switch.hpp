#pragma once

#include <array>

#include "port/port.hpp"
#include "traits/personality.hpp"

namespace rocelab {

/// What a switch's traits come to.
struct SwitchTerms {
  explicit SwitchTerms(const Personality& personality);

  /// Empty if it forwards nothing.
  std::optional<Duration> latency;
  std::optional<Marking> marking;
  std::optional<Pausing> pausing;
  /// The most that it holds for one port that frames come in by.
  Bytes capacity;
  std::optional<Duration> watchdog;
  Dscps lossless;
};

/// The tester as a switch: between two Ports of one engine, or on one arm. Each direction has one
/// queue for all priorities. The Ports must outlive it.
class Switch {
 public:
  /// With `hosts`, the two Ports are one. Throws RunError if they cannot keep the terms.
  Switch(Port& first, Port& second, const SwitchTerms& terms, std::optional<Rate> rate,
         std::optional<Hairpin> hosts);
  Switch(const Switch&) = delete;
  Switch& operator=(const Switch&) = delete;
  ~Switch();

 private:
  class Way;
  std::array<std::unique_ptr<Way>, 2> ways_;
};

}  // namespace rocelab
