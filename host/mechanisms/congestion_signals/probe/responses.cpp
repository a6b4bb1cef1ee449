#include "mechanisms/congestion_signals/probe/responses.hpp"

#include <algorithm>

#include "common/random.hpp"
#include "mechanisms/congestion_signals/probe/readings.hpp"

namespace rocelab::signals {
namespace {

/// The trials' readings at one point.
struct Spread {
  double least = 1;
  double most = 0;
  double below = 0;
  double above = 0;

  /// The difference between the trials that a reading's error does not explain, as a share of the
  /// highest reading.
  double variation() const { return most - least > below ? (most - least - below) / most : 0; }
};

/// Returns the spreads at the points that every trial reached.
std::vector<Spread> spreads_of(const std::vector<Trial>& trials) {
  std::vector<Spread> spreads(std::ranges::min(trials, {}, &Trial::size).size());
  for (const Trial& trial : trials) {
    for (std::size_t point = 0; point < spreads.size(); ++point) {
      Spread& spread = spreads[point];
      const PointReading& reading = trial[point];
      spread = {std::min(spread.least, reading.value), std::max(spread.most, reading.value),
                std::max(spread.below, reading.below), std::max(spread.above, reading.above)};
    }
  }
  return spreads;
}

/// Turns the spreads into bands that are wide enough to overlap those of another run on the same
/// sender. A few trials do not reach the extremes of a response that varies, so each band is
/// widened by half of its variation. For a rate, the variation of the neighbouring points counts
/// too, since another phase of the sender's timers moves a step from one interval into the next.
std::vector<ResponseCurve::Point> bands_of(const std::vector<Spread>& spreads,
                                           const Stimulus& stimulus, Rate link) {
  const bool is_rate = stimulus.response != Response::kept_share;
  const double unit = is_rate ? static_cast<double>(link.bits_per_second) : 1;
  std::vector<ResponseCurve::Point> points;
  for (std::size_t point = 0; point < spreads.size(); ++point) {
    const Spread& spread = spreads[point];
    double variation = spread.variation();
    if (is_rate && point > 0) variation = std::max(variation, spreads[point - 1].variation());
    if (is_rate && point + 1 < spreads.size())
      variation = std::max(variation, spreads[point + 1].variation());
    const double margin = spread.most * variation / 2;
    const double low = std::max(0.0, spread.least - spread.below - margin);
    const double high = std::min(1.0, spread.most + spread.above + margin);
    points.push_back(
        {stimulus.edges[point + 1] / (1.0 * 1ns), std::min(low, high) * unit, high * unit});
  }
  return points;
}

class ResponseRecorder {
 public:
  ResponseRecorder(Rig& sender, Baseline baseline)
      : sender_(sender), long_frames_(std::move(baseline)) {}

  /// Records the response from three trials, or from up to eight if they disagree. If a trial
  /// cannot be run, the bands cover every possible value, so that no comparison with this curve
  /// fails.
  ResponseCurve record(const Stimulus& stimulus) {
    constexpr std::size_t fewest_trials = 3;
    constexpr std::size_t most_trials = 8;
    const auto varies = [&](const Spread& at) { return at.variation() > stimulus.tolerance / 4; };
    std::vector<Trial> trials;
    std::vector<Spread> spreads;
    while (trials.size() < (std::ranges::any_of(spreads, varies) ? most_trials : fewest_trials)) {
      std::optional<Trial> trial = try_once(stimulus);
      if (!trial) {
        spreads.assign(stimulus.edges.size() - 1, {.least = 0, .most = 1});
        break;
      }
      trials.push_back(std::move(*trial));
      spreads = spreads_of(trials);
    }
    return {.stimulus = stimulus.name,
            .x = "time_ns",
            .y = stimulus.response == Response::kept_share ? "kept_ratio" : "rate_bps",
            .tolerance = stimulus.tolerance,
            .points = bands_of(spreads, stimulus, sender_.capabilities().rate)};
  }

 private:
  const Baseline& baseline_for(const Stimulus& stimulus) {
    if (!stimulus.short_frames) return long_frames_;
    if (!short_frames_) short_frames_ = measure_baseline(sender_, 1024);
    return *short_frames_;
  }

  /// Runs one trial after a random rest, so that each meets the sender's free-running timers at a
  /// different phase. Trials also rotate through the tester's addresses, since the QPs to one
  /// destination may share a rate limiter.
  std::optional<Trial> try_once(const Stimulus& stimulus) {
    constexpr Duration rest = 10ms;
    constexpr Duration long_rest = 200ms;
    const Baseline& baseline = baseline_for(stimulus);
    for (const Duration least_rest : {rest, long_rest}) {
      sender_.loop().run_for(least_rest + Duration(phases_.between(0, rest.count())));
      CongestionPeer peer(
          sender_, {.mtu = baseline.mtu, .address = ++trials_ % sender_.capabilities().addresses});
      if (!warm_up(peer, baseline) && !stimulus.from_any_rate) continue;
      const std::optional<Time> origin = stimulus.apply(peer);
      if (!origin) break;
      return read_trial(peer, stimulus, *origin);
    }
    return {};
  }

  Rig& sender_;
  Baseline long_frames_;
  std::optional<Baseline> short_frames_;
  Random phases_{1};
  std::size_t trials_ = 0;
};

}  // namespace

std::vector<ResponseCurve> record_responses(Rig& sender, const Baseline& baseline,
                                            const SenderKind& kind) {
  ResponseRecorder recorder(sender, baseline);
  std::vector<ResponseCurve> curves;
  for (const Stimulus& stimulus : stimuli_for(kind)) curves.push_back(recorder.record(stimulus));
  return curves;
}

}  // namespace rocelab::signals
