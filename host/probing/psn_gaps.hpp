#pragma once

#include "probing/receiver_link.hpp"

// Experiments that leave out one PSN on a link's first QP, as if that packet had been lost.
namespace rocelab {

/// One more than the largest `receiver.reorder_window`.
std::uint32_t most_packets_past_gap();

struct GapTrial {
  TracedPacket first_past_gap;
  /// The first NAK for the missing PSN.
  std::optional<TracedPacket> nak;
};

/// Sends `packets` past a gap, and waits for a NAK. The caller must then fill the gap with
/// `recover_losses`.
GapTrial open_gap(ReceiverLink& link, std::uint32_t packets);

struct KeptPackets {
  std::uint32_t packets = 0;
  std::vector<Evidence> evidence;
};

/// Sends `packets` past a gap, and then the missing one. Returns how many of the former the
/// receiver acknowledges without a retransmission. Throws Unmeasurable if repeated trials disagree.
KeptPackets count_kept(ReceiverLink& link, std::uint32_t packets);

struct LossAnswers {
  bool saw_nak = false;
  std::optional<TracedPacket> cnp;
  std::vector<Evidence> evidence;
};

/// Opens gaps until one draws a CNP, or three have drawn a NAK alone. If a gap draws neither, more
/// packets follow the next one, so as to overflow the receiver's reorder window.
LossAnswers answers_to_loss(ReceiverLink& link);

}  // namespace rocelab
