#pragma once

#include <map>

#include "engine/soft/backend.hpp"
#include "engine/soft/forward_queue.hpp"
#include "engine/soft/link.hpp"
#include "engine/soft/port_hooks.hpp"
#include "engine/soft/read_server.hpp"
#include "engine/soft/response_state.hpp"
#include "engine/soft/soft_statistics.hpp"
#include "engine/soft/train_set.hpp"
#include "wire/jitter.hpp"

namespace rocelab {

/// The software engine. It is also the reference model of the RTL: the same commands give the same
/// frames. It has no clock of its own; the caller supplies the time, which must never go backwards.
class SoftEngine : private boost::noncopyable {
 public:
  /// `backend` and `workspace` must outlive the engine.
  SoftEngine(EngineBackend& backend, Workspace& workspace, const PortSetup& setup,
             Jitter jitter = {}, PortHooks hooks = {});

  void execute(SoftCommand command);
  void receive(std::span<const Arrival> arrivals);

  /// When `work` must next be called. That may be in the past, or `end_of_time` if the engine is
  /// idle.
  Time next_work() const;
  /// Does everything that is due, but starts at most one frame.
  void work(Time now);
  /// The fast path: sends the prebuilt frames that `work` would send from `now` to `latest`, and
  /// returns them. It stops before any other work, and sends nothing while there are rules for sent
  /// frames. If `gapless`, it also stops at the first idle gap.
  std::span<const PrebuiltFrame> send_burst(Time now, Time latest, bool gapless);

  /// When the last frame sent, and its interframe gap, will have left the wire.
  Time wire_free() const { return wire_free_; }
  const SoftStatistics& statistics() const { return statistics_; }

 private:
  /// One QP. The fields that an in-order frame needs come first, so that they share a cache line.
  struct alignas(64) QpEntry {
    Qpn number{};
    bool open = false;
    /// Kept after the connection closes, because queued responses still need its route.
    ResponseState responder{Connection()};
    /// The train that this QP's ACKs, NAKs and responses act on; see Train::listens.
    std::optional<TrainId> listening_train;
  };
  /// A pending advance of a train's window.
  struct WindowUpdate {
    Time at;
    TrainId train;
    Psn first_unacked;
  };
  /// A frame that is ready for the wire, and its partly filled record.
  struct Outgoing {
    Record record;
    Frame frame;
    /// The scheduled time. Empty for a frame that is simply sent as soon as possible.
    std::optional<Time> due;
    /// If set, the frame is prebuilt, and `frame` is unused.
    const FrameTemplate* frame_template = nullptr;
  };
  /// A frame that a rule has delayed: one to send, one to receive again, or one to forward.
  using Held = std::variant<Outgoing, Record, ForwardedFrame>;

  /// The sources of frames to send, highest priority first. `source_count` is their count.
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
    source_count
  };

  void handle(const command::Connect& connect);
  void handle(const command::Settings& settings);
  void handle(Rule rule);
  void handle(command::NoRules none);
  void handle(command::Start start);
  void handle(const TrainChange& change);
  void handle(RawFrames frames);
  void handle(const command::Forward& forward);

  bool has_rules(Path path) const {
    return (paths_with_rules_ >> static_cast<unsigned>(path) & 1) != 0;
  }
  /// Marks the record with the rules' actions. Returns the first rule that also delays, duplicates
  /// or answers the frame (its follow-up), or null.
  const Rule* apply_rules(Record& record);
  /// Keeps a frame in `held_` until its delay is over. If there is no room, it counts as lost.
  void hold(Time until, Held frame);
  void release_held(Time now);
  /// Numbers the record and passes it to the host, if the Recording selects it.
  void publish(Record& record, Octets bytes = {});
  /// When the next event that does not itself send a frame is due.
  Time next_change() const;

