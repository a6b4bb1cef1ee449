#include "probing/validity.hpp"

#include <fmt/core.h>

#include "probing/experiment.hpp"
#include "wire/pause.hpp"

namespace rocelab {
namespace {

// A polling core that is later than this spoils the experiments that count on keeping up a stream.
constexpr Duration longest_harmless_lateness = 20us;

}  // namespace

Interference::Interference(Rig& rig, std::size_t port_count) {
  for (std::size_t index = 0; index < port_count; ++index) {
    PortState& state = ports_.emplace_back();
    state.records =
        rig.port(index).listen([this, &state](const Record& record) { on_record(state, record); });
  }
}

void Interference::on_record(PortState& state, const Record& record) {
  if (record.connection) state.own_qps.insert(*record.connection);
  if (record.sent() || record.copy || is_mac_control(record.bytes)) return;
  if (!record.connection) {
    if (!record.packet || !state.own_qps.contains(record.packet->destination_qp))
      state.foreign_until = record.last_bit;
    return;
  }
  // A frame that follows a foreign frame this closely may have been queued behind it.
  constexpr Duration max_queued_gap = 100ns;
  ++dut_frames_;
  if (const auto foreign = std::exchange(state.foreign_until, std::nullopt))
    delayed_frames_ += record.first_bit - *foreign < max_queued_gap ? 1 : 0;
}

std::optional<std::string> Interference::reason() const {
  // A median is not moved by under four delayed frames (such as those behind ARP), or by under 5%
  // of all frames.
  if (delayed_frames_ < 4 || delayed_frames_ * 20 < dut_frames_) return {};
  return fmt::format(
      "interfering traffic: {} of {} frames may have queued behind foreign frames; stop the other "
      "traffic, or set tester.in_place",
      delayed_frames_, dut_frames_);
}

void require_punctual_core(Rig& rig) {
  const Duration lateness = rig.max_lateness().value_or(Duration());
  if (!rig.capabilities().precise_timestamps || lateness <= longest_harmless_lateness) return;
  throw Unmeasurable(
      fmt::format("the tester's core was late by {}, which spoils this experiment; keep other work "
                  "off it, or use a card",
                  to_text(lateness)));
}

// Any value but a count is rejected if a polling core's lateness may have moved it out of
// tolerance. A time is also rejected if the timestamps' resolution is too coarse for the trait, or
// if an operating system's noise has made the interval too wide to be of use.
Measurement reject_if_imprecise(Trait trait, Measurement measurement, const TesterTiming& tester) {
  measurement.through_os = tester.through_os;
  const auto* const time = measurement.value ? std::get_if<Duration>(&*measurement.value) : nullptr;
  const auto* const low = std::get_if<Duration>(&measurement.interval.low);
  const auto* const high = std::get_if<Duration>(&measurement.interval.high);
  const Tolerance tolerance = tolerance_of(trait, tester.through_os);
  const Duration core_error = tester.lateness ? *tester.lateness + 2 * tester.resolution : 0s;
  if (measurement.is_absent(Absence::unknown_behaviour) && !tester.through_os &&
      core_error > longest_harmless_lateness) {
    return Measurement::failed(fmt::format("{}, but the tester's core was late by {}",
                                           measurement.reason, to_text(core_error)));
  }
  const auto is_far_from = [&](const Value& truth) {
    return magnitude(truth) && !tolerance.widen({truth, truth}).holds(*measurement.value);
  };
  // Whether the value would be out of tolerance if the truth lay at either end of its interval.
  const bool may_be_wrong = measurement.value && (is_far_from(measurement.interval.low) ||
                                                  is_far_from(measurement.interval.high));
  const auto rejected = [&] {
    return Measurement::failed(
        fmt::format("the tester's timing error of {} leaves the value between {} and {}; keep "
                    "other work off its core, or use a card",
                    to_text(core_error), to_text(trait, measurement.interval.low),
                    to_text(trait, measurement.interval.high)));
  };
  if (time == nullptr || low == nullptr || high == nullptr)
    return core_error > 0s && may_be_wrong && !has_type<Count>(trait) ? rejected() : measurement;

  const Duration allowed_error = tolerance.at(*time);
  if (2 * tester.resolution > allowed_error) {
    return Measurement::failed(fmt::format("too coarse a clock: timestamps have a resolution of "
                                           "{}, and this trait needs {} or better",
                                           to_text(tester.resolution), to_text(allowed_error / 2)),
                               Absence::unreachable);
  }
  // A time that is read from a slight change of rate magnifies the core's error many times over. An
  // interval that is wider still is the device's own spread.
  constexpr int max_magnification = 100;
  const bool is_magnified = !tester.through_os && max_magnification * core_error > *high - *low;
  if (may_be_wrong && (core_error > allowed_error || is_magnified)) return rejected();
  // The widest useful interval, as a multiple of the tolerance.
  constexpr int max_tolerances = 8;
  if (tester.through_os && *high - *low > max_tolerances * allowed_error) {
    return Measurement::failed(
        fmt::format("the tester or the device ran late by up to {}; try again on a quieter machine",
                    to_text(*high - *low)));
  }
  return measurement;
}

}  // namespace rocelab
