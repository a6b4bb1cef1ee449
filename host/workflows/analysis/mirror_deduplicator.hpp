#pragma once

#include <array>

#include "workflows/analysis/packet_history.hpp"

namespace rocelab::analysis {

/// Distinguishes a mirror's duplicate of a packet from a retransmission, in one direction of a
/// connection.
///
/// A repeated packet is a duplicate if it comes from another capture point (another place where
/// the mirror copies the traffic), if it has the original's IPv4 ID on a sender whose IDs vary, or
/// if it follows too soon to be a retransmission. A packet that the network itself duplicates looks
/// the same, and also counts as a duplicate.
class MirrorDeduplicator {
 public:
  /// Returns the bit that stands for the frame's capture point. Call this once for each packet,
  /// before `is_duplicate`.
  std::uint8_t observe(const Dissection& frame);

  /// Judges a request or a READ response whose PSN has been seen before. `may_be_retransmission`
  /// says whether something has since happened that could cause a retransmission. `max_delay` is
  /// updated with the longest delay between a packet and its duplicate from the same capture point.
  bool is_duplicate(Transmission& earlier, const Transmission& now, bool may_be_retransmission,
                    std::optional<Duration>& max_delay) const;
  /// Judges an ACK, a NAK or a CNP, which a host may legitimately repeat. `max_delay` is the
  /// value that the other overload has learnt.
  bool is_duplicate(const Packet& answer, const Transmission& now,
                    std::optional<Duration> max_delay);

 private:
  /// Consecutive identical ACKs, NAKs or CNPs.
  struct Run {
    Packet packet;
    Transmission latest;
    /// Whether a duplicate of `latest` has already been found.
    bool has_duplicate = false;
    /// How many packets of the run each capture point has seen.
    std::array<std::uint32_t, 8> count_by_point{};
    /// How many packets of the run were not duplicates.
    std::uint32_t count = 0;
  };

  /// The first eight capture points seen. The index of each is its bit, and later ones share bit 7.
  std::vector<std::uint64_t> capture_points_;
  std::optional<std::uint16_t> first_ip_id_;
  bool ip_ids_vary_ = false;
  /// The current run of each kind: ACK, NAK and CNP.
  std::vector<Run> runs_;
};

}  // namespace rocelab::analysis
