#include "mechanisms/timeouts/probe/sampling.hpp"

#include <algorithm>

#include "mechanisms/timeouts/traits.hpp"

namespace rocelab {
namespace {

// A timeout can jump from a few milliseconds to the QP's configured value, which looks like
// silence. This is twice the longest timeout of a NIC that raises every code to at least 16.
constexpr Duration silence_of_a_jump = 2200ms;
// A NIC that limits its total time, and not its retries, can retransmit very often and still give
// up. It counts as endless after this many retransmissions, or after `endless_time`.
constexpr std::size_t endless_retransmissions = 2048;

Duration max_give_up_time() { return std::get<Duration>(trait::sender_give_up_time.range.high); }

/// A real host is watched for over twice the total time of ConnectX's adaptive timeouts.
Duration endless_time(const Rig& sender) {
  return sender.capabilities().software_driven ? Duration(10s) : max_give_up_time();
}

/// Returns the first count past the range of retry_count.
std::size_t past_retry_range() {
  return static_cast<std::size_t>(std::get<Count>(trait::sender_retry_count.range.high).number) + 1;
}

/// Runs one trial by the sample's plan, in place of its series. A real host takes no longer for
/// many QPs than for one.
void run_pilot(Rig& sender, SeriesSample& sample) {
  const std::size_t count = sender.capabilities().software_driven ? qps_per_trial(sender) : 1;
  sample.series = withhold_acks(sender, sample.plan, count);
  sample.ending = std::ranges::max(sample.series, {}, &TimeoutSeries::ending).ending;
}

/// Runs the pilot, and repeats it with a longer wait for as long as a silent QP was only waiting.
void run_pilot_to_silence(Rig& sender, SeriesSample& sample, Duration max_silence) {
  run_pilot(sender, sample);
  for (const Duration silence : {silence_of_a_jump, max_silence}) {
    if (sample.ending != Ending::waiting) return;
    const TimeoutSeries& series =
        *std::ranges::find(sample.series, Ending::waiting, &TimeoutSeries::ending);
    if (series.acked_after - series.duration() >= silence) continue;
    sample.plan.min_silence = silence;
    run_pilot(sender, sample);
  }
}

/// A timer's tick is no longer than a timeout that starts on a tick, as the second one does.
Duration spread_over_ticks(const TimeoutSeries& series) {
  Duration longest{};
  for (std::size_t index = 1; index <= std::min<std::size_t>(series.retransmissions(), 2); ++index)
    longest = std::max(longest, series.wait(index));
  return 2 * longest;
}

bool is_past_retry_range(const SeriesSample& sample) {
  return sample.ending == Ending::cut_off &&
         sample.longest().retransmissions() >= past_retry_range();
}

/// Whether the first timeouts differ by over 1%, or the QPs that gave up made different counts.
bool series_vary(const std::vector<TimeoutSeries>& all) {
  const TimeoutSeries& first = all.front();
  return std::ranges::any_of(all, [&](const TimeoutSeries& series) {
    if (series.retransmissions() == 0 || first.retransmissions() == 0) return false;
    return std::chrono::abs(series.wait(1) - first.wait(1)) > first.wait(1) / 100 ||
           (series.ending == Ending::gave_up &&
            series.retransmissions() != first.retransmissions());
  });
}

void append_series(Rig& sender, SeriesSample& sample, const SilencePlan& plan, std::size_t count) {
  // A backoff can stretch one series over hours. A single further trial has to do then.
  constexpr Duration max_sampling_time = 1h;
  do {
    const std::size_t batch = std::min(count, qps_per_trial(sender));
    std::ranges::move(withhold_acks(sender, plan, batch), std::back_inserter(sample.series));
    count -= batch;
  } while (count > 0 && sender.loop().now() < Time() + max_sampling_time);
}

/// A real host's QPs start together, so they share the timer's phase and any stall of the operating
/// system. Only further trials show that variation. Just the first timeout depends on the phase,
/// but a stall can hit any, so a host that is timed through an operating system repeats the whole
/// series once, in place of two short trials.
void repeat_on_host(Rig& sender, SeriesSample& sample) {
  std::size_t short_trials = 4;
  SilencePlan plan = sample.plan;
  if (!sender.capabilities().precise_timestamps) {
    plan.max_retransmissions = sample.longest().retransmissions();
    append_series(sender, sample, plan, qps_per_trial(sender));
    short_trials -= 2;
  }
  plan.max_retransmissions = 1;
  append_series(sender, sample, plan, short_trials * qps_per_trial(sender));
}

}  // namespace

const TimeoutSeries& SeriesSample::longest() const {
  return *std::ranges::max_element(series, {}, &TimeoutSeries::retransmissions);
}

SeriesSample follow_to_end(Rig& sender, Patience patience) {
  const bool is_real_host = sender.capabilities().software_driven;
  const Duration max_silence =
      patience == Patience::for_count ? max_first_timeout : max_give_up_time() + 1s;
  SeriesSample sample{
      .plan = {.max_retransmissions = past_retry_range(),
               .max_duration = is_real_host ? max_give_up_time() : Duration::max()}};
  run_pilot_to_silence(sender, sample, max_silence);

  if (is_past_retry_range(sample)) {
    // A timeout that has not grown is no sign of a total time, so a real host is spared the search
    // for one where only the count is wanted.
    const TimeoutSeries& series = sample.longest();
    const bool has_grown = series.wait(series.retransmissions()) > 2 * series.wait(1);
    SeriesSample longer = sample;
    if ((has_grown || !is_real_host || patience == Patience::for_failure) &&
        series.duration() < endless_time(sender)) {
      longer.plan.max_retransmissions = endless_retransmissions;
      longer.plan.max_duration = endless_time(sender);
      run_pilot_to_silence(sender, longer, max_silence);
    }
    sample.is_endless = longer.ending == Ending::cut_off;
    if (!sample.is_endless) sample = std::move(longer);
  }

  const TimeoutSeries& series = sample.longest();
  sample.plan.start_spread = spread_over_ticks(series);
  sample.plan.min_silence = std::max(sample.plan.min_silence, 4 * series.longest_wait());
  // Other QPs may draw shorter timeouts, and fit more of them into the same time.
  if (!sample.is_endless)
    sample.plan.max_retransmissions = 2 * series.retransmissions() + past_retry_range();
  return sample;
}

SeriesSample begin_first_timeouts(Rig& sender, unsigned timeout_code) {
  SeriesSample sample{.plan = {.timeout_code = timeout_code, .max_retransmissions = 2}};
  run_pilot(sender, sample);
  sample.plan.start_spread = spread_over_ticks(sample.longest());
  sample.plan.max_retransmissions = 1;
  return sample;
}

std::size_t series_per_batch(const Rig& sender) {
  return sender.capabilities().software_driven ? qps_per_trial(sender) : 16;
}

void add_series(Rig& sender, SeriesSample& sample) {
  if (sample.series.size() < series_per_batch(sender))
    append_series(sender, sample, sample.plan, series_per_batch(sender));
}

void cover_variation(Rig& sender, SeriesSample& sample) {
  constexpr std::size_t series_if_varying = 128;
  if (sender.capabilities().software_driven) {
    repeat_on_host(sender, sample);
    return;
  }
  add_series(sender, sample);
  if (series_vary(sample.series))
    append_series(sender, sample, sample.plan, series_if_varying - sample.series.size());
}

}  // namespace rocelab
