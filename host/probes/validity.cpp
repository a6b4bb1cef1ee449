#include "probes/validity.hpp"

#include <fmt/core.h>

#include "wire/pause.hpp"

namespace rocelab {

Interference::Interference(Rig& rig, std::size_t ports) {
  for (std::size_t index = 0; index < ports; ++index) {
    Watch& watch = watches_.emplace_back();
    watch.records =
        rig.port(index).listen([this, &watch](const Record& record) { on_record(watch, record); });
  }
}

void Interference::on_record(Watch& watch, const Record& record) {
  if (record.connection) watch.own_qps.insert(*record.connection);
  if (record.sent() || record.copy || is_mac_control(record.bytes)) return;
  if (!record.connection) {
    if (!record.packet || !watch.own_qps.contains(record.packet->destination_qp))
      watch.foreign_until = record.last_bit;
    return;
  }
  // A frame that follows another so closely may have waited for it.
  constexpr Duration close = 100ns;
  ++own_;
  if (const auto foreign = std::exchange(watch.foreign_until, std::nullopt))
    delayed_ += record.first_bit - *foreign < close ? 1 : 0;
}

std::optional<std::string> Interference::reason() const {
  // A median shrugs off a few, as from ARP.
  if (delayed_ < 4 || delayed_ * 20 < own_) return {};
  return fmt::format(
      "interfering traffic: {} of {} frames came right behind somebody else's; quieten the link, "
      "or "
      "set tester.in_place",
      delayed_, own_);
}

Measurement vetted(Trait trait, Measurement measurement, const Timekeeping& tester) {
  measurement.through_os = tester.through_os;
  const auto* const time = measurement.value ? std::get_if<Duration>(&*measurement.value) : nullptr;
  const auto* const low = std::get_if<Duration>(&measurement.interval.low);
  const auto* const high = std::get_if<Duration>(&measurement.interval.high);
  const Tolerance tolerance = tolerance_of(trait, tester.through_os);
  const Duration core_error = tester.lateness ? *tester.lateness + 2 * tester.resolution : 0s;
  const auto is_far_from = [&](const Value& truth) {
    return magnitude(truth) && !tolerance.widen({truth, truth}).holds(*measurement.value);
  };
  const bool may_be_wrong = measurement.value && (is_far_from(measurement.interval.low) ||
                                                  is_far_from(measurement.interval.high));
  const auto spoilt = [&] {
    return Measurement::failed(fmt::format(
        "the tester kept time only to {}, which leaves this between {} and {}; keep other work off "
        "its core, or use a card",
        to_text(core_error), to_text(trait, measurement.interval.low),
        to_text(trait, measurement.interval.high)));
  };
  if (time == nullptr || low == nullptr || high == nullptr)
    return core_error > 0s && may_be_wrong ? spoilt() : measurement;

  const Duration allowed = tolerance.at(*time);
  if (2 * tester.resolution > allowed) {
    return Measurement::failed(
        fmt::format("too coarse a clock: stamps are good to {}, and this time takes {} or better",
                    to_text(tester.resolution), to_text(allowed / 2)),
        Absence::unreachable);
  }
  if (core_error > allowed && may_be_wrong) return spoilt();
  constexpr int meaningless = 8;
  if (tester.through_os && *high - *low > meaningless * allowed) {
    return Measurement::failed(
        fmt::format("the tester or the device ran late by up to {}; try again on a quieter machine",
                    to_text(*high - *low)));
  }
  return measurement;
}

}  // namespace rocelab
