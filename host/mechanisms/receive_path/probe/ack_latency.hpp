#pragma once

#include "probing/receiver_link.hpp"
#include "probing/samples.hpp"

// Tools for the experiments that make a receiver fall behind, which shows as later ACKs.
namespace rocelab {

/// Returns the ACK latency: the time from a request's last bit to its ACK's first bit, at the
/// tester. The path's delay is not subtracted, since it cancels when two latencies are compared.
Sample ack_latency_of(const TracedPacket& request, const TracedPacket& ack);

/// A burst of small WRITEs, sent as raw frames because a train cannot vary the address or MigReq.
class WriteBurst {
 public:
  /// A burst has at most as many frames as an engine can queue.
  static constexpr std::size_t max_packets = 192;
  /// A burst that overflows a small buffer may be halved, down to this many frames.
  static constexpr std::size_t min_packets = 12;

  explicit WriteBurst(ReceiverLink& link) : link_(link) {}

  /// Adds the QP's next packet, a WRITE to `offset` in its buffer.
  void add(std::size_t qp, std::uint64_t offset);
  /// Adds a WRITE with no payload, which needs no address translation.
  void add_empty(std::size_t qp, bool migreq0 = false);
  /// Idles for `rest`, and then sends the packets as close together as allowed, with an ACK request
  /// on each QP's last. Returns the latency from the burst's last packet to the middle one of those
  /// ACKs. If a packet was lost, it retransmits and returns nothing.
  std::optional<Sample> send(Duration rest = 50us);

 private:
  ReceiverLink& link_;
  /// Each packet, with the index of its QP.
  std::vector<std::pair<std::size_t, Packet>> packets_;
};

/// Returns a Flag that says whether the median latency of `trial(true)`, the suspect, exceeds that
/// of `trial(false)`, the control. The two alternate until the confidence intervals show an excess
/// of more than a margin (true), or of less than twice that margin (false). The margin is 1.5 us,
/// or 15 us through a shared switch. The excess is kept as a response. Throws Unmeasurable if the
/// latencies are too noisy to decide.
Measurement is_slower_than_control(ReceiverLink& link,
                                   const std::function<std::optional<Sample>(bool suspect)>& trial);

/// Throws OutOfReach if the receiver ignores an empty WRITE, as some stacks do.
void require_empty_writes(ReceiverLink& link);

/// Throws OutOfReach if `max_rate` is so low that even a receiver's slow path would keep up.
void require_fast_bursts(const ReceiverLink& link);

}  // namespace rocelab
