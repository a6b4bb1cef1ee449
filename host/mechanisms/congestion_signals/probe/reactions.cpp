#include "mechanisms/congestion_signals/probe/reactions.hpp"

#include <algorithm>
#include <cmath>

#include "probing/experiment.hpp"

namespace rocelab::signals {
namespace {

/// Steady CNPs last this long, so that even shallow and rare cuts add up.
constexpr Duration steady_cnp_time = 4ms;

/// Tells a stall from congestion control, which would leave the sender slower for a while. If one
/// pause explains why the `stretch` from `from` was slow, and the sender is back at its baseline
/// rate afterwards, returns when it resumed. Otherwise returns nothing.
std::optional<Time> end_of_lone_stall(CongestionPeer& peer, const Baseline& baseline, Time from,
                                      Duration stretch) {
  const Time end = from + stretch;
  const Duration lost_time = stretch - peer.count(from, end) * baseline.gap;
  if (peer.longest_idle(from, end) < lost_time * 4 / 5) return {};
  const auto has_resumed = [&] { return peer.frames().back().at >= end; };
  if (!peer.watch_until(end + 2 * slowest_reaction, has_resumed)) return {};
  const Time resumed = peer.frames()[peer.index_at(end)].at;
  peer.watch_until(resumed + stretch);
  const auto sent = static_cast<double>(peer.count(resumed, resumed + stretch));
  return sent > 0.97 * baseline.frames_in(stretch) ? std::optional(resumed) : std::nullopt;
}

/// Returns the end of the first stretch, from `from` to `until`, in which the sender is slow.
std::optional<Time> await_slow_stretch(CongestionPeer& peer, const Baseline& baseline, Time from,
                                       Time until) {
  constexpr double slow_share = 0.8;
  const Duration stretch = std::max({Duration(100us), 64 * baseline.gap, 16 * baseline.round_trip});
  for (; from < until; from += stretch / 2) {
    peer.watch_until(from + stretch);
    if (static_cast<double>(peer.count(from, from + stretch)) >=
        slow_share * baseline.frames_in(stretch))
      continue;
    const std::optional<Time> resumed = end_of_lone_stall(peer, baseline, from, stretch);
    if (!resumed) return from + stretch;
    from = *resumed;
  }
  return {};
}

/// Returns when CNPs have slowed the sender, if they do. One CNP is tried first, because a rate
/// limiter that all QPs share recovers from it soonest.
std::optional<Time> send_cnps_until_slow(Rig& sender, CongestionPeer& peer,
                                         const Baseline& baseline) {
  const Time first = peer.soon();
  peer.send_cnp(first);
  if (const auto slow_at = await_slow_stretch(peer, baseline, first, first + slowest_reaction))
    return slow_at;

  const Time steady = peer.soon();
  // Begin with dense CNPs. Some senders speed up in every round trip that has no CNP, and round
  // trips on this cable are short. The host's round trip to the engine limits how dense they can
  // be.
  constexpr Duration dense_time = 400us;
  peer.send_cnps(steady, steady + dense_time, std::max<Duration>(250ns, sender.round_trip() / 16));
  peer.send_cnps(steady + dense_time + steady_cnp_gap, end_of_time, steady_cnp_gap);
  return await_slow_stretch(peer, baseline, steady, steady + steady_cnp_time);
}

/// Whether a sender that has slowed down goes on with new packets once the CNPs stop, and has
/// retransmitted none since `from`. Otherwise it has stalled, which is no congestion control.
bool keeps_sending(CongestionPeer& peer, Time from) {
  // The wait is long, because the rate may not rise for 5 ms, and at a very low rate the gap after
  // a burst is long too.
  constexpr Duration timeout = 10 * answer_timeout;
  peer.stop_cnps();
  return peer.await_frames(/*more=*/2, peer.soon() + timeout) && !peer.first_retransmission(from);
}

/// Decides from a silence which limit the sender has lowered. It is the window if the sender
/// stopped with fewer packets in flight than in the baseline. A sender with a lower rate keeps
/// sending until it fills any fixed window that it also has.
Limit limit_in(const Silence& silence, Duration usual_gap, const Baseline& baseline) {
  const bool has_shrunk = !silence.ends_with_message &&
                          8 * silence.final_in_flight < 7 * baseline.silence.final_in_flight;
  return has_shrunk && silence.ends_idle(usual_gap) ? Limit::window : Limit::rate;
}

/// Resumes prompt ACKs, and returns the sender's longest pause in the next `length`.
Duration longest_idle_with_acks(CongestionPeer& peer, Duration length) {
  peer.resume_prompt_acks();
  const Time resumed = peer.soon();
  peer.watch_until(resumed + length);
  return peer.longest_idle(resumed, resumed + length);
}

/// Like `limit_in`, for the silence after a loss. A timer may widen the window during that silence,
/// and let out a few packets long after the others. The sender still counts as having stopped.
Limit limit_after_loss(Silence silence, Duration gap_with_acks, const Baseline& baseline) {
  if (!silence.frames.empty()) {
    const Duration most_sent = silence.frames[silence.frames.size() * 3 / 4];
    const Duration rest = silence.frames.back() + silence.final_idle - most_sent;
    if (rest > 4 * most_sent) {
      silence.final_idle = rest;
      silence.longest_gap = {};
    }
  }
  return limit_in(silence, std::max(silence.longest_gap, gap_with_acks), baseline);
}

/// Waits for `frames` more frames, which should cover at least two bursts. Returns the times of the
/// first and the last. If they do not all come, returns the start and the end of the wait.
std::pair<Time, Time> await_two_bursts(CongestionPeer& peer, std::size_t frames) {
  const Time from = peer.soon();
  const Time deadline = from + answer_timeout;
  const auto has_come = [&] { return peer.frames().size() > peer.index_at(from) + frames; };
  if (!peer.watch_until(deadline, has_come)) return {from, deadline};
  const std::size_t first = peer.index_at(from);
  return {peer.frames()[first].at, peer.frames()[first + frames].at};
}

std::int64_t frames_in_two_bursts(const Baseline& baseline) {
  return static_cast<std::int64_t>(2 * largest_burst.count / baseline.mtu);
}

/// Withholds ACKs, and NAKs an early packet that is left unacknowledged.
Loss send_nak(CongestionPeer& peer) {
  const Time start = peer.soon();
  peer.withhold_acks(start);
  // The ACK of a short frame just after `start` may still get out, and its NAK would be ignored.
  const Time unacknowledged = start + 100ns;
  peer.watch_until(unacknowledged + 3 * peer.frame_time());
  const std::size_t lost = std::min(peer.index_at(unacknowledged), peer.frames().size() - 1);
  const Psn psn = peer.evidence_at(unacknowledged).psn;
  return {.start = start, .nak = {true, "NAK", psn, peer.nak(peer.frames()[lost].packet)}};
}

/// Returns the silence after ACKs were withheld for `wait`, with no NAK.
Silence silence_after_wait(Rig& sender, const Baseline& baseline, Duration wait) {
  CongestionPeer peer(sender, {.mtu = baseline.mtu});
  warm_up(peer, baseline);
  const Time start = peer.soon();
  peer.withhold_acks(start);
  peer.watch_until(start + wait);
  return watch_silence_after_ack(peer, baseline.silence_length);
}

/// Sends a NAK and resumes the ACKs at once, as a receiver does if the packet was only reordered.
/// Then waits for the sender's `reaction` time, and returns the silence that follows.
Silence silence_after_lone_nak(Rig& sender, const Baseline& baseline, Duration reaction) {
  CongestionPeer peer(sender, {.mtu = baseline.mtu});
  warm_up(peer, baseline);
  const Time nak = send_nak(peer).nak.time;
  peer.resume_prompt_acks();
  sender.loop().run_until(nak + reaction + 2 * baseline.round_trip);
  return watch_silence(peer, baseline.silence_length);
}

/// Tests whether a loss slows the sender. ACKs are withheld until the retransmission, so the sender
/// might be reacting to that delay instead. A control trial withholds them for as long without a
/// NAK. If that slows the sender as much, a last trial sends a NAK without the delay.
std::optional<LossReaction> reaction_at_one_mtu(Rig& sender, const Baseline& baseline) {
  auto peer = std::make_unique<CongestionPeer>(sender, CongestionPeer::Options{baseline.mtu});
  warm_up(*peer, baseline);
  const Loss loss = lose_packet(*peer);
  if (!loss.retransmission) return {};
  Silence silence = watch_silence_after_ack(*peer, baseline.silence_length);
  if (!silence.is_slower_than(baseline.silence)) return {};
  const Slowdown slowdown{loss.nak, peer->evidence_at(*loss.retransmission),
                          peer->evidence_at(silence.end)};
  const Duration gap_with_acks = longest_idle_with_acks(*peer, baseline.silence_length);
  peer.reset();

  if (!silence.is_slower_than(
          silence_after_wait(sender, baseline, *loss.retransmission - loss.start))) {
    silence = silence_after_lone_nak(sender, baseline, *loss.retransmission - loss.nak.time);
    if (!silence.is_slower_than(baseline.silence)) return {};
  }
  return LossReaction{slowdown, limit_after_loss(silence, gap_with_acks, baseline)};
}

}  // namespace

/// A sender may stall or retransmit for reasons other than CNPs. Such a trial is repeated on a new
/// QP.
std::optional<Slowdown> slowdown_by_cnps(Rig& sender, const Baseline& baseline) {
  for (int tries = 0; tries < 3; ++tries) {
    CongestionPeer peer(sender, {.mtu = baseline.mtu});
    if (!warm_up(peer, baseline))
      throw Unmeasurable("the sender's rate varied from one QP to the next, without any CNP");
    const Time first_cnp = peer.soon();
    if (const std::optional<Time> slow_at = send_cnps_until_slow(sender, peer, baseline)) {
      if (!keeps_sending(peer, first_cnp)) continue;
      return Slowdown{{true, "CNP", Psn(), first_cnp}, peer.evidence_at(*slow_at)};
    }
    if (peer.first_retransmission(first_cnp)) continue;
    // CNPs may have cut a window that still fills this short cable. Only a silence shows that.
    const Silence silence = watch_silence(peer, baseline.silence_length);
    if (!silence.is_slower_than(baseline.silence)) return {};
    return Slowdown{{true, "CNP", Psn(), first_cnp}, peer.evidence_at(silence.end)};
  }
  throw Unmeasurable(
      "after a CNP the sender stops, or retransmits packets that were acknowledged, so its rate "
      "shows no congestion control",
      Absence::unknown_behaviour);
}

/// The CNPs continue throughout, so that no timer raises the limit. A sender that is limited by a
/// window stops in the silence, but has no long gap before or after it. A sender that is limited by
/// a rate has the same gaps in all three.
Limit limit_under_cnps(Rig& sender, const Baseline& baseline) {
  CongestionPeer peer(sender, {.mtu = baseline.mtu});
  const Duration length = baseline.silence_length;
  peer.send_cnps(peer.soon(), end_of_time, steady_cnp_gap);
  peer.watch_until(peer.soon() + steady_cnp_time);
  Silence silence = watch_silence(peer, length);
  const Duration gap_after = longest_idle_with_acks(peer, length);
  const Duration usual_gap =
      std::max(peer.longest_idle(silence.start - length, silence.start), gap_after);
  // A free-running timer may let one more packet out in mid-silence.
  silence.final_idle = peer.longest_idle(silence.start, silence.end);
  return limit_in(silence, usual_gap, baseline);
}

/// Late ACKs also lower the throughput of a sender with a fixed window, but that window stays full.
/// So the sender counts as slower only if it sends fewer frames in a round trip than both its
/// baseline rate and that window allow.
std::optional<Slowdown> raise_delay_until_slower(CongestionPeer& peer, const Baseline& baseline) {
  constexpr double slow_share = 0.7;
  constexpr std::array<Duration, 5> delays{24us, 60us, 160us, 400us, 1ms};
  const Time start = peer.soon();
  auto window = static_cast<double>(baseline.silence.final_in_flight);
  for (const Duration wanted : delays) {
    const Time from = peer.soon();
    const Duration delay = peer.delay_acks(from, wanted);
    const Duration round_trip = delay + baseline.round_trip + CongestionPeer::unasked_ack_interval;
    const Time end = from + 3 * round_trip;
    peer.watch_until(end);
    // A sender that slows down after a timeout does not react to the delay itself.
    if (peer.first_retransmission(start)) return {};
    const auto sent = static_cast<double>(peer.count(end - round_trip, end));
    const double allowed = std::min(window, std::floor(baseline.frames_in(round_trip)));
    if (sent < slow_share * allowed && !peer.idles_between_messages(end - round_trip, end))
      return Slowdown{peer.evidence_at(start), peer.evidence_at(end - round_trip)};
    // The frames within one delay were surely all in flight at once, so the window is no smaller.
    window = std::max(window, static_cast<double>(peer.count(end - delay, end)));
  }
  return {};
}

std::optional<Slowdown> slowdown_by_delay(Rig& sender, const Baseline& baseline) {
  CongestionPeer peer(sender, {.mtu = baseline.mtu});
  warm_up(peer, baseline);
  const Time start = peer.soon();
  if (auto slowdown = raise_delay_until_slower(peer, baseline)) return slowdown;
  if (peer.first_retransmission(start)) return {};

  // A fixed window may have hidden a lower rate, which then shows when the delay is removed.
  peer.resume_prompt_acks();
  const std::int64_t frames = 2 * frames_in_two_bursts(baseline);
  const auto [from, to] = await_two_bursts(peer, static_cast<std::size_t>(frames));
  if (to - from < 2 * frames * baseline.gap + baseline.round_trip) return {};
  return Slowdown{peer.evidence_at(start), peer.evidence_at(to)};
}

/// Delay may cut a rate so far that no frame falls in a silence, or cut a window to less than one
/// packet. A silence cannot tell those apart, so prompt ACKs first let the sender recover to an
/// eighth of its baseline rate.
Limit limit_after_delay(Rig& sender, const Baseline& baseline) {
  constexpr std::int64_t max_slowdown_factor = 8;
  CongestionPeer peer(sender, {.mtu = baseline.mtu});
  warm_up(peer, baseline);
  raise_delay_until_slower(peer, baseline);
  peer.resume_prompt_acks();
  const std::int64_t frames = frames_in_two_bursts(baseline);
  const Time deadline = peer.soon() + 5 * answer_timeout;
  Time from;
  Time to;
  do {
    std::tie(from, to) = await_two_bursts(peer, static_cast<std::size_t>(frames));
  } while (to - from > max_slowdown_factor * frames * baseline.gap && to < deadline);
  return limit_in(watch_silence(peer, baseline.silence_length), peer.longest_idle(from, to),
                  baseline);
}

Loss lose_packet(CongestionPeer& peer) {
  Loss loss = send_nak(peer);
  const auto retransmission = [&] { return peer.first_retransmission(loss.nak.time); };
  peer.watch_until(loss.nak.time + 2 * slowest_reaction,
                   [&] { return retransmission().has_value(); });
  loss.retransmission = retransmission();
  return loss;
}

/// A window that grows with the bytes sent may recover so fast under long packets that the sender
/// never fills it, which hides the cut. So a sender that has a window gets a second trial, at its
/// smallest MTU.
std::optional<LossReaction> reaction_to_loss(Rig& sender, const Baseline& baseline) {
  if (auto reaction = reaction_at_one_mtu(sender, baseline)) return reaction;
  const std::uint32_t smallest_mtu = sender.capabilities().mtus.front();
  if (!baseline.has_window() || smallest_mtu == baseline.mtu) return {};
  return reaction_at_one_mtu(sender, measure_baseline(sender, smallest_mtu));
}

bool may_hide_loss_reaction(Rig& sender, const Baseline& baseline) {
  if (!baseline.has_window()) return false;
  CongestionPeer peer(sender, {.mtu = baseline.mtu});
  warm_up(peer, baseline);
  const Loss loss = lose_packet(peer);
  return loss.retransmission && peer.frames()[peer.index_at(*loss.retransmission)].packet == 0;
}

}  // namespace rocelab::signals
