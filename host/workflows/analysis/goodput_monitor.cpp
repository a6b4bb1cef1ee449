#include "workflows/analysis/goodput_monitor.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab::analysis {

void GoodputMonitor::add(const FrameTime& now, const Arrival& arrival) {
  // How long DCQCN may take to recover from a rate cut.
  constexpr Duration cnp_recovery_time = 10ms;
  const std::optional<Duration> gap = now.since(last_arrival_);
  last_arrival_ = now;
  if (!gap) {
    run_ = {};
    return;
  }
  run_.bytes += arrival.wire_bytes;
  run_.time += *gap;
  if (++run_.packets >= 8 && run_.time >= 20us) {
    peak_ = std::max(peak_, rate_of(run_.bytes, run_.time));
    run_ = {};
  }

  std::optional<Disturbance> disturbance = arrival.disturbance;
  if (arrival.after_idling && disturbance != Disturbance::pause) return;
  if (!disturbance && last_cnp_ && now.time - last_cnp_.time < cnp_recovery_time)
    disturbance = Disturbance::congestion;
  Totals& totals = disturbance ? disturbed_.at(static_cast<std::size_t>(*disturbance)) : normal_;
  if (totals.packets++ == 0) totals.first = now;
  totals.bytes += arrival.new_bytes;
  totals.time += *gap;
  if (disturbance) last_disturbed_ = now;
}

std::optional<Finding> GoodputMonitor::collapse(const IpAddress& host) const {
  Totals all = normal_;
  for (const Totals& totals : disturbed_)
    all = {all.packets + totals.packets, all.bytes + totals.bytes, all.time + totals.time};
  const Rate normal = rate_of(normal_.bytes, normal_.time);
  const Rate overall = rate_of(all.bytes, all.time);
  // With fewer packets than these, the two rates are too noisy to compare.
  if (normal_.packets < 16 || all.packets < 128 || normal == Rate() || ratio(overall, normal) > 0.5)
    return {};

  const auto* const worst = std::ranges::max_element(disturbed_, {}, &Totals::time);
  constexpr std::array reasons{"in recoveries", "paused", "after CNPs"};
  Finding finding{FindingKind::throughput_collapse};
  finding.note({worst->first, last_disturbed_});
  finding.text = fmt::format(
      "The goodput to {} is {}, against {} when undisturbed. {:.0f}% of the time is spent {}.",
      to_text(host), to_text(overall), to_text(normal), 100 * ratio(worst->time, all.time),
      reasons.at(static_cast<std::size_t>(worst - disturbed_.data())));
  return finding;
}

}  // namespace rocelab::analysis
