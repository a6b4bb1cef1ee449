#pragma once

#include <array>
#include <deque>
#include <map>
#include <variant>
#include <vector>

#include "port/port.hpp"
#include "port/soft/forward_queue.hpp"
#include "port/soft/link.hpp"
#include "port/soft/quirks.hpp"
#include "port/soft/read_server.hpp"
#include "port/soft/response_state.hpp"
#include "port/soft/soft_statistics.hpp"
#include "port/soft/train_set.hpp"
#include "wire/jitter.hpp"

namespace rocelab {

/// The software engine. It is also the RTL's reference: the same commands give the same frames.
/// `clock` and `link` must outlive it, and time must not pass once a Port that it forwards to or
/// from has gone.
class SoftPort final : public Port {
 public:
  /// `jitter` is added to each reflex's delay and to the forwarding latency, as a simulated device
  /// needs.
  SoftPort(Scheduler& clock, Link& link, const PortSetup& setup, Jitter jitter = {},
           const Quirks& quirks = {});
  ~SoftPort() override;

  Duration round_trip() const override { return {}; }
  Duration resolution() const override { return {}; }
  Time earliest(std::size_t /*commands*/) const override { return clock().now(); }
  Counters counters() override { return statistics_.counters; }
  Histogram histogram(Latency latency) override { return statistics_.histogram(latency); }

 private:
  struct Entry {
    /// Outlives the connection, for the answers that are still waiting.
    Route route;
    std::optional<ResponseState> responder;
    std::optional<TrainId> listening_train;
  };
  struct Opening {
    Time at;
    TrainId train;
    Psn next;
  };
  /// A frame that is ready for the wire, and what is known of its record.
  struct Outgoing {
    Record record;
    Frame frame;
    /// Empty if it has no time of its own.
    std::optional<Time> due;
  };
  /// What a rule has put off: a frame to send, one to receive again, or one to forward.
  using Held = std::variant<Outgoing, Record, Parcel>;

  /// In the order in which they get the wire.
  enum Source : std::uint8_t {
    pause,
    acks,
    naks,
    cnps,
    held,
    raw,
    forwarded,
    reads,
    trains,
    sources
  };

  void apply_connection(Qpn qp, const std::optional<Connection>& connection) override;
  void apply_settings() override {}
  void apply_rule(std::size_t index, const Rule& rule, std::size_t stored) override;
  void apply_no_rules() override { rules_.clear(); }
  void apply_train(TrainId id, const Running& running) override;
  void apply_change(const TrainChange& change, const Running& running) override;
  void apply_raw(RawFrames frames) override;
  void apply_forwarding(Port* egress, const Forwarding& forwarding) override;

  /// Returns the rule whose sequel is to follow, if there is one.
  const Rule* apply_rules(Record& record);
  void hold(Time until, Held frame);
  void release_held(Time now);
  void publish(Record& record);
  void set_timer();
  void work();

  // soft_receive.cpp
  void receive(const Arrival& arrival);
  bool is_forwarded(Octets frame) const;
  std::optional<Qpn> connection_of(const Packet& packet) const;
  void forward(Record& record, Octets frame);
  void pass_on(Parcel parcel);
  void follow_up(const Rule& rule, const Record& record);
  void hear(Record& record);
  void answer_request(Record& record, Qpn qp, const Packet& request);
  /// When a limit that the QP shares with others next allows a CNP. Null if it shares none.
  Time* shared_cnp_limit(const Connection& terms);
  void steer_train(TrainId train, const Packet& answer, Time time);
  bool has_room(std::size_t waiting, std::size_t most);

  // soft_send.cpp
  Time due_of(Source source) const;
  Outgoing take(Source source, Time now);
  Outgoing take_pause(Time now);
  Outgoing take_raw();
  Outgoing take_forwarded(Time now);
  Departure cnp_for(Qpn qp, Qpn peer_qp, Time at) const;
  Outgoing build(Departure departure, Time now);
  void transmit(Outgoing outgoing, Time now);

  Link& link_;
  Jitter jitter_;
  Quirks quirks_;
  Timer timer_;
  Time wire_free_;
  SoftStatistics statistics_;
  std::array<std::uint64_t, 2> next_number_{};

  std::vector<Entry> entries_;
  std::vector<RuleCounter> rules_;
  TrainSet trains_;
  Pauses pauses_;
  ReadServer reads_;
  std::array<std::deque<Departure>, 3> answers_;
  std::map<IpAddress, Time> next_cnp_;
  std::deque<RawFrames> raw_;
  /// How far the first raw frame's copies have got.
  FineTime raw_elapsed_ = 0;
  std::deque<TrainChange> host_changes_;
  std::deque<TrainChange> nak_rewinds_;
  std::deque<Opening> openings_;
  std::multimap<Time, Held> held_;
  std::size_t held_parcels_ = 0;
  std::deque<Outgoing> released_;

  /// As the Port that frames come in by, and as the one that they leave by.
  Forwarding forwarding_;
  SoftPort* egress_ = nullptr;
  bool forwards_ = false;
  std::deque<Parcel> intake_;
  /// While it pauses its peer: when to say so again.
  std::optional<Time> pause_refresh_;
  SoftPort* ingress_ = nullptr;
  ForwardQueue queue_;
};

}  // namespace rocelab
