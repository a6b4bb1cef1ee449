#pragma once

#include <array>

#include "analysis/passings.hpp"

namespace rocelab::analysis {

/// Tells a mirror's second copy of a packet from a second sending of it, on one way of a
/// connection.
///
/// A copy is from another vantage; or has the IPv4 ID of its original, where IDs vary; or follows
/// too closely for anything to have drawn it. A packet that the network itself doubles is the same
/// on the wire, and counts as a copy too.
class Doubles {
 public:
  /// The bit of its vantage. Call it once for each packet, before the others.
  std::uint8_t meet(const Dissection& frame);

  /// Of a request or a READ response that has passed before. `may_be_resend` says that something
  /// has happened since that would draw one. `lag` is the longest yet between a packet and its copy
  /// from one vantage, in the whole capture.
  bool is_copy(Passing& earlier, const Passing& now, bool may_be_resend,
               std::optional<Duration>& lag) const;
  /// Of an ACK, a NAK or a CNP, which may rightly repeat.
  bool is_copy(const Packet& answer, const Passing& now, std::optional<Duration> lag);

 private:
  /// A run of equal answers.
  struct Run {
    Packet packet;
    Passing latest;
    bool copied = false;
    std::array<std::uint32_t, 8> seen{};
    std::uint32_t count = 0;
  };

  std::vector<std::uint64_t> vantages_;
  std::optional<std::uint16_t> first_id_;
  bool ids_vary_ = false;
  std::vector<Run> runs_;
};

}  // namespace rocelab::analysis
