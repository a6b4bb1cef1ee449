// How soon, how deeply and how often CNPs cut a sender's rate, and how far.

#include <algorithm>

#include <fmt/core.h>

#include "probes/sender_dcqcn.hpp"

namespace rocelab::dcqcn {
namespace {

// Each a fifth more than the top of its trait's range.
constexpr Duration slowest_reaction = 1200us;
constexpr Duration longest_cut_period = 240us;
constexpr Duration longest_increase = 6ms;
/// A cut may wait for the next CNP, so they come this closely.
constexpr Duration dense = 40ns;
constexpr Duration roughest = 1us;

std::vector<Step> cuts_among(std::vector<Step> steps) {
  std::erase_if(steps, std::not_fn(&Step::down));
  return steps;
}

bool any_step(const std::vector<Step>& steps) { return !steps.empty(); }

Slope settle(Outflow& flow) {
  const Slope line = flow.settle();
  if (flow.noise() <= roughest) return line;
  throw OutOfReach(
      fmt::format("its frames stray by {} from a steady rate, which hides the steps of DCQCN",
                  to_text(line.roughness())));
}

/// A burst of CNPs to a fresh QP, and the cuts that follow.
struct Trial {
  Seen cnp;
  std::vector<Step> cuts;
  Duration noise;
  /// The second cut came with no CNP beside it, so it cannot have waited for one.
  bool deferred = false;
};

class CutFinder {
 public:
  explicit CutFinder(Rig& sender) : sender_(sender), port_(sender.port(0)) {}

  /// Lengthens the burst until it draws a second cut. Returns whether it drew any.
  bool explore() {
    for (;; burst_ *= 2) {
      const Trial trial = play();
      if (trial.cuts.empty()) return false;
      second_cut_ = trial.cuts.size() > 1;
      // A rate that a floor may have stopped is looked at in another way.
      if (second_cut_ || burst_ > longest_cut_period || may_be_floor(trial.cuts[0].after.rate()))
        break;
    }
    if (!second_cut_) burst_ = {};
    return true;
  }

  Cuts measure() {
    Cuts cuts;
    cuts.reaction =
        sample_until_tight(each<Sample>([&](const Trial& trial) { return reaction_in(trial); }),
                           sender_.tolerance(Trait::sender_cnp_reaction));
    cuts.first_cut = read_until_tight(Share(), each<Reading>(share_in),
                                      sender_.tolerance(Trait::sender_first_cut));
    cuts.full_rate = trials_.front().cuts[0].before.rate();
    cuts.cut_rate = trials_.front().cuts[0].after.rate();
    cuts.quickest = Duration::max();
    for (const Trial& trial : trials_) {
      cuts.quickest = std::min(cuts.quickest, trial.cuts[0].earliest.at - trial.cnp.first_bit);
      cuts.slowest = std::max(cuts.slowest, trial.cuts[0].latest.at - trial.cnp.first_bit);
    }
    cuts.period = attempt([&] { return measure_period(cuts); });
    if (may_be_floor(cuts.cut_rate) && !goes_lower(cuts))
      cuts.first_cut = cut_to_floor(cuts.first_cut);
    return cuts;
  }

 private:
  static bool may_be_floor(double rate) {
    return rate <= 1.05 * magnitude(declaration(Trait::sender_min_rate).range.high).value_or(0);
  }

  Trial play() {
    Outflow flow(sender_, {});
    settle(flow);
    // Each burst meets the stream at another phase.
    const Time at = port_.earliest(3) + port_.rate().time_of(trials_.size() * 149 % 338);
    const Time end = flow.notify(at, burst_, dense);
    Trial trial{.cnp = flow.sent_from(at), .noise = flow.noise()};
    trial.cuts = cuts_among(watch_steps(flow, at, slowest_reaction, any_step));
    if (!trial.cuts.empty() && burst_ > Duration::zero()) {
      const Duration reaction = trial.cuts[0].latest.at - at;
      trial.cuts = cuts_among(
          watch_steps(flow, at + reaction, burst_ + longest_cut_period,
                      [](const std::vector<Step>& steps) { return cuts_among(steps).size() > 1; }));
      trial.deferred = trial.cuts.size() > 1 && trial.cuts[1].earliest.at > end + reaction + dense;
    }
    sender_.loop().run_until(end);
    return trial;
  }

