#pragma once

#include <deque>
#include <map>

#include "testbed/session.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab::signals {

/// The receiver of one fresh QP, on which the sender under test streams WRITEs as fast as it will.
/// It records every frame, and gives the three congestion signals: CNPs, late ACKs and NAKs.
///
/// The engine's reflex sends the prompt ACKs, since the host may be too slow for them. While ACKs
/// are delayed, a rule drops those of the reflex, and the host sends its own. The host also ACKs
/// some packets that lack AckReq, so that a sender which seldom sets it can still measure the round
/// trip.
class CongestionPeer : private boost::noncopyable {
 public:
  /// The longest time between two packets that are acknowledged, while packets keep coming.
  static constexpr Duration unasked_ack_interval = 10us;

  struct Options {
    std::uint32_t mtu = 1024;
    /// The index of the tester's address, as in Session.
    std::size_t address = 0;
    /// If set, the sender has one message of this size in flight at a time. Otherwise messages are
    /// as long as possible, so that neither their ends nor their number limit the sender.
    std::optional<Bytes> lone_message;
  };

  struct Arrival {
    Time at;
    /// The PSN, counted from the QP's first.
    std::int64_t packet = 0;
  };

  /// Starts the stream, and waits for its first frames. Throws Wedged if they do not come.
  CongestionPeer(Rig& sender, const Options& options);
  ~CongestionPeer();

  /// All frames so far, retransmissions included.
  const std::vector<Arrival>& frames() const { return frames_; }
  /// The index of the first frame at or after `time`.
  std::size_t index_at(Time time) const;
  /// The number of frames that began in this interval.
  std::int64_t count(Time from, Time to) const;
  /// The longest part of this interval in which no frame began.
  Duration longest_idle(Time from, Time to) const;
  /// Whether the interval's longest idle time follows the end of a message. The sender may then
  /// have been waiting for room in its send queue, and not for its congestion control.
  bool idles_between_messages(Time from, Time to) const;
  /// The first time, from `from` on, at which the sender went back to an earlier packet.
  std::optional<Time> first_retransmission(Time from) const;
  /// The length of a frame in mid-message, without its FCS, and its time on the wire.
  std::size_t frame_length() const { return frame_length_; }
  Duration frame_time() const;
  Evidence evidence_at(Time time) const;

  /// The earliest time for which a signal can be scheduled.
  Time soon() const;
  /// Runs until every frame up to `time` has been recorded.
  void watch_until(Time time);
  /// The same, but returns true as soon as `done` holds.
  bool watch_until(Time time, const std::function<bool()>& done);
  /// Waits for `more` further frames, and returns whether they came by `deadline`.
  bool await_frames(std::size_t more, Time deadline);

  /// Delays the ACKs of the packets that arrive from `from` on. The host cannot react faster than
  /// its round trip to the engine, so a short `delay` is raised. Returns the delay that is used.
  Duration delay_acks(Time from, Duration delay);
  void withhold_acks(Time from);
  /// Acknowledges every packet so far, and goes back to acknowledging without delay.
  void resume_prompt_acks();
  /// These send one ACK or sequence NAK as soon as possible, and return its time.
  Time acknowledge(std::int64_t packet);
  Time nak(std::int64_t packet);
  std::int64_t highest_packet() const { return highest_packet_; }

  /// Sends a CNP at `from`, and then one every `gap` until `until`. Calls must be in time order.
  void send_cnps(Time from, Time until, Duration gap);
  void send_cnp(Time at) { send_cnps(at, at, 1us); }
  void stop_cnps() {
    cnps_.clear();
    cnp_timer_.clear();
  }

 private:
  struct PendingAck {
    Time due;
    /// When the first of the ACKs that were merged into this one was due.
    Time first_due;
    std::int64_t packet = 0;
  };
  struct CnpSeries {
    Time next;
    Time until;
    Duration gap;
  };
  /// How the packets that arrive from some time on are acknowledged.
  struct AckPolicy {
    bool by_reflex = false;
    /// Empty while ACKs are withheld.
    std::optional<Duration> delay;
  };

  const Session::Qp& qp() const { return session_->qps().front(); }
  Psn psn_of(std::int64_t packet) const;
  /// How far ahead of a frame's departure the host must hand it to the engine.
  Duration lead() const { return port_.round_trip() * 5 / 4; }
  Duration shortest_host_delay() const;
  void take_over_acks(Time from, std::optional<Duration> delay);
  void on_record(const Record& record);
  void queue_ack(Time due, std::int64_t packet);
  void send_next_ack();
  void send_next_cnp();

  Rig& sender_;
  Port& port_;
  std::unique_ptr<Session> session_;
  std::vector<Arrival> frames_;
  std::vector<Time> retransmissions_;
  std::int64_t highest_packet_ = -1;
  std::size_t frame_length_ = 0;

  std::map<Time, AckPolicy> policies_;
  bool drops_reflex_acks_ = false;
  /// When the latest packet arrived that was, or will be, acknowledged.
  Time last_acknowledged_;
  std::deque<PendingAck> acks_;
  std::deque<CnpSeries> cnps_;
  Frame cnp_;
  Timer ack_timer_;
  Timer cnp_timer_;
  Subscription records_;
};

}  // namespace rocelab::signals
