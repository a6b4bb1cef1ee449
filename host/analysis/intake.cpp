#include "analysis/intake.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab::analysis {

void Intake::add(const Moment& now, const Arrival& arrival) {
  // How long DCQCN may take to win back a cut.
  constexpr Duration after_a_cnp = 10ms;
  const std::optional<Duration> gap = now.since(last_);
  last_ = now;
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

  std::optional<Trouble> trouble = arrival.trouble;
  if (arrival.after_idling && trouble != Trouble::pause) return;
  if (!trouble && last_cnp_ && now.time - last_cnp_.time < after_a_cnp)
    trouble = Trouble::congestion;
  Stretch& stretch = trouble ? troubled_.at(static_cast<std::size_t>(*trouble)) : calm_;
  if (stretch.packets++ == 0) stretch.first = now;
  stretch.bytes += arrival.new_bytes;
  stretch.time += *gap;
  if (trouble) last_troubled_ = now;
}

std::optional<Finding> Intake::collapse(const IpAddress& host) const {
  Stretch all = calm_;
  for (const Stretch& stretch : troubled_)
    all = {all.packets + stretch.packets, all.bytes + stretch.bytes, all.time + stretch.time};
  const Rate calm = rate_of(calm_.bytes, calm_.time);
  const Rate whole = rate_of(all.bytes, all.time);
  if (calm_.packets < 16 || all.packets < 128 || calm == Rate() || ratio(whole, calm) > 0.5)
    return {};

  const auto* const worst = std::ranges::max_element(troubled_, {}, &Stretch::time);
  constexpr std::array reasons{"in recoveries", "paused", "after CNPs"};
  Finding finding{Kind::throughput_collapse};
  finding.seen({worst->first, last_troubled_});
  finding.text = fmt::format(
      "The goodput to {} is {}, against {} while nothing troubles it. {:.0f}% of the time is spent "
      "{}.",
      to_text(host), to_text(whole), to_text(calm), 100 * ratio(worst->time, all.time),
      reasons.at(static_cast<std::size_t>(worst - troubled_.data())));
  return finding;
}

}  // namespace rocelab::analysis