  /// Reads one trial after another, and makes more when those run out.
  template <typename Result>
  std::function<std::vector<Result>()> each(std::function<Result(const Trial&)> read) {
    return [this, read = std::move(read), next = std::size_t{0}]() mutable {
      for (int tries = 0; next == trials_.size(); ++tries) {
        if (tries == 3)
          throw Unmeasurable("only some of the same CNPs drew the same cuts",
                             Absence::unknown_behaviour);
        if (Trial trial = play(); trial.cuts.size() >= (second_cut_ ? 2U : 1U))
          trials_.push_back(std::move(trial));
      }
      return std::vector{read(trials_[next++])};
    };
  }

  Sample reaction_in(const Trial& trial) const {
    const Step& cut = trial.cuts[0];
    Sample sample = delay_between(trial.cnp, {.first_bit = cut.latest.at}, sender_);
    sample.low = std::max(sample.low - cut.width(), Duration());
    sample.evidence.back() = evidence_of(cut.latest);
    return sample;
  }

  static Reading share_in(const Trial& trial) {
    const auto& [before, after, earliest, latest] = trial.cuts[0];
    const double share = after.rate() / before.rate();
    const double error =
        (after.worst_error(trial.noise) + before.worst_error(trial.noise)) / before.rate();
    return {share - error, share + error, {evidence_of(trial.cnp), evidence_of(latest)}};
  }

  Measurement measure_period(const Cuts& cuts) {
    const Tolerance tolerance = sender_.tolerance(Trait::sender_cut_period);
    std::optional<Duration> rough;
    if (second_cut_) {
      const Measurement period =
          sample_until_tight(each<Sample>([&](const Trial& trial) {
                               Sample sample = spacing(trial.cuts[0], trial.cuts[1], 1, sender_);
                               if (!trial.deferred) sample.low -= dense;
                               return sample;
                             }),
                             tolerance);
      const auto [low, high] = std::pair{std::get<Duration>(period.interval.low),
                                         std::get<Duration>(period.interval.high)};
      if (high - low <= tolerance.at(low)) return period;
      rough = high;
    }
    Duration span = rough ? std::max<Duration>(4 * *rough, 60us) : Duration(60us);
    return sample_until_tight(
        [&] {
          for (; span < 16 * longest_cut_period; span *= 2) {
            if (const std::optional<Sample> sample = climb_down(cuts, span))
              return std::vector{*sample};
          }
          throw Unmeasurable("steady CNPs did not cut its rate in even steps",
                             Absence::unknown_behaviour);
        },
        tolerance);
  }

  /// A deep first cut leaves frames too far apart to time the second, or meets the floor. Once the
  /// rate has come back up, alpha has decayed, and steady CNPs make a staircase of shallow cuts.
  std::optional<Sample> climb_down(const Cuts& cuts, Duration span) {
    Outflow flow(sender_, {});
    settle(flow);
    const Time first = port_.earliest(3);
    flow.notify(first);
    watch_steps(flow, first + cuts.slowest, longest_increase,
                [](const std::vector<Step>& steps) { return steps.size() > 1; });
    constexpr Duration alpha_decays = 500us;
    flow.watch_until(first + alpha_decays);
    const Time at = port_.earliest(3);
    flow.watch_until(flow.notify(at, span, dense) + cuts.slowest);
    std::vector<Step> stairs =
        cuts_among(steps_in(beats_between(flow.beats(), at, end_of_time), flow.noise()));
    // The first few may be so shallow that they merge, and the last so sparse that they blur.
    std::optional<Sample> best;
    for (std::size_t last = 1; last < stairs.size(); ++last) {
      const Sample one = spacing(stairs[last - 1], stairs[last], 1, sender_);
      if (one.high > 2 * one.low) continue;
      if (!best || one.high - one.low < best->high - best->low) best = one;
    }
    if (best) best->low -= dense;
    return best;
  }

