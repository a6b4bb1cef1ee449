// Finds the cut period by counting cuts, which bursts and timestamp noise do not disturb.
//
// A trial sends a new QP a few early CNPs and one last CNP, and reads how low the rate then falls.
// If the last CNP comes within the period, it is ignored, or it merges with the cut that the early
// CNPs left waiting. Once it comes later, it gets a cut of its own. So the depth of the fall jumps
// where the last CNP's delay equals the period, and bisection finds that jump.

#include <algorithm>
#include <cmath>

#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// The search runs from 0.75 times the shortest cut_period to 1.2 times the longest.
constexpr Duration shortest_delay = 1500ns;
constexpr Duration longest_delay = 240us;
/// A rate is read over at least this long.
constexpr Duration depth_stretch = 16us;

/// The trials that cover one range of delays. They differ only in the delay of the last CNP.
struct Bracket {
  Duration from{};
  Duration until{};
  /// The early CNPs come every `gap` for `span`.
  Duration span{};
  Duration gap{};
  /// For shallow cuts: how much longer than usual the early CNPs wait after the very first.
  Duration wait{};
};

/// The delays between which the depth jumps, and the size of that jump.
struct Jump {
  Duration low{};
  Duration high{};
  double size = 0;
  Bracket bracket;

  Duration middle() const { return (low + high) / 2; }
};

/// Whether `later` only marks the end of the second or third period, where `first` marks that of
/// the first. Such a jump is larger than the first if alpha is rising, but not three times as
/// large.
bool is_later_period(const Jump& later, const Jump& first) {
  const double periods = ratio(later.middle(), first.middle());
  return periods < 3.5 && std::abs(periods - std::round(periods)) < 0.1 &&
         later.size < 3 * first.size;
}

class CutCounter {
 public:
  /// With `shallow`, each trial first sends one CNP, and waits for the rate to rise and for DCQCN's
  /// alpha to decay. The cuts that follow are then shallow. That is for a sender whose deep cuts
  /// would end at its minimum rate, or leave too few bursts to read a rate.
  CutCounter(Sender& sender, const Increases& increases, bool shallow)
      : sender_(sender),
        increases_(increases),
        shallow_(shallow),
        tolerance_(sender.rig.tolerance(trait::sender_cut_period)),
        first_depth_(-std::log(sender.share)),
        least_jump_(std::max(3 * ratio(sender.noise, depth_stretch),
                             shallow || sender.keeps_state ? 2e-4 : first_depth_ / 25)) {}

  std::optional<CutPeriod> measure() {
    std::optional<Jump> jump = scan(shortest_delay, cnp_gap);
    if (!jump) return {};
    // A NIC that drops closely spaced CNPs also makes a jump, which is not the cut period. To tell
    // the two apart, send CNPs slightly further apart than the jump. If the jump is the period,
    // each of them gets a cut. If the last one gets none, search again at longer delays.
    const Duration gap = jump->high * 11 / 10;
    if (gap > cnp_gap && gap < 10us && !defers(*jump)) {
      const Bracket spaced{.from = 2 * gap, .until = 3 * gap, .span = gap, .gap = gap};
      if (depth(spaced, gap * 21 / 10) - depth(spaced, {}) < jump->size / 4) {
        if (const std::optional<Jump> later = scan(gap * 21 / 10, gap)) jump = later;
      }
    }
    if (shallow_ && moves_with_first_cnp(*jump)) return {};
    const Duration margin = tolerance_.at(jump->low) / 4;
    return CutPeriod{
        time_between(jump->low - margin, jump->middle(), jump->high + margin, evidence_),
        defers(*jump)};
  }

 private:
  /// Runs one trial, and returns the natural logarithm of the factor by which the rate fell.
  double run_trial(const Bracket& bracket, std::optional<Duration> last) {
    Trial trial(sender_, {});
    Time start = trial.start();
    if (shallow_) {
      trial.send_cnps(start);
      start += std::max<Duration>(increases_.first_after * 11 / 10 + 50us, 400us) + bracket.wait;
    }
    trial.send_cnps(start, bracket.span, bracket.gap);
    if (last) trial.send_cnps(start + *last);
    // The last cut comes at most two periods after the first. If the rate rises between cuts, the
    // last is not the lowest, and shows only in the mean rate around it.
    const Time first_cut = start + sender_.max_delay;
    const double rate = increases_.first_after < bracket.until * 21 / 20 && !increases_.runs_free
                            ? trial.lowest_rate(first_cut + 2 * bracket.from,
                                                first_cut + 2 * bracket.from, 3 * bracket.until)
                            : trial.lowest_rate(start + sender_.min_delay,
                                                first_cut + 2 * bracket.until, depth_stretch);
    if (last) {
      evidence_ = {evidence_of(trial.stream().await_sent(start)),
                   evidence_of(trial.stream().await_sent(start + *last))};
    }
    if (!sender_.keeps_state) return std::log(sender_.full_rate / rate);
    const std::vector<StreamFrame> bursts = trial.bursts(trial.frames().front().at + 2us);
    const Frames before = frames_between(bursts, Time(), start + sender_.min_delay);
    return std::log((before.size() > 2 ? RateFit(before).rate() : sender_.full_rate) / rate);
  }

