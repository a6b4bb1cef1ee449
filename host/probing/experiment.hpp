#pragma once

#include <stdexcept>

#include "generated/experiment_functions.hpp"
#include "testbed/testbed.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

/// Thrown by an experiment when the DUT's responses support no value. The experiment's traits
/// become null, with the exception's message as their reason.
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

/// Thrown if no experiment can measure the trait on this bench.
class OutOfReach : public Unmeasurable {
 public:
  explicit OutOfReach(const std::string& reason) : Unmeasurable(reason, Absence::unreachable) {}
};

/// A switch that cannot be paused builds a queue only if its egress link is slower than its ingress
/// link. When this is thrown on a simulated bench, the experiment is repeated with a slower egress
/// link.
class NeedsSlowEgress : public OutOfReach {
 public:
  NeedsSlowEgress()
      : OutOfReach(
            "no queue forms, since the tester cannot pause the switch here and the switch keeps up "
            "with it; shape the switch's egress port to a lower rate") {}
};

/// Thrown if a real switch forwards nothing from one of the tester's ports to the other.
class NoPath : public OutOfReach {
 public:
  NoPath()
      : OutOfReach(
            "the switch forwarded no frame; check both cables, that spanning tree has both ports "
            "forwarding, that both are in the VLAN of tester.vlan, and tester.gateway") {}
};

/// Thrown if the DUT has stopped working: for example, a receiver no longer acknowledges anything.
class Wedged : public Unmeasurable {
 public:
  explicit Wedged(const std::string& reason) : Unmeasurable(reason, Absence::wedged) {}
};

/// Runs one part of an experiment. If that part throws Unmeasurable, only its own trait becomes
/// null, and the experiment goes on.
template <typename Measure>
Measurement attempt(Measure measure) {
  try {
    return measure();
  } catch (const Unmeasurable& why) {
    return why.measurement();
  }
}

/// How long an experiment waits for a response: 100 times the slowest ACK, NAK or CNP delay that a
/// trait can take.
inline constexpr Duration answer_timeout = 100ms;

/// A QP timeout code (4.096 us * 2^28, about 18 minutes) at which no timeout fires in an
/// experiment.
inline constexpr unsigned no_timeout_code = 28;

/// A procedure that measures some traits of one freshly cabled device under test (DUT). It works
/// from packets alone, and does not assume that any other trait is healthy.
struct Experiment {
  TraitList traits;
  Fingerprint (*perform)(Rig&);
  /// If the bench does not meet these, the traits are unreachable and nothing is sent.
  std::vector<Need> needs;
  /// A sentence that tells the user of a dry run what the experiment puts on the wire.
  std::string_view traffic;
};

/// Throws OutOfReach if the rig does not meet `need`. Use it where only one part of an experiment
/// has that need.
inline void require(const Rig& rig, Need need) {
  if (const auto why = unmet_need(std::array{need}, rig.capabilities())) throw OutOfReach(*why);
}

/// Returns `absence` if only the DUT can have caused an unexpected result. If a shared switch
/// between the tester and the DUT may have caused it, returns `unreachable` instead.
inline Absence if_device_is_cause(const Rig& rig, Absence absence) {
  return rig.capabilities().direct_cable ? absence : Absence::unreachable;
}

}  // namespace rocelab
