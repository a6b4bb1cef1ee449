#include "mechanisms/congestion_signals/probe/responses.hpp"

#include <algorithm>
#include <cmath>

#include "common/random.hpp"
#include "mechanisms/congestion_signals/probe/reactions.hpp"

namespace rocelab::signals {
namespace {

/// One point of one trial. All three are shares of the link's rate.
struct RateReading {
  double rate = 0;
  /// What one frame, and one of the sender's bursts, add to the rate.
  double frame = 0;
  double burst = 0;
};

using Trial = std::vector<RateReading>;

/// Returns the most frames that were sent back to back within these times. Runs that are longer
/// than any pacer's burst are left out: they are the sender's full rate.
std::size_t longest_burst(const CongestionPeer& peer, Time from, Time to) {
  const auto& frames = peer.frames();
  const std::size_t most = largest_burst.count / peer.frame_length();
  const Duration back_to_back = peer.frame_time() * 5 / 4 + 50ns;
  const auto starts_run = [&](std::size_t index) {
    return index == 0 || index == frames.size() ||
           frames[index].at - frames[index - 1].at > back_to_back;
  };
  std::size_t longest = 1;
  std::size_t first = peer.index_at(from);
  while (!starts_run(first)) --first;
  for (const std::size_t end = peer.index_at(to); first < end;) {
    std::size_t next = first + 1;
    while (!starts_run(next)) ++next;
    if (next - first <= most) longest = std::max(longest, next - first);
    first = next;
  }
  return longest;
}

Trial read_rates(CongestionPeer& peer, const Stimulus& stimulus, Time origin) {
  // This many frames end a trial too, since a fast link or a small MTU makes its budget costly.
  constexpr std::int64_t most_frames = 40'000;
  const std::int64_t budget = std::min(most_frames, stimulus.budget / peer.frame_time());
  Trial trial;
  for (std::size_t edge = 1; edge < stimulus.edges.size(); ++edge) {
    const Time from = origin + stimulus.edges[stimulus.cumulative ? 0 : edge - 1];
    const Time to = origin + stimulus.edges[edge];
    peer.watch_until(to);
    const double frame = peer.frame_time() / (1.0 * (to - from));
    trial.push_back({frame * static_cast<double>(peer.count(from, to)), frame,
                     frame * static_cast<double>(longest_burst(peer, from, to))});
    if (peer.count(origin, to) > budget) break;
  }
  return trial;
}

/// The trials' readings at one point.
struct Spread {
  double least = 1;
  double most = 0;
  double frame = 0;
  double burst = 0;

  /// How far the trials differ by more than a burst, as a share of the highest rate.
  double variation() const { return most - least > burst ? (most - least - burst) / most : 0; }
};

/// Returns the spreads at the points that every trial reached.
std::vector<Spread> spreads_of(const std::vector<Trial>& trials) {
  std::vector<Spread> spreads(std::ranges::min(trials, {}, &Trial::size).size());
  for (const Trial& trial : trials) {
    for (std::size_t point = 0; point < spreads.size(); ++point) {
      Spread& spread = spreads[point];
      const RateReading& reading = trial[point];
      spread = {std::min(spread.least, reading.rate), std::max(spread.most, reading.rate),
                reading.frame, std::max(spread.burst, reading.burst)};
    }
  }
  return spreads;
}

/// Makes bands that another run would overlap. A count may be one burst lower at another phase of
/// the pacer. A few trials do not reach the extremes of a rate that varies, so the band is widened
/// by half of its variation. That of the neighbouring points counts too, since another phase of the
/// sender's timers moves a step in the rate from one interval into the next.
std::vector<ResponseCurve::Point> bands_of(const std::vector<Spread>& spreads,
                                           const Stimulus& stimulus, Rate link) {
  const auto link_rate = static_cast<double>(link.bits_per_second);
  std::vector<ResponseCurve::Point> points;
  for (std::size_t point = 0; point < spreads.size(); ++point) {
    const Spread& spread = spreads[point];
    const double variation =
        std::max({spreads[point == 0 ? 0 : point - 1].variation(), spread.variation(),
                  spreads[std::min(point + 1, spreads.size() - 1)].variation()});
    const double margin = spread.most * variation / 2;
    const double low = std::max(0.0, spread.least - spread.burst - margin);
    const double high = std::min(1.0, spread.most + spread.frame + margin);
    points.push_back({stimulus.edges[point + 1] / (1.0 * 1ns),
                      std::floor(std::min(low, high) * link_rate), std::ceil(high * link_rate)});
  }
  return points;
}

class ResponseRecorder {
 public:
  ResponseRecorder(Rig& sender, const Baseline& baseline)
      : sender_(sender), long_frames_(baseline) {}

  /// Three trials are enough if they agree. If a trial cannot be made, the curve's bands cover
  /// every rate, and so it agrees with any other.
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
            .y = "rate_bps",
            .tolerance = stimulus.tolerance,
            .points = bands_of(spreads, stimulus, sender_.capabilities().rate)};
  }

 private:
  const Baseline& baseline_for(const Stimulus& stimulus) {
    if (!stimulus.short_frames) return long_frames_;
    if (!short_frames_) short_frames_ = measure_baseline(sender_, 1024);
    return *short_frames_;
  }

  /// Each trial has another phase against the sender's free-running timers. It also has another
  /// address if there is one, since the QPs to one destination may share a rate limiter.
  std::optional<Trial> try_once(const Stimulus& stimulus) {
    constexpr Duration rest = 10ms;
    constexpr Duration long_rest = 200ms;
    const Baseline& baseline = baseline_for(stimulus);
    for (const Duration least_rest : {rest, long_rest}) {
      sender_.loop().run_for(least_rest + Duration(phases_.between(0, rest.count())));
      CongestionPeer peer(
          sender_, {.mtu = baseline.mtu, .address = ++trials_ % sender_.capabilities().addresses});
      if (!warm_up(peer, baseline) && !stimulus.from_any_rate) continue;
      const std::optional<Time> origin = stimulus.give(peer);
      if (!origin) break;
      return read_rates(peer, stimulus, *origin);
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
