#pragma once

#include <map>

#include "port/soft/forward_queue.hpp"
#include "port/soft/link.hpp"
#include "port/soft/quirks.hpp"
#include "port/soft/read_server.hpp"
#include "port/soft/response_state.hpp"
#include "port/soft/shell.hpp"
#include "port/soft/soft_statistics.hpp"
#include "port/soft/train_set.hpp"
#include "wire/jitter.hpp"

namespace rocelab {

/// The software engine. It is also the RTL's reference: the same commands give the same frames.
/// It has no clock: its Shell says when it is, and that never goes back.
class SoftEngine {
 public:
  /// `shell` and `workspace` must outlive it.
  SoftEngine(Shell& shell, Workspace& workspace, const PortSetup& setup, Jitter jitter = {},
             const Quirks& quirks = {});
  SoftEngine(const SoftEngine&) = delete;
  SoftEngine& operator=(const SoftEngine&) = delete;

  void obey(SoftCommand command);
  void receive(std::span<const Arrival> arrivals);

  /// It may have passed. `end_of_time` if it waits only for input.
  Time next_work() const;
  /// Does what is due, and starts one frame at most.
  void work(Time now);
  /// As `work` would from `now` to `latest`, for as long as only prebuilt frames are due that meet
  /// no rule. If `gapless`, each must follow the one before at once. Returns
  /// the frames, of which there are a few bursts at most.
  std::span<const Impression> print_burst(Time now, Time latest, bool gapless);

  Time wire_free() const { return wire_free_; }
  const SoftStatistics& statistics() const { return statistics_; }

 private:
  /// What a frame in order reads comes first, and so lies in one cache line.
  struct alignas(64) Entry {
    Qpn number{};
    bool open = false;
    /// It outlives the connection, for the answers that are still waiting.
    ResponseState responder{Connection()};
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
    /// Instead of the frame.
    const Stencil* stencil = nullptr;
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

  void carry_out(const command::Connect& connect);
  void carry_out(const command::Settings& settings);
  void carry_out(Rule rule);
  void carry_out(command::NoRules none);
  void carry_out(command::Start start);
  void carry_out(const TrainChange& change);
  void carry_out(RawFrames frames);
  void carry_out(const command::Forward& forward);

  bool has_rules(Path path) const { return (ruled_paths_ >> static_cast<unsigned>(path) & 1) != 0; }
  /// Returns the rule whose sequel is to follow, if there is one.
  const Rule* apply_rules(Record& record);
  void hold(Time until, Held frame);
  void release_held(Time now);
  void publish(Record& record, Octets bytes = {});
  /// Of all that is no frame.
  Time next_change() const;

  // soft_receive.cpp
  bool take_plain(Octets frame);
  void examine(const Arrival& arrival);
  bool is_forwarded(Octets frame) const;
  Entry* entry_of(Qpn qp);
  std::optional<Qpn> connection_of(const Packet& packet);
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

  Shell& shell_;
  Workspace& workspace_;
  PortSetup setup_;
  Reflexes reflexes_;
  Recording recording_;
  Jitter jitter_;
  Quirks quirks_;
  Time wire_free_;
  SoftStatistics statistics_{workspace_.queues()};
  std::array<std::uint64_t, 2> next_number_{};

  std::vector<Entry> entries_;
  std::vector<RuleCounter> rules_;
  unsigned ruled_paths_ = 0;
  std::array<Impression, 256> burst_{};
  TrainSet trains_;
  Pauses pauses_;
  ReadServer reads_{workspace_.queues()};
  std::array<Fifo<Departure>, 3> answers_{Fifo<Departure>(workspace_.queues()),
                                          Fifo<Departure>(workspace_.queues()),
                                          Fifo<Departure>(workspace_.queues())};
  std::map<IpAddress, Time> next_cnp_;
  Fifo<RawFrames> raw_{workspace_.queues()};
  /// How far the first raw frame's copies have got.
  FineTime raw_elapsed_ = 0;
  Fifo<TrainChange> host_changes_{workspace_.queues()};
  Fifo<TrainChange> nak_rewinds_{workspace_.queues()};
  Fifo<Opening> openings_{workspace_.queues()};
  std::pmr::multimap<Time, Held> held_{workspace_.queues()};
  std::size_t held_parcels_ = 0;
  Fifo<Outgoing> released_{workspace_.queues()};

  /// As the Port that frames come in by, and as the one that they leave by.
  Forwarding forwarding_;
  SoftEngine* egress_ = nullptr;
  bool forwards_ = false;
  Fifo<Parcel> intake_{workspace_.queues()};
  /// While it pauses its peer: when to say so again.
  std::optional<Time> pause_refresh_;
  SoftEngine* ingress_ = nullptr;
  ForwardQueue queue_;
};

}  // namespace rocelab