  // soft_receive.cpp
  bool receive_fast(Octets frame);
  void receive_slow(const Arrival& arrival);
  bool is_forwarded(Octets frame) const;
  QpEntry* entry_of(Qpn qp);
  std::optional<Qpn> connection_of(const Packet& packet);
  void forward(Record& record, Octets frame);
  void pass_to_egress(ForwardedFrame transit);
  void schedule_follow_up(const Rule& rule, const Record& record);
  void process_packet(Record& record);
  void answer_request(Record& record, Qpn qp, const Packet& request);
  /// The next time at which a CNP limit shared by several QPs allows a CNP. Null if the limit is
  /// per QP.
  Time* shared_cnp_limit(const Connection& config);
  /// Advances or rewinds a train for an ACK, NAK or response that arrived at `time`.
  void apply_feedback(TrainId train, const Packet& answer, Time time);
  /// Whether a queue of reflexes can take one more. If not, this counts a lost reflex.
  bool has_room(std::size_t waiting, std::size_t capacity);

  // soft_send.cpp
  Time due_of(Source source) const;
  Outgoing take(Source source, Time now);
  Outgoing take_pause(Time now);
  Outgoing take_raw();
  Outgoing take_forwarded(Time now);
  Departure cnp_for(Qpn qp, Qpn peer_qp, Time at) const;
  Outgoing build(Departure departure, Time now);
  void transmit(Outgoing outgoing, Time now);

  EngineBackend& backend_;
  Workspace& workspace_;
  PortSetup setup_;
  Reflexes reflexes_;
  Recording recording_;
  Jitter jitter_;
  PortHooks hooks_;
  Time wire_free_;
  SoftStatistics statistics_{workspace_.queues()};
  /// The next Record::number of each Direction.
  std::array<std::uint64_t, 2> next_record_number_{};

  /// Indexed by Port::index_of.
  std::vector<QpEntry> entries_;
  std::vector<RuleCounter> rules_;
  /// A bit for each Path.
  unsigned paths_with_rules_ = 0;
  /// The buffer for the frames that `send_burst` returns.
  std::array<PrebuiltFrame, 256> burst_{};
  TrainSet trains_;
  Pauses pauses_;
  ReadServer reads_{workspace_.queues()};
  /// The pending ACKs, NAKs and CNPs. The index is `source - acks`, so those three Sources must
  /// stay adjacent.
  std::array<Fifo<Departure>, 3> answers_{Fifo<Departure>(workspace_.queues()),
                                          Fifo<Departure>(workspace_.queues()),
                                          Fifo<Departure>(workspace_.queues())};
  /// When the next CNP is allowed, for each key from PortHooks::cnp_interval_key.
  std::map<IpAddress, Time> next_cnp_;
  Fifo<RawFrames> raw_{workspace_.queues()};
  /// The time from the first copy of the frame at the head of `raw_` to its next copy.
  FineTime raw_elapsed_ = 0;
  Fifo<TrainChange> host_changes_{workspace_.queues()};
  Fifo<TrainChange> nak_rewinds_{workspace_.queues()};
  Fifo<WindowUpdate> window_updates_{workspace_.queues()};
  /// The frames that rules are delaying, by release time.
  std::pmr::multimap<Time, Held> held_{workspace_.queues()};
  /// The number of forwarded frames in `held_`.
  std::size_t held_forwards_ = 0;
  /// Frames whose delay is over, and that now wait for the wire.
  Fifo<Outgoing> released_{workspace_.queues()};

  /// The state of the forwarding of frames that this Port receives.
  Forwarding forwarding_;
  SoftEngine* egress_ = nullptr;
  bool is_forwarding_ = false;
  /// Frames that are waiting out the forwarding latency, before they join the egress queue.
  Fifo<ForwardedFrame> intake_{workspace_.queues()};
  /// While the peer is paused: when to send the next pause frame.
  std::optional<Time> pause_refresh_;
  /// The engine that forwards frames to this Port.
  SoftEngine* ingress_ = nullptr;
  /// The queue in which the frames from `ingress_` wait.
  ForwardQueue queue_;
};

}  // namespace rocelab
