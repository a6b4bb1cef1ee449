// Measures how soon, how deeply and how often CNPs cut a sender's rate, and the minimum rate.

#include <algorithm>

#include <fmt/core.h>

#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

// 1.2 times the largest cnp_reaction that a sender can have.
constexpr Duration reaction_timeout = 1200us;
// 1.2 times the largest cut_period.
constexpr Duration cut_period_timeout = 240us;
// 1.2 times the largest increase_period.
constexpr Duration first_increase_timeout = 6ms;
/// The gap between the CNPs of a burst. A cut may wait for the next CNP, so this gap limits the
/// accuracy of the cut period.
constexpr Duration cnp_gap = 40ns;
/// With more timestamp noise than this, the rate steps cannot be located.
constexpr Duration max_noise = 1us;

std::vector<RateStep> cuts_among(std::vector<RateStep> steps) {
  std::erase_if(steps, std::not_fn(&RateStep::is_decrease));
  return steps;
}

bool has_any_step(const std::vector<RateStep>& steps) { return !steps.empty(); }

/// Waits for a steady rate and returns it. Throws OutOfReach if the timestamps are too noisy.
RateFit settle(SenderStream& stream) {
  const RateFit fit = stream.settle();
  if (stream.noise() <= max_noise) return fit;
  throw OutOfReach(
      fmt::format("the sender's frames have {} of jitter, which hides DCQCN's rate steps",
                  to_text(fit.jitter())));
}

/// A burst of CNPs to a fresh QP, and the cuts that follow.
struct Trial {
  /// The burst's first CNP.
  TracedPacket cnp;
  std::vector<RateStep> cuts;
  /// The peak-to-peak error of the stream's timestamps.
  Duration noise;
  /// The second cut came after the burst had ended, so it cannot have waited for a CNP.
  bool deferred = false;
};

/// Measures the cuts that a burst of CNPs causes on a fresh QP. It first finds a burst that is just
/// long enough for two cuts, and then repeats that burst. The same trials give the reaction time,
/// the first cut and the cut period.
class CutFinder {
 public:
  explicit CutFinder(Rig& sender) : sender_(sender), port_(sender.port(0)) {}

  /// Doubles the burst's length until it causes a second cut. Returns false if it causes no cut.
  bool find_burst_length() {
    for (;; burst_length_ *= 2) {
      const Trial trial = run_trial();
      if (trial.cuts.empty()) return false;
      has_second_cut_ = trial.cuts.size() > 1;
      // If the first cut may have reached the minimum rate, no burst would show a second one.
      if (has_second_cut_ || burst_length_ > cut_period_timeout ||
          may_be_min_rate(trial.cuts[0].after.rate()))
        break;
    }
    if (!has_second_cut_) burst_length_ = {};
    return true;
  }

  Cuts measure() {
    Cuts cuts;
    cuts.reaction = sample_until_tight(
        from_trials<Sample>([&](const Trial& trial) { return reaction_in(trial); }),
        sender_.tolerance(trait::sender_cnp_reaction));
    cuts.first_cut = read_until_tight(Share(), from_trials<Reading>(first_cut_in),
                                      sender_.tolerance(trait::sender_first_cut));
    cuts.full_rate = trials_.front().cuts[0].before.rate();
    cuts.cut_rate = trials_.front().cuts[0].after.rate();
    cuts.min_reaction = Duration::max();
    for (const Trial& trial : trials_) {
      cuts.min_reaction =
          std::min(cuts.min_reaction, trial.cuts[0].earliest.at - trial.cnp.first_bit);
      cuts.max_reaction =
          std::max(cuts.max_reaction, trial.cuts[0].latest.at - trial.cnp.first_bit);
    }
    cuts.period = attempt([&] { return measure_period(cuts); });
    if (may_be_min_rate(cuts.cut_rate) && !falls_below_first_cut(cuts))
      cuts.first_cut = correct_for_min_rate(cuts.first_cut);
    return cuts;
  }

