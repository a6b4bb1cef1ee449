#pragma once

#include "probing/receiver_link.hpp"
#include "probing/samples.hpp"

namespace rocelab {

/// What one burst of WRITEs showed of the receiver's throughput.
struct DrainBurst {
  Rate offered;
  /// The rate, in bit/s, at which the receiver acknowledged packets, up to the first loss. It runs
  /// from zero to infinity if there were too few ACKs.
  Reading rate;
  bool lost = false;
  /// The burst took longer to send than its rate allows, so the receiver paused it.
  bool paused = false;
  /// `rate` is from only the start of the burst, before a loss or a pause over a long cable.
  bool is_cut_short = false;
  /// The packets that were acknowledged before the first loss.
  std::uint32_t delivered = 0;
  /// The packets that were sent before the first pause, if there was one.
  std::optional<std::uint32_t> before_pause;
  /// The throughput from the first packet's departure to the last ACK. Delays on the path can only
  /// lower this, so it is a safe lower bound.
  Rate overall;

  /// A rate within 0.5% of the offered rate cannot be told from keeping up.
  bool fell_behind() const {
    return rate.high < 0.995 * static_cast<double>(offered.bits_per_second);
  }
};

/// Sends bursts of one-packet WRITEs to one page.
class DrainBursts {
 public:
  /// One packet in this many requests an ACK, unless the receiver coalesces those into too few.
  static constexpr std::uint32_t ack_every = 8;

  explicit DrainBursts(Rig& rig);

  Rig& rig() const { return rig_; }
  Rate max_rate() const { return link_->max_send_rate(); }
  /// How many packets carry this much payload.
  std::uint32_t packets_for(Bytes bytes) const { return packets_in(bytes, payload_bytes_); }

  std::uint32_t payload_bytes() const { return payload_bytes_; }

  DrainBurst send(std::uint32_t packets, Rate rate);
  void finish() { link_->finish(); }

 private:
  /// Replaces the QP. After a loss, that is quicker than retransmitting most of a burst.
  void open_fresh_qp();
  DrainBurst send_on_this_qp(std::uint32_t packets, Rate rate);

  Rig& rig_;
  std::uint32_t payload_bytes_;
  bool asks_for_every_ack_ = false;
  std::unique_ptr<ReceiverLink> link_;
};

}  // namespace rocelab
