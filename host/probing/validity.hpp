#pragma once

#include <deque>
#include <unordered_set>

#include "testbed/testbed.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

/// Detects foreign traffic on the tester's ports that may have delayed the DUT's frames.
class Interference {
 public:
  /// Watches the tester's first `port_count` ports, which may be none.
  Interference(Rig& rig, std::size_t port_count);

  /// Returns a reason to distrust a measurement, if too many frames may have been delayed, and by
  /// enough to matter to it.
  std::optional<std::string> reason_against(Trait trait, const Measurement& measurement) const;

 private:
  struct PortState {
    /// The start and the end of the latest run of foreign frames that came back to back, if none of
    /// the DUT's frames has come since.
    Time foreign_from;
    std::optional<Time> foreign_until;
    /// Every QP seen so far, so that late frames for a closed QP do not count as foreign.
    std::unordered_set<Qpn> own_qps;
    Subscription records;
  };

  void on_record(PortState& state, const Record& record);

  std::deque<PortState> ports_;
  std::uint64_t dut_frames_ = 0;
  std::uint64_t delayed_frames_ = 0;
  Duration longest_delay_{};
};

/// How accurate the tester's own timing was during an experiment.
struct TesterTiming {
  /// The largest error of a timestamp, in either direction.
  Duration resolution{};
  /// The tester's frames passed through an operating system, which adds scheduling noise.
  bool through_os = false;
  /// For a polling core (DPDK): its worst lateness in sending plus its worst in timestamping.
  std::optional<Duration> lateness;
};

/// Allows for the tester's timing in `measurement`. A coarse clock widens its interval. It becomes
/// null if a polling core was very late, or if an operating system's noise has made it useless.
Measurement allow_for_timing(Trait trait, Measurement measurement, const TesterTiming& tester);

/// Throws Unmeasurable if a polling core has been away for so long that the gaps in its frames
/// would pass for the DUT's behaviour. It never throws where frames pass through an operating
/// system, since the methods that are used there allow for such gaps.
void require_punctual_core(Rig& rig);

}  // namespace rocelab
