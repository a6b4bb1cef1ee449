#include "mechanisms/congestion_signals/probe/reactions.hpp"

#include <algorithm>
#include <cmath>

#include "probing/experiment.hpp"

namespace rocelab::signals {
namespace {

/// Steady CNPs last this long, so that even shallow and rare cuts add up.
constexpr Duration steady_cnp_time = 4ms;

/// If a stretch was slow only for one pause, after which the sender is as fast as ever, returns
/// when that pause ended. Congestion control would have left it slower for a while.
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
  // A sender that speeds up in each round trip without a CNP needs one in nearly all of them, and
  // this cable's are short. The host's round trip bounds how densely it can send them.
  constexpr Duration dense_time = 400us;
  peer.send_cnps(steady, steady + dense_time, std::max<Duration>(250ns, sender.round_trip() / 16));
  peer.send_cnps(steady + dense_time + steady_cnp_gap, end_of_time, steady_cnp_gap);
  return await_slow_stretch(peer, baseline, steady, steady + steady_cnp_time);
}

/// Whether a sender that has slowed down goes on with new packets once the CNPs stop, and has
/// retransmitted none since `from`. Otherwise it has stalled, which is no congestion control.
bool keeps_sending(CongestionPeer& peer, Time from) {
  // Up to 5 ms may pass before the rate rises, and a burst may be in debt to a very low rate.
  constexpr Duration timeout = 10 * answer_timeout;
  peer.stop_cnps();
  return peer.await_frames(/*more=*/2, peer.soon() + timeout) && !peer.first_retransmission(from);
}

/// A window has been cut if the sender stopped in a silence, with less in flight than at first. A
/// sender that limits its rate goes on, until it fills any fixed window that it also has.
Limit limit_in(const Silence& silence, Duration usual_gap, const Baseline& baseline) {
  const bool has_shrunk =
      !silence.ends_with_message && 8 * silence.flight < 7 * baseline.silence.flight;
  return has_shrunk && silence.ends_idle(usual_gap) ? Limit::window : Limit::rate;
}

/// Resumes prompt ACKs, and returns the sender's longest pause in the next `length`.
Duration longest_idle_with_acks(CongestionPeer& peer, Duration length) {
  peer.resume_prompt_acks();
  const Time resumed = peer.soon();
  peer.watch_until(resumed + length);
  return peer.longest_idle(resumed, resumed + length);
}

/// A timer may widen a window during the silence after a loss. The few packets that this lets out,
/// long after most of the window, do not count as sending on.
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

/// Waits for enough frames to hold two bursts, and returns when the first and the last of them
/// came. If they do not come, the second time is that at which the wait ended.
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

/// Returns the silence `reaction` after a NAK that ACKs follow at once, as they do if the packet
/// was only reordered.
Silence silence_after_lone_nak(Rig& sender, const Baseline& baseline, Duration reaction) {
  CongestionPeer peer(sender, {.mtu = baseline.mtu});
  warm_up(peer, baseline);
  const Time nak = send_nak(peer).nak.time;
  peer.resume_prompt_acks();
  sender.loop().run_until(nak + reaction + 2 * baseline.round_trip);
  return watch_silence(peer, baseline.silence_length);
}

/// A recovery also makes ACKs late. If the same wait without a NAK slows the sender as much, then
/// only a NAK without the wait can show whether the loss itself matters.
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

/// A sender may stall for a reason of its own, so a trial that it spoils is repeated on a new QP.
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
    // A window may have been cut, and still be more than this cable needs.
    const Silence silence = watch_silence(peer, baseline.silence_length);
    if (!silence.is_slower_than(baseline.silence)) return {};
    return Slowdown{{true, "CNP", Psn(), first_cnp}, peer.evidence_at(silence.end)};
  }
  throw Unmeasurable(
      "after a CNP the sender stops, or retransmits packets that were acknowledged, so its rate "
      "shows no congestion control",
      Absence::unknown_behaviour);
}

/// The CNPs go on throughout, so that no timer raises the limit. A window then lets the sender send
/// without a long gap before and after the silence, and a rate takes no notice of the silence.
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

/// A fixed window also lowers the throughput when ACKs are late, but it stays full. So the test is
/// whether the frames in one round trip are fewer than both the link and that window allow.
std::optional<Slowdown> raise_delay_until_slower(CongestionPeer& peer, const Baseline& baseline) {
  constexpr double slow_share = 0.7;
  constexpr std::array<Duration, 5> delays{24us, 60us, 160us, 400us, 1ms};
  const Time start = peer.soon();
  auto window = static_cast<double>(baseline.silence.flight);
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

/// Delay may cut a rate so far that no frame falls in a silence, or a window to less than one
/// packet. So the sender first recovers a little, with prompt ACKs.
Limit limit_after_delay(Rig& sender, const Baseline& baseline) {
  constexpr std::int64_t slowest_useful = 8;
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
  } while (to - from > slowest_useful * frames * baseline.gap && to < deadline);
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

/// A window that grows with the bytes sent can outgrow long packets before they have filled it. So
/// a sender that has a window gets a second trial, with its shortest packets.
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
