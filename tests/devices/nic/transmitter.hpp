#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "context.hpp"
#include "flow_control.hpp"
#include "pacer.hpp"
#include "queue_pair.hpp"
#include "send_errata.hpp"
#include "stream_port.hpp"

namespace independent_nic {

/// Chooses each frame to send: pause frames first, then ACKs, NAKs and CNPs, and then the data of
/// the QPs in turn. It chooses only when the wire is about to be free, so nothing queues in the
/// MAC.
class Transmitter {
 public:
  Transmitter(Context& context, StreamPort& port, FlowControl& flow_control)
      : context_(&context), port_(&port), flow_control_(&flow_control), errata_(context) {}

  void set_source_mac(std::uint64_t mac) { source_mac_ = mac; }
  /// Puts a QP that may have data into the rotation. It drops out by itself when it has none.
  void schedule(QueuePair& pair);
  void forget(const QueuePair& pair);
  void send_control(const QueuePair& pair, const Packet& packet);
  /// Tells it of a change in the number of QPs that have messages left in a traffic class.
  void count_working_qps(std::size_t priority, std::int64_t change);

  /// Starts a frame if it can, and returns when to call it again. It must also be called when the
  /// port has sent a frame, and when anything was added.
  Time run(std::uint8_t pause_requests);

 private:
  struct Control {
    const QueuePair* pair;
    Packet packet;
  };

  /// Each returns the length of the frame that it built. If that is 0, it has lowered `retry_at_`
  /// to the time at which it may have one.
  std::size_t build_pause_frame(std::uint8_t pause_requests);
  std::size_t build_control_frame();
  std::size_t build_data_frame();
  std::size_t build_data_frame(QueuePair& pair, Packet packet);
  std::size_t build_request_frame(QueuePair& pair, const Packet& packet);
  bool is_due(Time time);

  Context* context_;
  StreamPort* port_;
  FlowControl* flow_control_;
  SendErrata errata_;
  std::uint64_t source_mac_ = 0;
  std::array<std::deque<Control>, priorities> control_;
  std::size_t control_count_ = 0;
  std::vector<QueuePair*> rotation_;
  std::size_t turn_ = 0;
  /// A NIC that is not work conserving holds each busy class to an equal share of the link.
  std::array<std::int64_t, priorities> working_qps_{};
  std::array<Pacer, priorities> class_pacers_;
  Time wire_free_at_ = 0;
  Time retry_at_ = never;
  /// A frame that is built, and waits out a stall.
  std::size_t stalled_length_ = 0;
  Time stalled_until_ = 0;
};

}  // namespace independent_nic
