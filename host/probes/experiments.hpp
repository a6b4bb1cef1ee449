#pragma once

#include <stdexcept>

#include "connect/testbed.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

/// Thrown by an experiment when the device's answers allow no value. Its traits become null, with
/// this as their reason.
class Unmeasurable : public std::runtime_error {
 public:
  explicit Unmeasurable(const std::string& reason, Absence absence = Absence::invalid,
                        Curve curve = {})
      : std::runtime_error(reason), absence_(absence), curve_(std::move(curve)) {}

  Measurement measurement() const { return Measurement::failed(what(), absence_, curve_); }

 private:
  Absence absence_;
  Curve curve_;
};

/// No experiment can show the trait on this bench.
class OutOfReach : public Unmeasurable {
 public:
  explicit OutOfReach(const std::string& reason) : Unmeasurable(reason, Absence::unreachable) {}
};

/// A switch that cannot be paused forms a queue only if its way out is slower than its way in. A
/// simulated one is then cabled so, and tried again.
class NeedsSlowExit : public OutOfReach {
 public:
  NeedsSlowExit()
      : OutOfReach(
            "no queue forms, since the tester cannot pause the switch here and the switch keeps "
            "up with it; shape the switch's port towards the tester's second to a lower rate") {}
};

/// A real switch forwards nothing from one of the tester's ports to the other.
class NoPath : public OutOfReach {
 public:
  NoPath()
      : OutOfReach(
            "the switch forwarded no frame; check both cables, that spanning tree has both ports "
            "forwarding, that both are in the VLAN of tester.vlan, and tester.gateway") {}
};

/// The device has stopped doing what every device must.
class Wedged : public Unmeasurable {
 public:
  explicit Wedged(const std::string& reason) : Unmeasurable(reason, Absence::wedged) {}
};

/// For a part of an experiment whose failure leaves the other parts standing.
template <typename Measure>
Measurement attempt(Measure measure) {
  try {
    return measure();
  } catch (const Unmeasurable& why) {
    return why.measurement();
  }
}

/// How long an experiment waits for an answer: a hundred times the slowest in any trait's range.
inline constexpr Duration longest_answer = 100ms;

/// So long a timeout that no resend is its doing.
inline constexpr unsigned no_timeout_code = 28;

struct Experiment {
  std::vector<Trait> traits;
  Fingerprint (*perform)(Rig&);
  /// What it puts on the wire, for a dry run.
  std::string_view traffic;
};

/// In the order in which they are performed.
const std::vector<Experiment>& experiments();
/// Those that measure any of these traits.
std::vector<Experiment> experiments_for(const std::vector<Trait>& traits);

/// Each has a file of its own, and assumes of no other trait that it is healthy.
Fingerprint measure_loss_recovery(Rig& sender);
Fingerprint measure_read_gap_reaction(Rig& sender);
Fingerprint measure_timeouts(Rig& sender);
Fingerprint measure_messages_in_flight(Rig& sender);
Fingerprint measure_rate_control(Rig& sender);
Fingerprint measure_work_conserving(Rig& sender);
Fingerprint measure_loss_stall(Rig& sender);
Fingerprint measure_pfc_reaction(Rig& sender);
Fingerprint measure_switch_latency(Rig& network_switch);
Fingerprint measure_lossless_classes(Rig& network_switch);
Fingerprint measure_marking(Rig& network_switch);
Fingerprint measure_pause_thresholds(Rig& network_switch);
Fingerprint measure_watchdog(Rig& network_switch);
Fingerprint measure_acks(Rig& receiver);
Fingerprint measure_naks(Rig& receiver);
Fingerprint measure_cnps(Rig& receiver);
Fingerprint measure_drain_rate(Rig& receiver);
Fingerprint measure_address_cache(Rig& receiver);
Fingerprint measure_rnr_stall(Rig& receiver);
Fingerprint measure_migreq0(Rig& receiver);

}  // namespace rocelab
