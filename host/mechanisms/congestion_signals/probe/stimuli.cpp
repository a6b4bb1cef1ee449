// Stored baselines hold the responses to these stimuli, and are compared by name and time. A change
// to a stimulus or to its times therefore needs a new name.
#include "mechanisms/congestion_signals/probe/stimuli.hpp"

#include <algorithm>
#include <cmath>

#include "mechanisms/congestion_signals/probe/reactions.hpp"

namespace rocelab::signals {
namespace {

using Edges = std::vector<Duration>;

/// The added delay at which a window of up to 2.5 MB limits a sender at 100 Gb/s.
constexpr Duration long_round_trip = 200us;
constexpr Duration stimulus_cnp_gap = 4us;

Duration scaled_time(Duration time, double factor) {
  return std::chrono::round<std::chrono::nanoseconds>(time * factor);
}

/// Appends edges that lie `first` to `last` after the last of `edges`. They are spaced
/// logarithmically, with `per_octave` of them in each doubling of the time.
Edges log_edges(Duration first, Duration last, int per_octave, Edges edges = {Duration()}) {
  const Duration origin = edges.back();
  for (int step = 0;; ++step) {
    const Duration edge = scaled_time(first, std::exp2(static_cast<double>(step) / per_octave));
    if (edge > last) return edges;
    edges.push_back(origin + edge);
  }
}

Edges even_edges(Duration step, int count) {
  Edges edges;
  for (int index = 0; index <= count; ++index) edges.push_back(index * step);
  return edges;
}

/// Moves the ACK delay from `first` to `last` in `length`, by the same factor in every microsecond.
/// The ramp is smooth, so that a sender which follows the gradient of its RTT sees a steady one.
Time ramp_delay(CongestionPeer& peer, Duration first, Duration last, Duration length) {
  constexpr int steps = 4096;
  const Time start = peer.soon();
  for (int step = 0; step <= steps; ++step) {
    const double factor = std::pow(last / (1.0 * first), static_cast<double>(step) / steps);
    peer.delay_acks(start + length * step / steps, scaled_time(first, factor));
  }
  return start;
}

/// Lengthens the round trip, and returns a time at which the sender has got used to it.
Time with_long_round_trip(CongestionPeer& peer) {
  const Time start = peer.soon();
  peer.delay_acks(start, long_round_trip);
  return start + 2 * long_round_trip;
}

Time one_cnp(CongestionPeer& peer, Time at) {
  peer.send_cnp(at);
  return at;
}

Time steady_cnps(CongestionPeer& peer, Time from, Duration length) {
  peer.send_cnps(from, from + length, stimulus_cnp_gap);
  return from;
}

/// The times of lone CNPs, with pauses that grow by half. The depth of each cut shows how far the
/// sender's estimate of congestion (alpha) has decayed since the one before.
Edges growing_pauses() {
  Edges edges{Duration()};
  for (Duration pause = 64us; pause < 3ms; pause += pause / 2)
    edges.push_back(edges.back() + std::chrono::round<std::chrono::microseconds>(pause));
  return edges;
}

Time cnps_after_pauses(CongestionPeer& peer, Time start) {
  const Edges edges = growing_pauses();
  for (std::size_t edge = 1; edge < edges.size(); ++edge) peer.send_cnp(start + edges[edge]);
  return start;
}

/// Cuts both the rate and the rate to which the sender would return, and then stops.
///
/// The steps of an increase are a few Mb/s, so they show only near the minimum rate, and the target
/// rate must be lowered too. Some DCQCN senders lower it only at a cut that follows an increase,
/// and then by half at most. So this measures the time until the first increase, and then sends
/// rounds of CNPs with pauses that each allow one increase.
Time deep_cut(CongestionPeer& peer) {
  constexpr Duration first_round = 3ms;
  constexpr Duration longest_increase_period = 12ms;
  constexpr Duration last_round = 8ms;
  constexpr int rounds = 20;
  const Time stop = steady_cnps(peer, peer.soon(), first_round) + first_round;
  peer.watch_until(stop);

  // An increase shows as two bursts' worth of frames at a sixth of the link's rate or more.
  const auto& frames = peer.frames();
  const std::size_t window_frames = 2 * largest_burst.count / peer.frame_length();
  const std::size_t first = frames.size();
  const Duration fast = 6 * static_cast<std::int64_t>(window_frames) * peer.frame_time();
  const auto has_increased = [&] {
    return frames.size() > first + window_frames &&
           frames.back().at - frames[frames.size() - window_frames].at < fast;
  };
  Time next = stop + longest_increase_period + 100us;
  if (peer.watch_until(stop + longest_increase_period, has_increased)) {
    const Duration pause = (frames[frames.size() - window_frames].at - stop) * 7 / 5;
    const Duration round = std::max<Duration>(pause / 2, 600us);
    next = peer.soon();
    for (int index = 0; index < rounds; ++index)
      next = steady_cnps(peer, next, round) + round + pause;
  }
  next = std::max(next, peer.soon());
  return steady_cnps(peer, next, last_round) + last_round;
}

/// A short delay that is below most senders' targets, with one pulse that is above them.
Time delay_pulse(CongestionPeer& peer) {
  constexpr Duration low = 12us;
  const Time start = peer.soon() + 100us;
  peer.delay_acks(peer.soon(), low);
  peer.delay_acks(start, 240us);
  peer.delay_acks(start + 1ms, low);
  return start;
}

std::optional<Time> loss_then_acks(CongestionPeer& peer) {
  const Loss loss = lose_packet(peer);
  peer.resume_prompt_acks();
  return loss.retransmission;
}

std::optional<Time> loss_then_silence(CongestionPeer& peer) {
  const Loss loss = lose_packet(peer);
  peer.acknowledge(peer.highest_packet());
  return loss.retransmission;
}

void add_loss_stimuli(std::vector<Stimulus>& stimuli, const SenderKind& kind) {
  stimuli.push_back({.name = "loss",
                     .apply = loss_then_acks,
                     .edges = log_edges(16us, kind.loss ? 8192us : 512us, 2),
                     .budget = 6ms});
  if (!kind.loss || !kind.has_window) return;
  stimuli.push_back({.name = "loss: no more ACKs",
                     .apply = loss_then_silence,
                     .edges = log_edges(4us, 256us, 2),
                     .response = Response::cumulative_rate,
                     .short_frames = true});
}

void add_delay_stimuli(std::vector<Stimulus>& stimuli, const SenderKind& kind) {
  stimuli.push_back({.name = "added delay",
                     .apply = [](auto& peer) { return ramp_delay(peer, 8us, 640us, 2400us); },
                     .edges = even_edges(100us, 28)});
  if (!kind.delay) return;
  stimuli.push_back({.name = "added delay: slow rise",
                     .apply = [](auto& peer) { return ramp_delay(peer, 8us, 256us, 10ms); },
                     .edges = even_edges(250us, 40),
                     .budget = 8ms});
  stimuli.push_back({.name = "added delay: slow fall",
                     .apply = [](auto& peer) { return ramp_delay(peer, 1280us, 80us, 160ms); },
                     .edges = even_edges(8ms, 20),
                     .budget = 8ms});
  stimuli.push_back({.name = "added delay: pulse",
                     .apply = delay_pulse,
                     .edges = log_edges(64us, 16384us, 3, even_edges(250us, 4)),
                     .budget = 2ms,
                     .short_frames = true});
}

void add_window_stimuli(std::vector<Stimulus>& stimuli) {
  stimuli.push_back({.name = "one CNP: long round trip",
                     .apply = [](auto& peer) { return one_cnp(peer, with_long_round_trip(peer)); },
                     .edges = even_edges(long_round_trip, 12),
                     .short_frames = true});
  stimuli.push_back(
      {.name = "CNPs after pauses: long round trip",
       .apply = [](auto& peer) { return cnps_after_pauses(peer, with_long_round_trip(peer)); },
       .edges = even_edges(2 * long_round_trip, 24),
       .short_frames = true});
  stimuli.push_back(
      {.name = "steady CNPs: long round trip",
       .apply = [](auto& peer) { return steady_cnps(peer, with_long_round_trip(peer), 2400us); },
       .edges = log_edges(400us, 12800us, 2, even_edges(long_round_trip, 12)),
       .short_frames = true});
}

/// The deepest cuts come last, since a rate limiter that all QPs share may never recover from them.
void add_cnp_stimuli(std::vector<Stimulus>& stimuli, const SenderKind& kind) {
  stimuli.push_back({.name = "one CNP",
                     .apply = [](auto& peer) { return one_cnp(peer, peer.soon()); },
                     .edges = log_edges(8us, kind.cnp ? 2048us : 256us, 2)});
  if (kind.cnp) {
    stimuli.push_back({.name = "CNPs after pauses",
                       .apply = [](auto& peer) { return cnps_after_pauses(peer, peer.soon()); },
                       .edges = growing_pauses(),
                       .response = Response::kept_share,
                       .budget = 6ms,
                       .tolerance = 0.02});
  }
  if (kind.cnp && kind.has_window && !kind.delay) add_window_stimuli(stimuli);
  const Edges during = log_edges(8us, 1024us, 2);
  stimuli.push_back({.name = "steady CNPs",
                     .apply = [](auto& peer) { return steady_cnps(peer, peer.soon(), 1024us); },
                     .edges = kind.cnp ? log_edges(32us, 2048us, 2, during) : during});
  if (!kind.cnp) return;
  stimuli.push_back({.name = "steady CNPs: recovery",
                     .apply = deep_cut,
                     .edges = log_edges(128us, 262144us, 3),
                     .response = Response::cumulative_rate,
                     .budget = 1ms,
                     .from_any_rate = true,
                     .tolerance = 0.02});
}

}  // namespace

std::vector<Stimulus> stimuli_for(const SenderKind& kind) {
  std::vector<Stimulus> stimuli;
  add_loss_stimuli(stimuli, kind);
  add_delay_stimuli(stimuli, kind);
  add_cnp_stimuli(stimuli, kind);
  return stimuli;
}

}  // namespace rocelab::signals
