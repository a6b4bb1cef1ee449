#include "probing/validity.hpp"

#include <fmt/core.h>

#include "probing/experiment.hpp"
#include "wire/pause.hpp"

namespace rocelab {
namespace {

// A polling core that is later than this spoils the experiments that count on keeping up a stream.
constexpr Duration longest_harmless_lateness = 20us;

/// Whether the value would be out of tolerance if the truth lay at either end of its interval.
bool may_be_out_of_tolerance(const Measurement& measurement, const Tolerance& tolerance) {
  const auto is_far_from = [&](const Value& truth) {
    return magnitude(truth) && measurement.value &&
           !tolerance.widen({truth, truth}).holds(*measurement.value);
  };
  return is_far_from(measurement.interval.low) || is_far_from(measurement.interval.high);
}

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
  // A frame that follows a foreign frame this closely may have been queued behind it.
  constexpr Duration max_queued_gap = 100ns;
  const bool is_queued =
      state.foreign_until && record.first_bit - *state.foreign_until < max_queued_gap;
  if (!record.connection) {
    if (record.packet && state.own_qps.contains(record.packet->destination_qp)) return;
    if (!is_queued) state.foreign_from = record.first_bit;
    state.foreign_until = record.last_bit;
    return;
  }
  ++dut_frames_;
  state.foreign_until.reset();
  if (!is_queued) return;
  ++delayed_frames_;
  longest_delay_ = std::max(longest_delay_, record.first_bit - state.foreign_from);
}

std::optional<std::string> Interference::reason_against(Trait trait,
                                                        const Measurement& measurement) const {
  // A long time, such as a timeout, is not moved out of its tolerance by a few short frames.
  const auto* const time = measurement.value ? std::get_if<Duration>(&*measurement.value) : nullptr;
  if (time != nullptr && 10 * longest_delay_ < declaration(trait).tolerance.at(*time)) return {};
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

Measurement allow_for_timing(Trait trait, Measurement measurement, const TesterTiming& tester) {
  measurement.through_os = tester.through_os;
  const Duration lateness = tester.lateness.value_or(Duration());
  const bool was_very_late = lateness > longest_harmless_lateness;
  if (measurement.is_absent(Absence::unknown_behaviour) && !tester.through_os && was_very_late) {
    return Measurement::failed(fmt::format("{}, but the tester's core was late by {}",
                                           measurement.reason, to_text(lateness)));
  }
  if (!measurement.value || has_type<Count>(trait)) return measurement;

  const Tolerance tolerance = tolerance_of(trait, tester.through_os);
  const auto* const time = std::get_if<Duration>(&*measurement.value);
  if (time != nullptr && 2 * tester.resolution > tolerance.at(*time)) {
    // No number of samples removes the constant part of the two timestamps' errors.
    Range& interval = measurement.interval;
    interval.low = std::min(interval.low, Value(std::max(*time - tester.resolution, Duration())));
    interval.high = std::max(interval.high, Value(*time + tester.resolution));
    measurement.blurred = true;
  }
  if (!may_be_out_of_tolerance(measurement, tolerance)) return measurement;

  const auto* const low = std::get_if<Duration>(&measurement.interval.low);
  const auto* const high = std::get_if<Duration>(&measurement.interval.high);
  if (tester.through_os && time != nullptr && low != nullptr && high != nullptr) {
    // The widest useful interval, as a multiple of the tolerance.
    constexpr int max_tolerances = 8;
    if (*high - *low <= max_tolerances * tolerance.at(*time)) return measurement;
    return Measurement::failed(
        fmt::format("the tester or the device ran late by up to {}; try again on a quieter machine",
                    to_text(*high - *low)));
  }
  if (was_very_late) {
    return Measurement::failed(
        fmt::format("the tester's timing error of {} leaves the value between {} and {}; keep "
                    "other work off its core, or use a card",
                    to_text(lateness), to_text(trait, measurement.interval.low),
                    to_text(trait, measurement.interval.high)));
  }
  measurement.blurred = measurement.blurred || (tester.lateness && !tester.through_os);
  return measurement;
}

}  // namespace rocelab
