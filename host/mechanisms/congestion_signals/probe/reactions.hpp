#pragma once

#include "mechanisms/congestion_signals/probe/baseline.hpp"

// Whether a sender slows down for each congestion signal, and what it then limits.
namespace rocelab::signals {

/// The most that a sender may send back to back at a limited rate, with room to spare.
inline constexpr Bytes largest_burst{72 << 10};

/// How long a sender may take to react to a CNP or a NAK. It covers the largest value of those
/// reaction traits, plus the wait for a timer's next tick.
inline constexpr Duration slowest_reaction = 1300us;

/// The time between steady CNPs, which is shorter than senders' periods between cuts.
inline constexpr Duration steady_cnp_gap = 2us;

enum class Limit : std::uint8_t { rate, window };

/// The frames that show a slowdown: the signal or the last frame before it, and a late frame.
using Slowdown = std::vector<Evidence>;

std::optional<Slowdown> slowdown_by_cnps(Rig& sender, const Baseline& baseline);
Limit limit_under_cnps(Rig& sender, const Baseline& baseline);

/// Delays the ACKs more and more, until the sender slows down. The last delay stays in force.
std::optional<Slowdown> raise_delay_until_slower(CongestionPeer& peer, const Baseline& baseline);
std::optional<Slowdown> slowdown_by_delay(Rig& sender, const Baseline& baseline);
Limit limit_after_delay(Rig& sender, const Baseline& baseline);

/// The times of a lost packet: when ACKs stopped, when the NAK left, and when the packet came
/// again.
struct Loss {
  Time start;
  Evidence nak;
  std::optional<Time> retransmission;
};

/// Acts as a receiver that has lost one packet and keeps those behind it: NAKs that packet, and
/// withholds ACKs. Returns when the packet has been retransmitted, with ACKs still withheld.
Loss lose_packet(CongestionPeer& peer);

struct LossReaction {
  Slowdown slowdown;
  Limit limit = Limit::rate;
};

std::optional<LossReaction> reaction_to_loss(Rig& sender, const Baseline& baseline);

/// Whether the sender has a window and restarts its message after a NAK. The window may then grow
/// back while the message is repeated, so that a cut for the loss never shows.
bool may_hide_loss_reaction(Rig& sender, const Baseline& baseline);

}  // namespace rocelab::signals
