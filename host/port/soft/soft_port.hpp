#pragma once

#include <array>
#include <deque>
#include <vector>

#include "port/port.hpp"
#include "port/soft/link.hpp"
#include "port/soft/response_state.hpp"
#include "port/soft/train_set.hpp"
#include "wire/jitter.hpp"

namespace rocelab {

/// The software engine. It is also the RTL's reference: the same commands give the same frames.
/// `clock` and `link` must outlive it.
class SoftPort final : public Port {
 public:
  /// `jitter` is added to each reflex's delay, as a simulated device needs.
  SoftPort(Scheduler& clock, Link& link, const PortSetup& setup, Jitter jitter = {});
  ~SoftPort() override;

  Duration round_trip() const override { return {}; }
  Duration resolution() const override { return {}; }
  Time earliest(std::size_t /*commands*/) const override { return clock().now(); }
  Counters counters() override { return counters_; }

 private:
  struct Entry {
    /// Outlives the connection, for the answers that are still waiting.
    Route route;
    Qpn peer_qp{};
    std::optional<ResponseState> responder;
    std::optional<TrainId> listening_train;
  };
  struct RawFrame {
    Time at;
    Frame frame;
  };
  /// In the order in which they get the wire.
  enum AnswerQueue : std::uint8_t { acks, naks, cnps, answer_queues };

  void apply_connection(Qpn qp, const std::optional<Connection>& connection) override;
  void apply_settings() override {}
  void apply_rule(std::size_t index, const Rule& rule) override;
  void apply_no_rules() override { rules_.clear(); }
  void apply_train(TrainId id, const Running& running) override;
  void apply_change(const TrainChange& change, const Running& running) override;
  void apply_raw(Frame frame, Time at) override;

  void receive(const Arrival& arrival);
  void answer_request(Record& record, Qpn qp, const Packet& request);
  void steer_train(TrainId train, const Packet& acknowledgement, Time time);
  void queue_answer(AnswerQueue queue, const Departure& answer);
  void apply_rules(Record& record, Qpn qp, const Packet& packet);

  void set_timer();
  void work();
  void transmit_packet(Departure departure);
  void transmit(Record record, Frame frame, Time due);

  Link& link_;
  Jitter jitter_;
  Timer timer_;
  Time wire_free_;
  Counters counters_;
  std::uint64_t departures_ = 0;

  std::vector<Entry> entries_;
  std::vector<RuleCounter> rules_;
  TrainSet trains_;
  std::array<std::deque<Departure>, answer_queues> answers_;
  std::deque<RawFrame> raw_;
  std::deque<TrainChange> host_changes_;
  std::deque<TrainChange> nak_rewinds_;
};

}  // namespace rocelab
