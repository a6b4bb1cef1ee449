#include "workflows/analysis/pause_monitor.hpp"

#include <cmath>
#include <set>
#include <utility>

#include <fmt/core.h>

namespace rocelab::analysis {

namespace {

/// Traffic that is slower than any link tells nothing about the link's rate.
constexpr Rate min_telling_rate = gbps(9);

}  // namespace

PauseMonitor::PauseMonitor(std::optional<Rate> link_rate) {
  if (link_rate) {
    timelines_.emplace_back(*link_rate);
    return;
  }
  for (const std::uint64_t rate : {10, 25, 40, 50, 100, 200, 400, 800})
    timelines_.emplace_back(gbps(rate));
  choose_rate();
}

bool PauseMonitor::add(Mac source, const Pause& pause, const FrameTime& now) {
  const auto& [last_source, last_pause, last_time] = last_pause_;
  if (source == last_source && pause == last_pause && now.time - last_time <= 1us) return false;
  last_pause_ = {source, pause, now.time};
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if ((pause.priorities & only(priority)) == 0) continue;
    note_refresh(source, priority, pause.quanta[priority], now.time);
    running_pauses_[priority] = {source, now.time, pause.quanta[priority]};
  }
  for (PauseTimeline& timeline : timelines_) timeline.add(source, pause, now);
  return true;
}

/// A port that wants to stay paused must repeat its frame before the pause runs out, and most do so
/// half-way. That tells how long the quanta last, and so the link's rate.
void PauseMonitor::note_refresh(Mac source, Priority priority, std::uint16_t quanta, Time now) {
  constexpr std::size_t max_series = 4096;
  constexpr unsigned min_refreshes = 3;
  if (refreshes_.size() == max_series) refreshes_.clear();
  Refreshes& series = refreshes_[{source, priority}];
  const Duration period = now - series.last;
  const auto& [payload_source, payload_time] = last_payloads_[priority];
  // A port that asks for less than the longest time may mean the pause to run out.
  constexpr std::uint16_t min_holding_quanta = 0xf000;
  const bool stayed_paused = quanta >= min_holding_quanta && quanta == series.quanta &&
                             (payload_source == source || payload_time <= series.last + period / 2);
  const bool is_steady = 4 * std::chrono::abs(period - series.period) <= period;
  series = {now, quanta, period, !stayed_paused ? 0 : is_steady ? series.count + 1 : 1};
  if (series.count < min_refreshes) return;

  const auto misfit = [&](const PauseTimeline& timeline) {
    const double periods =
        ratio(timeline.link_rate().time_of(quanta * Pause::quantum_bytes), period);
    return periods > 1.02 ? std::abs(std::log(periods / 2)) : HUGE_VAL;
  };
  const PauseTimeline& best = *std::ranges::min_element(timelines_, {}, misfit);
  if (misfit(best) == HUGE_VAL) return;
  if (refresh_rates_.size() < max_series) refresh_rates_[source] = best.link_rate();
  if (series.count <= max_refreshes_) return;
  max_refreshes_ = series.count;
  refresh_rate_ = best.link_rate();
  choose_rate();
}

/// Traffic that stops and then resumes shows that the pause has run out by then.
void PauseMonitor::note_traffic_in_pause(Mac source, Priority priority, Time now) {
  // Packets that were already under way arrive within this time.
  constexpr Duration max_reaction = 10us;
  RunningPause& pause = running_pauses_[priority];
  const Duration elapsed = now - pause.since;
  if (source == pause.source || elapsed < max_reaction) return;
  if (now - last_payloads_[priority].second >= elapsed / 2) {
    // A sender that ignores the pause looks the same, so this never raises the rate past the usual
    // one.
    rate_by_expiry_ =
        std::max(rate_by_expiry_,
                 std::min(LinkRate().rate, rate_of(pause.quanta * Pause::quantum_bytes, elapsed)));
    choose_rate();
  }
  pause.quanta = 0;
}

/// The link is at least as fast as its traffic.
void PauseMonitor::choose_rate() {
  using enum LinkRate::Basis;
  if (timelines_.size() == 1) return;
  const Rate traffic_rate =
      peak_ >= min_telling_rate ? Rate{peak_.bits_per_second / 11 * 10} : Rate();
  basis_ = refresh_rate_ >= traffic_rate ? pause_refresh
           : traffic_rate > Rate()       ? traffic
                                         : assumed;
  const Rate min_rate =
      basis_ == assumed ? LinkRate().rate : std::max(traffic_rate, refresh_rate_.value_or(Rate()));
  chosen_ = 0;
  const auto is_too_slow = [&](Rate rate) {
    return rate < min_rate || ratio(rate, rate_by_expiry_) < 0.9;
  };
  while (chosen_ + 1 < timelines_.size() && is_too_slow(timelines_[chosen_].link_rate())) ++chosen_;
}

void PauseMonitor::report(Analysis& analysis) {
  PauseTimeline& timeline = timelines_[chosen_];
  analysis.pauses = timeline.spans();
  // Without traffic, each port's own refreshes give its rate, since the ports may differ.
  const auto rate_of_port = [&](Mac port) {
    const auto own = refresh_rates_.find(port);
    return peak_ < min_telling_rate && own != refresh_rates_.end() ? own->second
                                                                   : timeline.link_rate();
  };
  for (PauseTimeline& one : timelines_)
    one.report(analysis, [&](Mac port) { return rate_of_port(port) == one.link_rate(); });
  analysis.link_rate = {timeline.link_rate(), basis_};
  if (analysis.paused_priorities.empty() || basis_ == LinkRate::Basis::given) return;
  std::set<Rate> port_rates;
  for (const PausedPriority& paused : analysis.paused_priorities)
    port_rates.insert(rate_of_port(paused.source));
  Words rates;
  for (const Rate port_rate : port_rates) rates.push_back(to_text(port_rate));
  const std::string rate = join(rates, " or ");
  const std::string basis =
      basis_ == LinkRate::Basis::assumed
          ? fmt::format("The capture cannot tell that, so {} is assumed", rate)
          : fmt::format("That is inferred to be {}, from {}", rate,
                        basis_ == LinkRate::Basis::traffic ? "the traffic"
                                                           : "how often the pauses are refreshed");
  analysis.warnings.push_back(
      fmt::format("The length of a pause depends on the link's rate. {}. If the rate is another, "
                  "give it with --rate.",
                  basis));
}

}  // namespace rocelab::analysis
