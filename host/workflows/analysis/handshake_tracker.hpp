#pragma once

#include "workflows/analysis/flow_direction.hpp"

namespace rocelab::analysis {

/// Pairs the two directions of a connection from its setup handshake: RDMA CM messages, or
/// perftest's exchange of QP keys over TCP.
class HandshakeTracker {
 public:
  /// `directions` must outlive the tracker.
  explicit HandshakeTracker(DirectionTable& directions) : directions_(directions) {}

  void take_cm(const Dissection& frame);
  void take_tcp(const Dissection& frame);

 private:
  /// The QP and the starting PSN that one end announces.
  struct Offer {
    End end;
    Psn psn;
    bool answered = false;
  };
  /// An IP address, with either a CM communication ID or a pair of TCP ports.
  using Peer = std::pair<IpAddress, std::uint32_t>;

  /// Stores the first half of a handshake.
  void offer(const Peer& source, const Offer& offer);
  /// Takes the second half, and pairs the directions if `to` has an unanswered offer.
  void answer(const Peer& to, const Offer& answer, Pairing method);

  DirectionTable& directions_;
  std::map<Peer, Offer> offers_;
};

}  // namespace rocelab::analysis
