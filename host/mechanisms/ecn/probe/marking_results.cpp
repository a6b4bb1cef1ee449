#include "mechanisms/ecn/probe/marking_results.hpp"

#include <cmath>

#include <fmt/core.h>

#include "mechanisms/ecn/traits.hpp"

namespace rocelab {

Measurement depth_of(const Estimate& estimate, double error) {
  const auto bytes = [](double count) { return with_magnitude(Bytes(), count); };
  return {.value = bytes(estimate.value),
          .interval = {bytes(std::floor(estimate.low - error)),
                       bytes(std::ceil(estimate.high + error))}};
}

Measurement share_of(const Estimate& estimate) {
  constexpr double scale = 10'000;
  return {.value = Share{std::round(estimate.value * scale) / scale},
          .interval = {Share{std::floor(estimate.low * scale) / scale},
                       Share{std::ceil(estimate.high * scale) / scale}}};
}

Measurement point_of(std::optional<MarkingPoint> point) {
  if (!point) return Measurement::failed("the marks fit enqueue and dequeue marking equally well");
  return Measurement::exactly(choice_named(trait::switch_ecn_point,
                                           point == MarkingPoint::enqueue ? "enqueue" : "dequeue"));
}

Measurement pmax_of_threshold(const Curve& curve) {
  return Measurement::failed(
      "hidden, because switch.ecn_kmin and switch.ecn_kmax are within two frames", Absence::hidden,
      curve);
}

// Kmin is "never" (`Beyond`) only if the queue was deeper than the largest ecn_kmin. Otherwise the
// depth is only a lower bound: the switch pauses or drops the tester's single port at a depth that
// several ports together could exceed.
Fingerprint unmarked_up_to(double bytes, const std::vector<Evidence>& evidence) {
  using namespace trait;
  const Value deepest = with_magnitude(Bytes(), bytes);
  const bool passed_max_kmin = deepest >= declaration(switch_ecn_kmin).range.high;
  const Measurement unmeasured = Measurement::failed(
      fmt::format("no frame was marked in a queue of {}, the deepest that one port could build",
                  to_text(switch_ecn_kmin, deepest)),
      Absence::unreachable);
  return {{switch_ecn_kmin, passed_max_kmin ? Measurement::exactly(Beyond{}, evidence)
                                            : Measurement::at_least(deepest, evidence)},
          {switch_ecn_kmax, unmeasured},
          {switch_ecn_pmax, unmeasured},
          {switch_ecn_point, unmeasured}};
}

}  // namespace rocelab
