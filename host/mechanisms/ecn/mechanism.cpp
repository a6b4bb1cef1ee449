#include "traits/mechanism.hpp"

#include <limits>

#include "mechanisms/ecn/traits.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "traits/personality_file.hpp"

namespace rocelab {
namespace {

/// Converts a depth from bytes to frames. `never` becomes infinity.
double frames_in(const Value& depth) {
  return magnitude(depth).value_or(std::numeric_limits<double>::infinity()) /
         static_cast<double>(trait::one_frame.count);
}

/// The ramp is the range of depths from kmin to kmax. One of two frames or less is a step, which
/// has no probability to measure.
Hiding ramp_is_step() {
  return {{trait::switch_ecn_kmin, trait::switch_ecn_kmax}, [](std::span<const Value> depths) {
            return frames_in(depths[1]) - frames_in(depths[0]) <= 2;
          }};
}

/// With almost no headroom, the switch drops before its queue reaches the top of the ramp.
Hiding ramp_fills_buffer() {
  return {{trait::switch_ecn_kmax, trait::switch_pfc_xoff, trait::switch_pfc_headroom},
          [](std::span<const Value> depths) {
            const double headroom = frames_in(depths[2]);
            return headroom < 4 && frames_in(depths[0]) + 2 > frames_in(depths[1]) + headroom;
          }};
}

void check_ramp(const Setting& table, Role role, const Personality& personality) {
  if (role != Role::network_switch) return;
  check_depth_order(table, personality, trait::switch_ecn_kmin, trait::switch_ecn_kmax, true);
}

/// Gives a twin a kmax if none was measured. If kmax was hidden, the ramp ends at the full buffer.
/// If it was unreachable, kmax is set to the reference value, so that it does not shrink with
/// `pfc_xoff`.
void complete_ramp(const Fingerprint& measured, Personality& twin) {
  using namespace trait;
  const auto kmax = measured.find(switch_ecn_kmax);
  const std::optional<Bytes> kmin = twin.get<Bytes>(switch_ecn_kmin);
  const std::optional<Bytes> xoff = twin.get<Bytes>(switch_pfc_xoff);
  if (!kmin || kmax == measured.end()) return;
  if (xoff && kmax->second.is_absent(Absence::hidden))
    twin.set(switch_ecn_kmax, std::max(*kmin, *xoff));
  if (kmax->second.is_absent(Absence::unreachable))
    twin.set(switch_ecn_kmax, std::max<Value>(*kmin, switch_ecn_kmax.reference));
}

void raise_kmax_to_kmin(Personality& twin) {
  const std::optional<Bytes> kmin = twin.depth(trait::switch_ecn_kmin);
  if (kmin && kmin > twin.depth(trait::switch_ecn_kmax)) twin.set(trait::switch_ecn_kmax, *kmin);
}

}  // namespace

const Declaration trait::switch_ecn_kmin{
    .role = Role::network_switch,
    .key = "ecn_kmin",
    .meaning = "the queue depth up to which it marks no frame",
    .reference = kb(400),
    .range = {kb(0), kb(16'000)},
    .range_includes_beyond = true,
    .tolerance = {10, one_frame},
    .scales_with = switch_pfc_xoff,
    .vendor_setting = "the minimum threshold of the queue's WRED or ECN profile"};

const Declaration trait::switch_ecn_kmax{
    .role = Role::network_switch,
    .key = "ecn_kmax",
    .meaning = "the queue depth above which it marks every frame",
    .reference = kb(1600),
    .range = {kb(0), kb(16'000)},
    .hidden = {when(switch_ecn_kmin, Beyond{}), ramp_fills_buffer()},
    .tolerance = bytes_tolerance,
    .scales_with = switch_pfc_xoff,
    .vendor_setting = "the maximum threshold of the queue's WRED or ECN profile"};

const Declaration trait::switch_ecn_pmax{
    .role = Role::network_switch,
    .key = "ecn_pmax",
    .meaning = "the marking probability at a queue depth of ecn_kmax",
    .reference = Share{0.2},
    .range = {Share{0.001}, Share{1}},
    .hidden = {when(switch_ecn_kmin, Beyond{}), ramp_fills_buffer(), ramp_is_step()},
    .tolerance = {0, Share{0.03}},
    .tolerance_through_os = Tolerance{0, Share{0.05}},
    .vendor_setting = "the marking probability of the queue's WRED or ECN profile"};

const Declaration trait::switch_ecn_point{
    .role = Role::network_switch,
    .key = "ecn_point",
    .meaning = "where it marks: as a frame leaves the queue, or as it enters",
    .reference = Choice{0},
    .range = {Choice{0}, Choice{1}},
    .choices = {"dequeue", "enqueue"},
    .hidden = {when(switch_ecn_kmin, Beyond{})}};

Mechanism ecn_mechanism() {
  using namespace trait;
  return {.order = 70,
          .traits = {switch_ecn_kmin, switch_ecn_kmax, switch_ecn_pmax, switch_ecn_point},
          .check = check_ramp,
          .complete_twin = complete_ramp,
          .reconcile = raise_kmax_to_kmin};
}

}  // namespace rocelab