 private:
  /// Whether a rate in bit/s is low enough to be the sender's minimum rate, given its 5% tolerance.
  static bool may_be_min_rate(double rate) {
    return rate <= 1.05 * magnitude(trait::sender_min_rate.range.high).value_or(0);
  }

  Trial run_trial() {
    SenderStream stream(sender_, {});
    settle(stream);
    // Vary the burst's phase within a frame's time. A frame of the stream is 338 bytes on the wire,
    // and steps of 149, which is coprime to that, visit every phase.
    const Time at = port_.earliest(3) + port_.rate().time_of(trials_.size() * 149 % 338);
    const Time end = stream.send_cnps(at, burst_length_, cnp_gap);
    Trial trial{.cnp = stream.await_sent(at), .noise = stream.noise()};
    trial.cuts = cuts_among(watch_steps(stream, at, reaction_timeout, has_any_step));
    if (!trial.cuts.empty() && burst_length_ > Duration::zero()) {
      const Duration reaction = trial.cuts[0].latest.at - at;
      trial.cuts = cuts_among(watch_steps(
          stream, at + reaction, burst_length_ + cut_period_timeout,
          [](const std::vector<RateStep>& steps) { return cuts_among(steps).size() > 1; }));
      trial.deferred =
          trial.cuts.size() > 1 && trial.cuts[1].earliest.at > end + reaction + cnp_gap;
    }
    sender_.loop().run_until(end);
    return trial;
  }

  /// Returns a source of samples that applies `read` to each stored trial in turn, and runs new
  /// trials when those are used up.
  template <typename Result>
  std::function<std::vector<Result>()> from_trials(std::function<Result(const Trial&)> read) {
    return [this, read = std::move(read), next = std::size_t{0}]() mutable {
      for (int tries = 0; next == trials_.size(); ++tries) {
        if (tries == 3)
          throw Unmeasurable("identical bursts of CNPs caused different numbers of cuts",
                             Absence::unknown_behaviour);
        if (Trial trial = run_trial(); trial.cuts.size() >= (has_second_cut_ ? 2U : 1U))
          trials_.push_back(std::move(trial));
      }
      return std::vector{read(trials_[next++])};
    };
  }

  Sample reaction_in(const Trial& trial) const {
    const RateStep& cut = trial.cuts[0];
    Sample sample = delay_between(trial.cnp, {.first_bit = cut.latest.at}, sender_);
    sample.low = std::max(sample.low - cut.width(), Duration());
    sample.evidence.back() = evidence_of(cut.latest);
    return sample;
  }

  static Reading first_cut_in(const Trial& trial) {
    const auto& [before, after, earliest, latest] = trial.cuts[0];
    const double share = after.rate() / before.rate();
    const double error =
        (after.worst_error(trial.noise) + before.worst_error(trial.noise)) / before.rate();
    return {share - error, share + error, {evidence_of(trial.cnp), evidence_of(latest)}};
  }

  /// Times the first two cuts. If that is impossible or too imprecise, it uses `time_shallow_cuts`.
  Measurement measure_period(const Cuts& cuts) {
    const Tolerance tolerance = sender_.tolerance(trait::sender_cut_period);
    std::optional<Duration> max_period;
    if (has_second_cut_) {
      const Measurement period =
          sample_until_tight(from_trials<Sample>([&](const Trial& trial) {
                               Sample sample = spacing(trial.cuts[0], trial.cuts[1], 1, sender_);
                               if (!trial.deferred) sample.low -= cnp_gap;
                               return sample;
                             }),
                             tolerance);
      const auto [low, high] = std::pair{std::get<Duration>(period.interval.low),
                                         std::get<Duration>(period.interval.high)};
      if (high - low <= tolerance.at(low)) return period;
      max_period = high;
    }
    Duration span = max_period ? std::max<Duration>(4 * *max_period, 60us) : Duration(60us);
    return sample_until_tight(
        [&] {
          for (; span < 16 * cut_period_timeout; span *= 2) {
            if (const std::optional<Sample> sample = time_shallow_cuts(cuts, span))
              return std::vector{*sample};
          }
          throw Unmeasurable("continuous CNPs did not cut the rate at regular intervals",
                             Absence::unknown_behaviour);
        },
        tolerance);
  }

