#include "mechanisms/congestion_signals/probe/readings.hpp"

#include <algorithm>

#include "mechanisms/congestion_signals/probe/reactions.hpp"

namespace rocelab::signals {
namespace {

/// An idle time of up to this length may be a stall of the sender, and not its pacing.
constexpr Duration longest_stall = 50ns;

/// Whether frame `index` starts a run of back-to-back frames. The end of the record counts as one.
bool starts_run(const CongestionPeer& peer, std::size_t index) {
  const auto& frames = peer.frames();
  return index == 0 || index == frames.size() ||
         frames[index].at - frames[index - 1].at > peer.frame_time() * 5 / 4 + longest_stall;
}

/// Returns the most frames that were sent back to back within these times. Runs that are longer
/// than any pacer's burst are left out: they are the sender's full rate.
std::size_t longest_burst(const CongestionPeer& peer, Time from, Time to) {
  const std::size_t most = largest_burst.count / peer.frame_length();
  std::size_t longest = 1;
  std::size_t first = peer.index_at(from);
  while (!starts_run(peer, first)) --first;
  for (const std::size_t end = peer.index_at(to); first < end;) {
    std::size_t next = first + 1;
    while (!starts_run(peer, next)) ++next;
    if (next - first <= most) longest = std::max(longest, next - first);
    first = next;
  }
  return longest;
}

/// Reads the mean rate as a share of the link's rate. The count of frames can differ by a whole
/// burst with the phase of the sender's pacer. So the reading's band extends one burst downwards,
/// which makes the bands of any two phases overlap.
PointReading read_rate(CongestionPeer& peer, Time from, Time to) {
  peer.watch_until(to);
  const double frame = peer.frame_time() / (1.0 * (to - from));
  return {frame * static_cast<double>(peer.count(from, to)),
          frame * static_cast<double>(longest_burst(peer, from, to)), frame};
}

/// Finds the sharpest fall in the sender's rate between two times, and returns the share of the
/// rate that is left and when it fell. Unlike a mean rate, that share does not depend on the phase
/// of the timer that raises the rate again.
///
/// The frames are divided into spans of whole bursts, whose rates are exact. The span that holds a
/// cut has a mix of two rates, so the spans on either side of it are compared.
std::pair<double, Time> sharpest_cut(CongestionPeer& peer, Time from, Time to) {
  constexpr Duration shortest_span = 100 * longest_stall;
  peer.watch_until(to);
  const auto& frames = peer.frames();
  const std::size_t most = largest_burst.count / peer.frame_length();
  std::pair sharpest{1.0, from};
  std::vector<Duration> gaps;
  std::optional<std::size_t> span_start;
  std::size_t run_length = 0;
  for (std::size_t index = peer.index_at(from), end = peer.index_at(to); index < end; ++index) {
    run_length = starts_run(peer, index) ? 0 : run_length + 1;
    if (run_length > 0 && run_length <= most) continue;
    if (span_start) {
      const Duration length = frames[index].at - frames[*span_start].at;
      if (length < shortest_span) continue;
      gaps.push_back(length / static_cast<std::int64_t>(index - *span_start));
    }
    span_start = index;
    if (gaps.size() < 3) continue;
    sharpest = std::min(sharpest, {gaps[gaps.size() - 3] / (1.0 * gaps.back()), frames[index].at});
  }
  return sharpest;
}

/// Returns how long after a CNP at `cnp` the first clear cut shows, or 0 if none does.
Duration first_cut_delay(CongestionPeer& peer, Time origin, Time cnp) {
  constexpr double clear_cut = 0.97;
  constexpr Duration step = 16us;
  for (Time to = cnp + step; to < cnp + slowest_reaction; to += step) {
    if (const auto [share, at] = sharpest_cut(peer, origin, to); share < clear_cut) return at - cnp;
  }
  return {};
}

}  // namespace

Trial read_trial(CongestionPeer& peer, const Stimulus& stimulus, Time origin) {
  // A trial also ends after this many frames. With a fast link or a small MTU, the stimulus's
  // budget alone would allow too many to process.
  constexpr std::int64_t most_frames = 40'000;
  // A stall can lengthen a span by this share.
  constexpr double share_error = 0.01;
  const std::int64_t budget = std::min(most_frames, stimulus.budget / peer.frame_time());
  const auto& edges = stimulus.edges;
  if (stimulus.response == Response::kept_share)
    origin += first_cut_delay(peer, origin, origin + edges[1]);

  Trial trial;
  for (std::size_t edge = 1; edge < edges.size(); ++edge) {
    const Time at = origin + edges[edge];
    const Duration since_last = edges[edge] - edges[edge - 1];
    if (stimulus.response == Response::kept_share) {
      const Time to = at + std::min<Duration>(since_last / 2, 400us);
      trial.push_back(
          {sharpest_cut(peer, at - since_last * 3 / 4, to).first, share_error, share_error});
    } else {
      trial.push_back(
          read_rate(peer, stimulus.response == Response::rate ? at - since_last : origin, at));
    }
    if (peer.count(origin, at) > budget) break;
  }
  return trial;
}

}  // namespace rocelab::signals
