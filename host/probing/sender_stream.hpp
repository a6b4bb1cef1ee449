#pragma once

#include <deque>
#include <memory>

#include "probing/rate_steps.hpp"
#include "probing/trace.hpp"
#include "testbed/session.hpp"

namespace rocelab {

/// Makes a sender under test stream WRITEs on fresh QPs as fast as it can, and records the time of
/// every frame. An experiment then slows the stream with CNPs, pause frames or withheld ACKs.
///
/// Only one SenderStream at a time may send such frames, because `await_sent` cannot tell whose
/// they are.
class SenderStream : private boost::noncopyable {
 public:
  struct Options {
    std::uint32_t qps = 1;
    /// The sender uses the nearest path MTU that it has.
    std::uint32_t mtu = 256;
    /// The index of the tester's address for each QP, as in Session.
    std::vector<std::size_t> addresses;
    std::uint8_t traffic_class = default_traffic_class;
    /// If set, the tester withholds ACKs, and each QP stops after one message of this size until
    /// `release` is called, and what it retransmits meanwhile is not recorded. Otherwise messages
    /// are as long as the sender accepts, so that gaps between them are rare.
    std::optional<Bytes> stop_after;
  };

  /// Starts the stream and waits for every QP's first frame. Throws Wedged if a QP sends none.
  SenderStream(Rig& sender, const Options& options);

  const std::vector<StreamFrame>& frames(std::size_t qp = 0) const { return frames_[qp]; }
  /// Waits until `frames(qp)` has `count` entries. Throws Wedged if the sender stops.
  void await_frames(std::size_t count, std::size_t qp = 0);
  /// Runs the event loop until every frame sent up to `time` has been recorded.
  void watch_until(Time time);

  /// Waits for the first QP to reach a steady rate, and returns that rate. This also measures
  /// `noise`.
  RateFit settle();
  /// The peak-to-peak error of the frames' timestamps, including the sender's own jitter.
  Duration noise() const;

  /// Sends CNPs to the first QP: one at `at`, and then one every `gap` for `span`. Returns the time
  /// one gap after the last CNP.
  Time send_cnps(Time at, Duration span = {}, Duration gap = 500ns);
  /// Sends one PFC frame that pauses every priority.
  void pause(Time at, std::uint16_t quanta);
  /// Acknowledges everything that a QP has sent, so that it sends its next message.
  void release(std::size_t qp, Time at);
  /// Waits for the first CNP, pause frame or ACK sent by the methods above at or after `from`, and
  /// returns its timestamps. The packet is always labelled as a CNP.
  TracedPacket await_sent(Time from);

 private:
  void on_record(const Record& record);

  Rig& sender_;
  Port& port_;
  std::unique_ptr<Session> session_;
  bool withholds_acks_;
  /// For each QP, its frames so far.
  std::vector<std::vector<StreamFrame>> frames_;
  /// For each QP, the total size of those frames on the wire.
  std::vector<std::int64_t> wire_bytes_;
  /// The times of the first and last bit of each raw frame that the tester has sent.
  std::deque<std::pair<Time, Time>> raw_frame_times_;
  /// The peak-to-peak jitter that `settle` measured.
  Duration jitter_{};
  Subscription records_;
};

}  // namespace rocelab
