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

  /// Returns a reason to distrust the timestamps so far, if too many frames may have been delayed.
  std::optional<std::string> reason() const;

 private:
  struct PortState {
    /// The end of the latest foreign frame, if none of the DUT's frames has come since.
    std::optional<Time> foreign_until;
    /// Every QP seen so far, so that late frames for a closed QP do not count as foreign.
    std::unordered_set<Qpn> own_qps;
    Subscription records;
  };

  void on_record(PortState& state, const Record& record);

  std::deque<PortState> ports_;
  std::uint64_t dut_frames_ = 0;
  std::uint64_t delayed_frames_ = 0;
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

/// Returns `measurement`, or a null result if the tester's timing was too poor for the trait's
/// tolerance. The causes are coarse timestamps, a late polling core and operating system noise.
Measurement reject_if_imprecise(Trait trait, Measurement measurement, const TesterTiming& tester);

/// Throws Unmeasurable if a polling core has been away for so long that the gaps in its frames
/// would pass for the DUT's behaviour. It never throws where frames pass through an operating
/// system, since the methods that are used there allow for such gaps.
void require_punctual_core(Rig& rig);

}  // namespace rocelab
