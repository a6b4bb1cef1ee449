#pragma once

#include "probing/samples.hpp"
#include "testbed/session.hpp"

namespace rocelab {

/// Receives a sender's WRITEs, one message at a time, and sends only the ACKs and NAKs that its
/// caller asks for. A packet is named by its index in the current message.
///
/// A sender may slow down after each loss, so every trial gets a fresh QP. Only a real host, which
/// is slow to launch a workload, uses one QP for many trials.
class NakResponder {
 public:
  /// The packet that the tester reports as lost.
  static constexpr std::int32_t lost = 2;

  struct Arrival {
    TracedPacket traced;
    std::int32_t index = 0;
    bool is_retransmission = false;
  };

  /// How many packets follow the lost one. One is enough to time a reaction. Only many show how far
  /// the sender goes in its retransmissions.
  enum class Tail : std::uint8_t { one_packet, many_packets };

  explicit NakResponder(Rig& sender) : sender_(sender), trace_(sender, 0) {}

  /// Starts on a new message, and waits until the sender has sent all that it can of it, so that
  /// nothing delays its reaction. Returns false if it has retransmitted by then. A real host's
  /// messages always have many packets.
  bool begin_trial(Tail tail);
  /// Sends a NAK for `lost`, or else only the ACK that such a NAK implies.
  void report(bool as_loss);
  /// Returns the time from the latest report to `answer`, or nothing if `answer` came first.
  std::optional<Sample> delay_to(const Arrival& answer);
  void acknowledge(std::int32_t index);

  /// Returns the next packet, if one comes within `wait`. Both allow for the path, and `next` also
  /// allows for a stall of a real host's software.
  std::optional<Arrival> next(Duration wait);
  std::optional<Arrival> next_promptly(Duration wait);
  /// Like `next_promptly`, but skips new packets.
  std::optional<Arrival> next_retransmission(Duration wait);

  /// Acknowledges the rest of the message, and moves on to the next.
  void complete_message();
  /// Lets a real host's tool end cleanly.
  void finish();

  /// The highest index that has arrived.
  std::int32_t highest() const { return highest_; }
  /// A silence of this length shows that the sender is waiting for an ACK.
  Duration pause() const;
  /// Returns the packets of the current message against time.
  Curve curve() const;
  std::optional<std::string> failure() const;

 private:
  void open(Tail tail);
  /// Returns the time for which the frame is scheduled.
  Time send(std::int32_t index, std::uint8_t syndrome);
  Psn first_psn() const;
  /// Moves past packets that belong to earlier messages, and returns whether another is waiting.
  bool has_packet();
  Arrival take_packet();

  Rig& sender_;
  Trace trace_;
  std::unique_ptr<Session> session_;
  std::int32_t packets_per_message_ = 0;
  std::uint64_t message_ = 0;
  std::int32_t highest_ = -1;
  /// How many of the trace's received packets have been handled.
  std::size_t taken_ = 0;
  /// The latest report, and the time for which it was scheduled.
  Packet report_;
  Time report_time_;
};

}  // namespace rocelab
