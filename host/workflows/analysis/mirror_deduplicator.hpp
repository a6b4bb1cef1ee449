#pragma once

#include "workflows/analysis/packet_history.hpp"

namespace rocelab::analysis {

/// Distinguishes an occasional duplicate of a packet from a retransmission, in one direction of a
/// connection. The copies that several taps make of every packet are merged earlier, by the
/// Aligner.
///
/// A repeated packet is a duplicate if it has the original's IPv4 ID on a sender whose IDs vary, or
/// if it follows too soon to be a retransmission. A packet that the network itself duplicates looks
/// the same, and also counts as a duplicate.
class MirrorDeduplicator {
 public:
  /// Call this once for each packet, before `is_duplicate`.
  void observe(std::uint16_t ip_id) {
    if (!first_ip_id_) first_ip_id_ = ip_id;
    ip_ids_vary_ = ip_ids_vary_ || ip_id != first_ip_id_;
  }

  /// Judges a request or a READ response whose PSN has been seen before. No retransmission could
  /// follow within `min_time_to_resend`. `max_delay` is updated with the longest delay between a
  /// packet and its duplicate.
  bool is_duplicate(const Transmission& earlier, const Transmission& now,
                    Duration min_time_to_resend, std::optional<Duration>& max_delay) const;
  /// Judges an ACK, a NAK or a CNP, which a host may legitimately repeat. `max_delay` is the
  /// value that the other overload has learnt.
  bool is_duplicate(const Packet& answer, const Transmission& now,
                    std::optional<Duration> max_delay);

 private:
  /// The latest ACK, NAK or CNP.
  struct Answer {
    PacketKind kind = PacketKind::ack;
    Psn psn;
    Aeth aeth;
    std::uint16_t ip_id = 0;
    Time time;
    bool has_duplicate = false;
  };

  std::optional<std::uint16_t> first_ip_id_;
  bool ip_ids_vary_ = false;
  /// One of each kind that has been seen.
  std::vector<Answer> latest_;
};

}  // namespace rocelab::analysis