  /// Returns the depth of the fall, as `run_trial` does. A free-running timer may raise the rate
  /// between the cuts, and so make a trial too shallow. For such a sender, this repeats the trial
  /// until one has very likely escaped the timer, or has reached `enough`, and returns the deepest.
  double depth(const Bracket& bracket, std::optional<Duration> last, double enough = HUGE_VAL) {
    int trials = 1;
    if (increases_.runs_free) {
      const Duration reading = 2 * depth_stretch + scaled(sender_.time_of(sender_.burst_bytes),
                                                          2 / std::pow(sender_.share, 3));
      const double spoiled =
          std::min(0.8, ratio(2 * bracket.until + reading, increases_.first_after));
      trials = static_cast<int>(std::ceil(std::log(0.005) / std::log(spoiled)));
    }
    double deepest = -HUGE_VAL;
    for (; trials > 0 && deepest < enough; --trials)
      deepest = std::max(deepest, run_trial(bracket, last));
    return deepest;
  }

  /// Searches overlapping brackets for the jump, from short delays to long ones. DCQCN's alpha
  /// moves in steps, which make small jumps too. So the search goes on after a small jump, and a
  /// much larger one replaces it.
  std::optional<Jump> scan(Duration from, Duration gap) {
    std::optional<Jump> found;
    for (; from < longest_delay; from += from / 2) {
      const Duration span = std::min(std::max(from * 3 / 5, gap), from - gap);
      const Bracket bracket{from, from * 23 / 10, span, std::min(gap, span)};
      const std::optional<Jump> jump = bisect(bracket, found ? 2 * found->size : least_jump_);
      if (!jump) continue;
      if (!found || !is_later_period(*jump, *found)) found = jump;
      if (shallow_ || jump->size > first_depth_ * 0.3) break;
    }
    return found;
  }

  /// Locates a jump larger than `least`, by keeping the half of the bracket across which the depth
  /// grows more. Halving soon makes a smooth growth smaller than `least`, while a jump keeps its
  /// size.
  std::optional<Jump> bisect(const Bracket& bracket, double least) {
    Jump jump{.low = bracket.from, .high = bracket.until, .bracket = bracket};
    double deep = depth(bracket, jump.high);
    double shallow = depth(bracket, jump.low, deep - least);
    while (deep - shallow > least && jump.high - jump.low > tolerance_.at(jump.low) / 4) {
      const double middle = depth(bracket, jump.middle(), deep - least);
      if (middle - shallow > deep - middle) {
        jump.high = jump.middle();
        deep = middle;
      } else {
        jump.low = jump.middle();
        shallow = middle;
      }
    }
    jump.size = deep - shallow;
    if (jump.size <= least) return {};
    // Before a true jump, the last CNP has far less effect than after it.
    if (std::abs(shallow - depth(bracket, {})) > jump.size * 1.2) return {};
    return confirm(jump, (deep + shallow) / 2) ? std::optional(jump) : std::nullopt;
  }

  /// Widens the jump to cover jitter and coarse timers. Each end moves outwards until several
  /// trials in a row give a depth on that end's side of `threshold`. Returns false if the ends move
  /// too far.
  bool confirm(Jump& jump, double threshold) {
    const int repeats = (increases_.runs_free ? 3 : 6) + (sender_.keeps_state ? 2 : 0);
    const Duration widest = scaled(jump.low, sender_.keeps_state ? 0.4 : 0.8);
    for (const bool is_high : {false, true}) {
      Duration& end = is_high ? jump.high : jump.low;
      Duration step = tolerance_.at(jump.low) / 4;
      for (int agreed = 0; agreed < repeats; ++agreed) {
        if ((depth(jump.bracket, end, threshold) >= threshold) == is_high) continue;
        end += is_high ? step : -step;
        step += step / 2;
        agreed = -1;
        if (jump.high - jump.low > widest || jump.low <= jump.bracket.span) return false;
      }
    }
    return true;
  }

  /// Whether the jump moves when the early CNPs start later after the QP's very first CNP. It does
  /// if the sender cuts at the ticks of a timer that this first CNP starts. The jump then marks the
  /// next tick, and its delay is not the period.
  bool moves_with_first_cnp(const Jump& jump) {
    return std::ranges::any_of(std::array{0.13, 0.31}, [&](double share) {
      Bracket shifted = jump.bracket;
      shifted.wait = scaled(jump.middle(), share) + (jump.high - jump.low);
      const Duration margin = tolerance_.at(jump.low) / 2;
      return depth(shifted, jump.high + margin) - depth(shifted, jump.low - margin) < jump.size / 3;
    });
  }

  /// Whether the early CNPs cause a second cut, although they all come within the period.
  bool defers(const Jump& jump) {
    Bracket lone = jump.bracket;
    lone.span = {};
    return depth(jump.bracket, {}) - depth(lone, {}) > jump.size / 3;
  }

  Sender& sender_;
  const Increases& increases_;
  bool shallow_;
  Tolerance tolerance_;
  /// The depth of a first cut, and the least growth of the depth that counts as a jump.
  double first_depth_;
  double least_jump_;
  /// The first and the last CNP of the latest trial.
  std::vector<Evidence> evidence_;
};

}  // namespace

std::optional<CutPeriod> count_cut_period(Sender& sender, const Increases& increases) {
  if (sender.keeps_state) return CutCounter(sender, increases, /*shallow=*/false).measure();
  const Duration burst_gap =
      scaled(sender.time_of(sender.burst_bytes), 1 / std::pow(sender.share, 3));
  const bool starts_shallow = 2 * burst_gap > increases.first_after && !increases.runs_free;
  if (std::optional<CutPeriod> found = CutCounter(sender, increases, starts_shallow).measure())
    return found;
  return CutCounter(sender, increases, !starts_shallow).measure();
}

}  // namespace rocelab::dcqcn
