#pragma once

#include "workflows/analysis/finding.hpp"

namespace rocelab::analysis {

/// What the Aligner has learnt about a packet from its other copies, and from later frames.
struct Hindsight {
  /// The hop after which no tap saw the packet intact.
  std::optional<HopIndex> vanished_in;
  /// For an ACK or a response, the destination QP of the requests that it most likely answers.
  std::optional<Qpn> answers_qp;
  /// Whether no other QP's requests fit as well.
  bool pairing_is_certain = false;
  /// Whether a later packet overtook this one between two taps.
  bool overtaken = false;
  /// Whether the packet's time comes from a tap whose clock is not that of its neighbours.
  bool has_estimated_time = false;
  /// Whether the packet's whole direction was stamped by another clock than the opposite one.
  bool has_other_clock = false;
  /// Whether this request is the first of a new connection on the same QP numbers.
  bool starts_new_run = false;
  /// Whether that may instead be a retransmission of the whole first run, whose only ACK was lost.
  bool new_run_is_guess = false;
};

}  // namespace rocelab::analysis
