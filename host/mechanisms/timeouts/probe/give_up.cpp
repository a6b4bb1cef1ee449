#include <algorithm>
#include <cmath>

#include "mechanisms/timeouts/probe/experiments.hpp"
#include "mechanisms/timeouts/probe/sampling.hpp"
#include "mechanisms/timeouts/traits.hpp"
#include "probing/samples.hpp"

namespace rocelab {
namespace {

double ratio_of_times(Duration one, Duration other) {
  return static_cast<double>(one.count()) /
         static_cast<double>(std::max(other, Duration(1)).count());
}

Duration time_scaled(Duration time, double factor) {
  return std::chrono::round<Duration>(time * factor);
}

/// Returns when the QP has most likely failed: one more timeout after its last retransmission, with
/// the same growth as before.
Duration likely_failure(const TimeoutSeries& series) {
  const std::size_t last = series.retransmissions();
  if (last == 0) return 4096ns * (1 << standard_timeout_code);
  const double growth = last > 1 ? ratio_of_times(series.wait(last), series.wait(last - 1)) : 1;
  return series.duration() + time_scaled(series.wait(last), std::clamp(growth, 1.0, 2.0));
}

/// No packet marks the moment at which a QP fails, and each QP can be asked only once, by a late
/// ACK. So this searches over many QPs. It keeps the latest time at which one was alive, and the
/// earliest at which one was dead. If the time varies from QP to QP, those two cross, and both then
/// lie within its range.
class GiveUpSearch {
 public:
  GiveUpSearch(Rig& sender, const SeriesSample& pilot)
      : sender_(sender),
        plan_(pilot.plan),
        alive_(std::max(pilot.longest().duration(), Duration(1us))) {
    for (const TimeoutSeries& series : pilot.series) note(series);
  }

  /// Tries just before and just after `guess`.
  void try_around(Duration guess) {
    const Duration step = precision_at(guess) * 2 / 5;
    ask({guess - step, guess + step});
  }

  /// Divides the time between `alive_` and `dead_` among the QPs of a trial, in equal ratios, until
  /// it is short enough. With one QP, that is a bisection.
  void narrow() {
    const std::size_t count = qps_per_trial(sender_);
    for (int round = 0; round < max_rounds && dead_ - alive_ > precision_at(alive_); ++round) {
      const double step =
          std::pow(ratio_of_times(dead_, alive_), 1 / static_cast<double>(count + 1));
      std::vector<Duration> delays{time_scaled(alive_, step)};
      while (delays.size() < count) delays.push_back(time_scaled(delays.back(), step));
      ask(delays);
    }
  }

  /// Tests the result on fresh QPs, and widens it until all are alive at its start, and all are
  /// dead at its end.
  Measurement confirm() {
    const Duration low = unanimous_from(std::min(alive_, dead_), Ending::waiting);
    const Duration high = unanimous_from(std::max(alive_, dead_), Ending::gave_up);
    // The sender also needs some time to act on an ACK.
    const Duration late = ack_lateness_ + precision_at(high) / 8;
    Measurement measured =
        median_of({Sample{std::max(low - error_, Duration::zero()), high + error_ + late}});
    measured.value = Duration(std::chrono::round<std::chrono::nanoseconds>((alive_ + dead_) / 2));
    measured.evidence = evidence_;
    return measured;
  }

 private:
  static constexpr int max_rounds = 16;

  Duration precision_at(Duration time) const {
    return sender_.tolerance(trait::sender_give_up_time).at(time) * 2 / 5;
  }

  void note(const TimeoutSeries& series) {
    error_ = std::max(error_, series.error);
    ack_lateness_ = std::max(ack_lateness_, series.ack_lateness);
    if (series.ending == Ending::waiting) alive_ = std::max(alive_, series.acked_after);
    if (series.ending != Ending::gave_up || series.acked_after >= dead_) return;
    dead_ = series.acked_after;
    evidence_ = series.first_and_last_copy();
  }

  std::vector<TimeoutSeries> ask(const std::vector<Duration>& delays) {
    std::vector<TimeoutSeries> answers = delay_acks(sender_, plan_, delays);
    for (const TimeoutSeries& series : answers) note(series);
    return answers;
  }

  /// Moves away from `time` in doubling steps, until a whole batch of QPs has this ending.
  Duration unanimous_from(Duration time, Ending ending) {
    const bool is_past_range = Value(time) > trait::sender_give_up_time.range.high;
    const std::size_t count = is_past_range ? 2 : series_per_batch(sender_);
    Duration step = precision_at(time) / 2;
    for (int round = 0; round < max_rounds; ++round, step *= 2) {
      const auto agrees = [&](const TimeoutSeries& series) { return series.ending == ending; };
      if (std::ranges::all_of(ask(std::vector(count, time)), agrees)) return time;
      time = ending == Ending::waiting ? std::max(time - step, time / 2)
                                       : std::min(time + step, time * 2);
    }
    throw Unmeasurable("whether the sender accepts a late ACK does not depend on how late it is",
                       Absence::unknown_behaviour);
  }

  Rig& sender_;
  SilencePlan plan_;
  Duration alive_;
  Duration dead_ = Duration::max();
  Duration error_{};
  Duration ack_lateness_{};
  std::vector<Evidence> evidence_;
};

Measurement give_up_time_of(Rig& sender) {
  const SeriesSample pilot = follow_to_end(sender, Patience::for_failure);
  const TimeoutSeries& series = pilot.longest();
  if (pilot.is_endless || pilot.ending == Ending::waiting)
    return Measurement::exactly(Beyond{}, series.first_and_last_copy());
  if (pilot.ending == Ending::cut_off)
    return Measurement::at_least(series.duration() - series.error, series.first_and_last_copy());

  GiveUpSearch search(sender, pilot);
  search.try_around(likely_failure(series));
  search.narrow();
  return search.confirm();
}

}  // namespace

Fingerprint measure_give_up_time(Rig& sender) {
  return {{trait::sender_give_up_time, give_up_time_of(sender)}};
}

}  // namespace rocelab
