// Measures the step by which an additive increase raises DCQCN's target rate.
//
// Each increase moves the current rate halfway to the target, so the target is twice the new rate
// minus the old. The first few increases (fast recovery) leave the target alone. The first that
// raises it is additive, and later ones may be additive or hyper increases.

#include <algorithm>
#include <cmath>
#include <map>

#include <boost/math/distributions/students_t.hpp>

#include "mechanisms/congestion_control/probe/target_rate.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// Thresholds for the growth of the target rate, in bit/s. A growth that is certainly below
/// `no_growth` counts as none, since the smallest additive_step is 5 Mb/s. A growth that is
/// certainly above `some_growth` counts as a step.
constexpr double no_growth = 4e6;
constexpr double some_growth = 1e6;
/// How many increases a trial covers at first, and at most.
constexpr std::size_t few_increases = 4;
constexpr std::size_t many_increases = 40;

/// The target's mean growth in bit/s for each increase, over several trials.
struct Growth {
  double mean = 0;
  /// Half of the 99.9% confidence interval.
  double margin = HUGE_VAL;
  /// The trials differ by far more than their errors explain.
  bool is_erratic = false;
};

/// Whether nearly all the rates that were read closely enough to tell are whole numbers of Mb/s.
bool are_whole_megabits(const std::vector<Level>& levels) {
  constexpr double megabit = 1e6;
  int precise = 0;
  int whole = 0;
  for (const Level& level : levels) {
    if (level.error > megabit / 30) continue;
    ++precise;
    whole += std::abs(std::remainder(level.rate, megabit)) < megabit / 10 ? 1 : 0;
  }
  return precise >= 4 && 10 * whole >= 9 * precise;
}

/// Returns the largest step, in bit/s, of which all the differences between the rates may be
/// multiples. A rate limiter with such a resolution would hide smaller changes.
double rate_quantum(const std::vector<Recovery>& trials) {
  std::vector<Level> levels;
  for (const Recovery& trial : trials) {
    for (const std::optional<Level>& level : trial.levels) {
      if (level) levels.push_back(*level);
    }
  }
  std::ranges::sort(levels, {}, &Level::rate);
  const auto repeats = std::ranges::unique(levels, [](const Level& one, const Level& other) {
    return std::abs(other.rate - one.rate) <= 6 * std::hypot(one.error, other.error);
  });
  levels.erase(repeats.begin(), repeats.end());
  // Try the gap between each two neighbouring rates as the quantum. Three quarters of the rates
  // must fit it, so a few misread ones cannot rule it out. The commonest quantum, 1 Mb/s, is tested
  // separately, because there may be no two rates that are exactly one quantum apart.
  double quantum = are_whole_megabits(levels) ? 1e6 : 0;
  for (std::size_t index = 1; index < levels.size(); ++index) {
    const Level& base = levels[index];
    const double gap = base.rate - levels[index - 1].rate;
    const double gap_error = std::hypot(base.error, levels[index - 1].error);
    if (gap <= quantum || gap < 12 * gap_error) continue;
    const auto multiples = std::ranges::count_if(levels, [&](const Level& level) {
      const double distance = std::abs(level.rate - base.rate);
      const double error = level.error + gap_error * (1 + distance / gap);
      return std::abs(std::remainder(distance, gap)) <= std::min(4 * error, gap / 6);
    });
    if (4 * multiples >= 3 * std::ssize(levels)) quantum = gap;
  }
  return quantum;
}

