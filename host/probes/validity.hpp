#pragma once

#include <deque>
#include <unordered_set>

#include "connect/testbed.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

/// Watches a tester's ports for other people's frames in the way of the device's.
class Interference {
 public:
  Interference(Rig& rig, std::size_t ports);

  /// Why the times of what has come cannot be trusted, if they cannot.
  std::optional<std::string> reason() const;

 private:
  struct Watch {
    std::optional<Time> foreign_until;
    /// Frames for a QP that has been closed are still the tester's own.
    std::unordered_set<Qpn> own_qps;
    Subscription records;
  };

  void on_record(Watch& watch, const Record& record);

  std::deque<Watch> watches_;
  std::uint64_t own_ = 0;
  std::uint64_t delayed_ = 0;
};

/// What the tester's own timing was like during an experiment.
struct Timekeeping {
  Duration resolution{};
  /// Its frames left and came when an operating system let them.
  bool through_os = false;
  /// Of a polling core: the most that it was late, in sending and in stamping together.
  std::optional<Duration> lateness;
};

/// Takes the value from what the tester did not keep time well enough to measure.
Measurement vetted(Trait trait, Measurement measurement, const Timekeeping& tester);

}  // namespace rocelab