  /// Measures the cut period when the first cut is so deep that it reaches the minimum rate, or
  /// leaves frames too far apart to time the second. After one CNP, it waits for the rate to rise
  /// and for DCQCN's alpha to decay. Continuous CNPs for `span` then cause a series of shallow
  /// cuts.
  std::optional<Sample> time_shallow_cuts(const Cuts& cuts, Duration span) {
    SenderStream stream(sender_, {});
    settle(stream);
    const Time first_cnp = port_.earliest(/*commands=*/3);
    stream.send_cnps(first_cnp);
    watch_steps(stream, first_cnp + cuts.max_reaction, first_increase_timeout,
                [](const std::vector<RateStep>& steps) { return steps.size() > 1; });
    constexpr Duration alpha_decay_time = 500us;
    stream.watch_until(first_cnp + alpha_decay_time);
    const Time at = port_.earliest(/*commands=*/3);
    stream.watch_until(stream.send_cnps(at, span, cnp_gap) + cuts.max_reaction);
    std::vector<RateStep> steps =
        cuts_among(steps_in(frames_between(stream.frames(), at, end_of_time), stream.noise()));
    // Use the most precisely timed pair. The first cuts may be too shallow to tell apart, and the
    // last may have too few frames between them.
    std::optional<Sample> best;
    for (std::size_t later = 1; later < steps.size(); ++later) {
      const Sample period = spacing(steps[later - 1], steps[later], 1, sender_);
      // Skip a pair that is not timed to within a factor of two.
      if (period.high > 2 * period.low) continue;
      if (!best || period.high - period.low < best->high - best->low) best = period;
    }
    // The later cut may have waited for the next CNP, so the period may be one gap shorter.
    if (best) best->low -= cnp_gap;
    return best;
  }

  /// Whether continuous CNPs push the rate below that of the first cut. If they do not, the first
  /// cut stopped at the minimum rate.
  bool falls_below_first_cut(const Cuts& cuts) {
    SenderStream stream(sender_, {});
    settle(stream);
    const Time end = stream.send_cnps(port_.earliest(/*commands=*/3), 2 * cut_period_timeout);
    stream.watch_until(end + cuts.max_reaction);
    const std::vector<StreamFrame>& frames = stream.frames();
    // Look for a run of frames that is over 0.2% slower than the rate after the first cut.
    // `is_slower_run` takes the index of a run's first frame, and the time at which the run ends.
    constexpr std::size_t run_frames = 8;
    const auto is_slower_run = [&](std::size_t from, Time until) {
      const Bytes bytes{static_cast<std::uint64_t>(frames[1].bytes - frames[0].bytes) * run_frames};
      const Duration elapsed = until - frames[from].at - stream.noise();
      return elapsed > Duration::zero() &&
             static_cast<double>(Rate::of(bytes, elapsed).bits_per_second) < 0.998 * cuts.cut_rate;
    };
    for (std::size_t from = 0; from + run_frames < frames.size(); ++from) {
      if (is_slower_run(from, frames[from + run_frames].at)) return true;
    }
    // The rate may have fallen so low that no more frames arrived.
    return is_slower_run(frames.size() - run_frames / 2, end + cuts.max_reaction);
  }