  bool goes_lower(const Cuts& cuts) {
    Outflow flow(sender_, {});
    settle(flow);
    const Time end = flow.notify(port_.earliest(3), 2 * longest_cut_period);
    flow.watch_until(end + cuts.slowest);
    const std::vector<Beat>& beats = flow.beats();
    constexpr std::size_t run = 8;
    const auto slower = [&](std::size_t from, Time until) {
      const Bytes bytes{static_cast<std::uint64_t>(beats[1].bytes - beats[0].bytes) * run};
      const Duration taken = until - beats[from].at - flow.noise();
      return taken > Duration::zero() &&
             static_cast<double>(Rate::of(bytes, taken).bits_per_second) < 0.998 * cuts.cut_rate;
    };
    for (std::size_t from = 0; from + run < beats.size(); ++from) {
      if (slower(from, beats[from + run].at)) return true;
    }
    // A rate may have fallen so far that no more frames came.
    return slower(beats.size() - run / 2, end + cuts.slowest);
  }

  /// The floor stopped the cut, which might have gone anywhere below it.
  Measurement cut_to_floor(Measurement share) const {
    const Value deepest = declaration(Trait::sender_first_cut).range.low;
    if (!sender_.tolerance(Trait::sender_first_cut)
             .widen({deepest, deepest})
             .holds(share.interval.high))
      return Measurement::failed("hidden, because its first cut ends at sender.min_rate",
                                 Absence::hidden);
    share.interval.low = std::min(share.interval.low, deepest);
    return share;
  }

  Rig& sender_;
  Port& port_;
  Duration burst_ = 500ns;
  bool second_cut_ = false;
  std::vector<Trial> trials_;
};

}  // namespace

std::optional<Cuts> measure_cuts(Rig& sender) {
  CutFinder finder(sender);
  if (finder.explore()) return finder.measure();

  // A first CNP may be spent on waking a rate limiter, so it takes many to show that none matters.
  Outflow flow(sender, {.mtu = 1024});
  const double full_rate = settle(flow).rate();
  const Time at = sender.port(0).earliest(3);
  const Time end = flow.notify(at, 2 * slowest_reaction, 1us);
  flow.watch_until(end);
  const std::span<const Beat> late = beats_between(flow.beats(), end - slowest_reaction, end);
  if (late.size() > 2 && Slope(late).rate() > 0.97 * full_rate) return {};
  throw Unmeasurable(
      "steady CNPs slow it, but a few draw no clear cut, so its congestion control is not DCQCN",
      Absence::unknown_behaviour, rate_curve(flow.beats(), at));
}

Measurement measure_min_rate(Rig& sender, const Cuts& cuts, Duration cut_period) {
  Outflow flow(sender, {});
  settle(flow);
  const Time start = sender.port(0).earliest(3);
  const Time slowed = start + cuts.slowest;
  // The shallowest cuts in the traits' ranges take 225 periods to reach the lowest floor.
  const Time give_up = slowed + 1000 * cut_period + 100ms;
  const std::vector<Beat>& beats = flow.beats();
  for (Time next = start; next < give_up;) {
    next = flow.notify(next, 200us, 1us);
    // The next CNPs are given while these are still leaving.
    sender.loop().run_until(next - 50us - 2 * sender.round_trip());
    const Time from = beats.back().at - std::max<Duration>(8 * cut_period, 100us);
    const std::size_t count =
        std::max<std::size_t>(beats_between(beats, from, end_of_time).size() + 1, 4);
    const std::span<const Beat> last = std::span(beats).last(std::min(count, beats.size()));
    if (last.front().at < slowed) continue;
    const Slope line(last);
    const Duration allowed = std::max(flow.noise(), (last.back().at - last.front().at) / 2000);
    if (line.roughness() <= allowed) {
      sender.loop().run_until(next);
      const double error = line.worst_error(2 * allowed);
      return median_of(Rate(), {{line.rate() - error,
                                 line.rate() + error,
                                 {evidence_of(last[last.size() - 2]), evidence_of(last.back())}}});
    }
    const std::vector<Step> steps = steps_in(last, flow.noise());
    if (!std::ranges::all_of(steps, &Step::down)) {
      sender.loop().run_until(next);
      return Measurement::failed("hidden, because its rate rises between cuts", Absence::hidden);
    }
  }
  throw Unmeasurable("under steady CNPs its rate did not settle", Absence::unknown_behaviour,
                     rate_curve(beats, start));
}

}  // namespace rocelab::dcqcn