/// Finds the first increase that raises the target rate, and measures by how much it does.
class StepFinder {
 public:
  StepFinder(Sender& sender, const Increases& increases, const CutPeriod& cuts)
      : sender_(sender),
        lowerer_(sender, increases, cuts),
        tolerance_(sender.rig.tolerance(trait::sender_additive_step)),
        frames_limit_(sender.frames + 400'000),
        deadline_(sender.rig.loop().now() + (sender.keeps_state ? 40s : 6s)) {}

  Measurement measure() {
    run_first_trials();
    // The most that an earlier increase may have raised the target, unseen.
    double overlooked = 0;
    for (std::size_t increase = 1; increase <= many_increases; ++increase) {
      if (increase > increases_) increases_ = std::min(3 * increase, many_increases);
      const Growth growth = classify(increase);
      // The first increase needs the rate before the cut, which may be too brief to read, or may
      // not have become the target.
      if (increase == 1 && (growth.margin == HUGE_VAL || growth.is_erratic)) continue;
      if (growth.margin == HUGE_VAL) {
        if (overlooked >= no_growth) return measure_late_steps();
        throw unreadable();
      }
      if (growth.mean - growth.margin > some_growth)
        return overlooked < no_growth ? measure_step(increase) : measure_late_steps(increase);
      if (growth.mean + growth.margin < -no_growth) break;
      overlooked = std::max(overlooked, growth.mean + growth.margin);
    }
    if (overlooked >= no_growth) return measure_late_steps();
    throw Unmeasurable("no increase was seen to raise the sender's target rate by a fixed step",
                       Absence::unknown_behaviour, lowerer_.curve());
  }

 private:
  /// Runs a few trials, and chooses from them how many increases the later ones watch.
  void run_first_trials() {
    while (trials_.size() < 3 || (trials_.size() < 8 && has_budget())) add_trial();
    if (std::ranges::all_of(trials_, [&](const Recovery& trial) { return is_capped(trial); }))
      throw unreadable();
    if (quantum_ > 0) {
      // A few round rates can look quantised by chance. Watch more increases: if there is no
      // quantum, their smaller steps fall between its multiples.
      increases_ = 3 * few_increases;
      add_trial();
    }
    if (quantum_ > no_growth) increases_ = many_increases;
  }

  bool has_budget() const {
    return trials_.size() < 600 && sender_.frames < frames_limit_ &&
           sender_.rig.loop().now() < deadline_;
  }

  void add_trial() {
    trials_.push_back(lowerer_.watch_recovery(increases_, trials_.size() < 4 || is_coarse_));
    if (trials_.size() <= 16) quantum_ = rate_quantum(trials_);
    is_coarse_ = is_coarse_ || quantum_ > 0;
    for (std::size_t increase = 2; increase <= increases_ && trials_.size() <= 16; ++increase)
      is_coarse_ = is_coarse_ || growth_over(increase, 1).is_erratic;
  }

  /// Returns the target after a number of increases, unless the full rate may have capped it.
  std::optional<Level> target(const Recovery& trial, std::size_t increases) const {
    if (increases == 0) return trial.before;
    if (increases >= trial.levels.size()) return {};
    const std::optional<Level>& old = trial.levels[increases - 1];
    const std::optional<Level>& now = trial.levels[increases];
    if (!old || !now) return {};
    const Level level{2 * now->rate - old->rate, std::hypot(2 * now->error, old->error)};
    if (level.rate + 5 * level.error > sender_.full_rate * (1 - 1e-4)) return {};
    return level;
  }

  /// Whether the rates around the first increase could be read, and show a target at the full rate.
  bool is_capped(const Recovery& trial) const {
    return trial.levels.size() > 1 && trial.levels[0] && trial.levels[1] && !target(trial, 1);
  }

  /// Returns the mean growth over `count` increases, starting with increase number `first`.
  Growth growth_over(std::size_t first, std::size_t count) const {
    double trials = 0;
    double sum = 0;
    double squares = 0;
    double errors = 0;
    // The number of trials that start from each target, in quanta.
    std::map<std::int64_t, double> starts;
    for (const Recovery& trial : trials_) {
      const std::optional<Level> from = target(trial, first - 1);
      const std::optional<Level> to = target(trial, first - 1 + count);
      if (!from || !to) continue;
      ++trials;
      sum += to->rate - from->rate;
      squares += std::pow(to->rate - from->rate, 2);
      errors += std::pow(from->error, 2) + std::pow(to->error, 2);
      if (quantum_ > 0) ++starts[std::llround(from->rate / quantum_)];
    }
    if (trials < 3) return {};
    // Rounding three rates to a quantum adds a variance of 14/12 of its square. Trials from one
    // target repeat the same rounding, so their errors add up, and do not average out.
    for (const auto& [start, repeats] : starts) errors += std::pow(repeats * quantum_, 2) * 14 / 12;
    const double scatter = std::max(squares - sum * sum / trials, 0.0) / (trials - 1);
    const double expected = errors / trials;
    // The errors are known beforehand, but the scatter is itself an estimate.
    const double t = quantile(boost::math::students_t(trials - 1), 0.9995);
    const double margin = std::max(t * std::sqrt(scatter), 3.3 * std::sqrt(expected));
    const auto increases = static_cast<double>(count);
    return {sum / trials / increases, margin / std::sqrt(trials) / increases,
            scatter > 100 * expected + std::pow(sum / trials / 20, 2)};
  }

  /// Adds trials until it is clear whether one increase raises the target, or no more can be run.
  Growth classify(std::size_t increase) {
    for (int unread = 0;; add_trial()) {
      const Growth growth = growth_over(increase, 1);
      // Give up after this many trials that leave the growth unknown. Once the frame or time budget
      // is spent, allow only the few trials that a first estimate needs.
      const int max_unread = (has_budget() ? 12 : 1) * (increase == 1 ? 1 : 3);
      if (growth.mean - growth.margin > some_growth || growth.mean + growth.margin < no_growth ||
          (!has_budget() && growth.margin < HUGE_VAL) || (increase == 1 && growth.is_erratic) ||
          (growth.margin == HUGE_VAL && ++unread > max_unread))
        return growth;
    }
  }

  /// Returns the mean growth over the `first` additive increase and those after it that grow alike.
  /// To keep hyper increases out, further increases count only if their margin is within half a
  /// step. A hyper step is usually several times as large, so it then stands out.
  Growth mean_step(std::size_t first) const {
    Growth step = growth_over(first, 1);
    for (std::size_t count = 1;; count *= 2) {
      const Growth next = growth_over(first + count, count);
      const double margin = std::hypot(step.margin, next.margin);
      const Growth both = growth_over(first, 2 * count);
      if (margin > step.mean / 2 || std::abs(next.mean - step.mean) > margin ||
          both.margin > step.margin)
        return step;
      step = both;
    }
  }

  Measurement measure_step(std::size_t first) {
    Growth step = mean_step(first);
    increases_ = first + 15;
    while (step.margin > tolerance_.at(step.mean) * 0.7 && has_budget()) {
      add_trial();
      step = mean_step(first);
    }
    return measurement_of(step);
  }

  /// For rates too coarse to show which increase was the first to raise the target. The mean of
  /// many late steps is still precise, but those may be hyper steps, so it is only an upper bound.
  Measurement measure_late_steps(std::optional<std::size_t> first_seen = {}) const {
    Growth step = first_seen ? mean_step(*first_seen) : Growth();
    for (const std::size_t count : {8U, 16U}) {
      const Growth late = growth_over(count + 1, count);
      if (late.margin < step.margin && late.mean < step.mean + step.margin) step = late;
    }
    Measurement found = measurement_of(step);
    // Rounding errors repeat in trials at the same rate, so the margin understates them.
    found.interval = {Rate(), with_magnitude(Rate(), std::round(2 * (step.mean + step.margin)))};
    return found;
  }

  Measurement measurement_of(const Growth& step) const {
    // A far larger growth than any additive step comes from an increase that was missed, such as
    // one by the byte counter.
    const double largest_step = 3 * magnitude(trait::sender_additive_step.range.high).value_or(0);
    if (step.margin > step.mean / 2 || step.mean > largest_step) throw unreadable();
    const double margin = step.margin + tolerance_.at(step.mean) / 10;
    const auto seen = std::ranges::find_if(
        trials_, [](const Recovery& trial) { return !trial.evidence.empty(); });
    return median_of(Rate(), {{step.mean - margin, step.mean + margin, seen->evidence}});
  }

  Unmeasurable unreadable() const {
    return Unmeasurable(
        "the sender's target rate could not be followed: it stayed at the full rate, or the rates "
        "between two increases were too unsteady or too coarse to read",
        Absence::unknown_behaviour, lowerer_.curve());
  }

  Sender& sender_;
  TargetLowerer lowerer_;
  Tolerance tolerance_;
  /// No trial starts after the sender has sent this many frames, or after this time.
  std::size_t frames_limit_;
  Time deadline_;
  /// How many increases the next trial watches.
  std::size_t increases_ = few_increases;
  std::vector<Recovery> trials_;
  /// The resolution of the sender's rate limiter in bit/s, or 0 if none has been seen.
  double quantum_ = 0;
  /// The rates seem to be rounded. Rounding errors average out only over trials at different rates.
  bool is_coarse_ = false;
};

}  // namespace

Measurement measure_additive_step(Sender& sender, const Increases& increases,
                                  const CutPeriod& cuts) {
  return StepFinder(sender, increases, cuts).measure();
}

}  // namespace rocelab::dcqcn