  /// Corrects `first_cut` when the minimum rate stopped the cut, which might otherwise have gone
  /// deeper. The value stands only if it is already within tolerance of the deepest possible cut.
  Measurement correct_for_min_rate(Measurement share) const {
    const Value deepest = trait::sender_first_cut.range.low;
    if (!sender_.tolerance(trait::sender_first_cut)
             .widen({deepest, deepest})
             .holds(share.interval.high))
      return Measurement::failed("hidden, because the first cut ends at sender.min_rate",
                                 Absence::hidden);
    share.interval.low = std::min(share.interval.low, deepest);
    return share;
  }

  Rig& sender_;
  Port& port_;
  /// The time from the first CNP of a burst to its last. Zero means a single CNP.
  Duration burst_length_ = 500ns;
  bool has_second_cut_ = false;
  std::vector<Trial> trials_;
};

}  // namespace

std::optional<Cuts> measure_cuts(Rig& sender) {
  CutFinder finder(sender);
  if (finder.find_burst_length()) return finder.measure();

  // A sender may use its first CNP only to enable a rate limiter. So it takes a long run of CNPs to
  // show that the sender ignores them.
  SenderStream stream(sender, {.mtu = 1024});
  const double full_rate = settle(stream).rate();
  const Time at = sender.port(0).earliest(/*commands=*/3);
  const Time end = stream.send_cnps(at, 2 * reaction_timeout, 1us);
  stream.watch_until(end);
  const std::span late_frames = frames_between(stream.frames(), end - reaction_timeout, end);
  if (late_frames.size() > 2 && RateFit(late_frames).rate() > 0.97 * full_rate) return {};
  throw Unmeasurable(
      "continuous CNPs slow the sender, but a short burst causes no clear cut, so its congestion "
      "control is not DCQCN",
      Absence::unknown_behaviour, rate_curve(stream.frames(), at));
}

Measurement measure_min_rate(Rig& sender, const Cuts& cuts, Duration cut_period) {
  SenderStream stream(sender, {});
  settle(stream);
  const Time start = sender.port(0).earliest(/*commands=*/3);
  const Time first_cut_by = start + cuts.max_reaction;
  // With the shallowest cuts that the traits allow, the lowest minimum rate takes 225 periods to
  // reach.
  const Time deadline = first_cut_by + 1000 * cut_period + 100ms;
  const std::vector<StreamFrame>& frames = stream.frames();
  for (Time cnps_end = start; cnps_end < deadline;) {
    cnps_end = stream.send_cnps(cnps_end, 200us, 1us);
    // Return early enough to schedule the next CNPs before these have all been sent.
    sender.loop().run_until(cnps_end - 50us - 2 * sender.round_trip());
    // The rate has stopped falling once the frames of the last eight cut periods fit one line.
    const Time from = frames.back().at - std::max<Duration>(8 * cut_period, 100us);
    const std::size_t count =
        std::max<std::size_t>(frames_between(frames, from, end_of_time).size() + 1, 4);
    const std::span tail = std::span(frames).last(std::min(count, frames.size()));
    if (tail.front().at < first_cut_by) continue;
    const RateFit fit(tail);
    // Allow the timestamp noise, or 0.05% of the time that the frames span.
    const Duration max_jitter = std::max(stream.noise(), (tail.back().at - tail.front().at) / 2000);
    if (fit.jitter() <= max_jitter) {
      sender.loop().run_until(cnps_end);
      const double error = fit.worst_error(2 * max_jitter);
      return median_of(Rate(), {{fit.rate() - error,
                                 fit.rate() + error,
                                 {evidence_of(tail[tail.size() - 2]), evidence_of(tail.back())}}});
    }
    const std::vector<RateStep> steps = steps_in(tail, stream.noise());
    if (!std::ranges::all_of(steps, &RateStep::is_decrease)) {
      sender.loop().run_until(cnps_end);
      return Measurement::failed("hidden, because the rate rises between cuts", Absence::hidden);
    }
  }
  throw Unmeasurable("the sender's rate did not settle under continuous CNPs",
                     Absence::unknown_behaviour, rate_curve(frames, start));
}

}  // namespace rocelab::dcqcn
