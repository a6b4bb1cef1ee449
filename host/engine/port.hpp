#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "engine/connection.hpp"
#include "engine/forwarding.hpp"
#include "engine/listeners.hpp"
#include "engine/rule.hpp"
#include "engine/scheduler.hpp"
#include "engine/statistics.hpp"
#include "engine/store.hpp"
#include "engine/train.hpp"

namespace rocelab {

/// Identifies a running train.
struct TrainId {
  std::uint32_t slot = 0;
  /// Distinguishes the successive trains that use one slot.
  std::uint32_t serial = 0;
};

/// A command that rewinds, stops or changes the pace of a running train.
struct TrainChange {
  enum class Kind : std::uint8_t { rewind, stop, pace };

  Kind kind = Kind::stop;
  TrainId train;
  Time at;
  /// For a rewind: the packet at which to resume, counted from the train's first.
  std::uint64_t packet = 0;
  Pace pace;
  /// For a change of pace: the latest time at which the next frame may leave.
  Time latest;
};

/// How often, and how fast, to repeat a raw frame. Delayed copies catch up, as a paced train does.
struct Repetition {
  std::uint64_t frames = 1;
  Pace pace;
};

/// A command to send `count` copies of a frame that the host has built.
struct RawFrames {
  Frame frame;
  Time start;
  std::uint64_t count = 1;
  /// The time from one copy's first bit to the next one's.
  FineTime gap = 0;
};

struct PortSetup {
  /// Only frames to this address reach a connection.
  Mac mac{};
  Rate rate = gbps(100);
  /// Whether the RTL's limits on queue and table sizes apply. They do to a tester on any engine,
  /// but not to a simulated device.
  bool bounded = true;
  /// A value from 0 to 4,000. Ports with different values start from different QP numbers.
  std::uint16_t numbering = 0;
  /// Lets the software engine send zeros instead of the test pattern, so that it can prebuild
  /// frames.
  bool blank_payloads = false;
};

/// One Ethernet port of the tester, and the only interface to the wire. The host decides what to
/// send, and the engine behind the Port (RTL or software) does the precise timing.
///
/// Commands are asynchronous, and take effect in the order given. A command for a time before
/// `earliest` may be carried out late, and the frame's record then says so. A command that breaks
/// this contract throws std::logic_error, and one that exceeds a limit throws RunError.
///
/// When several frames are due, they leave in this order: the forwarding queue's pause frames,
/// ACKs, NAKs, CNPs, frames that a rule delayed, raw frames, forwarded frames, READ responses,
/// trains.
///
/// This base class validates commands and allocates QP numbers and train slots, so that every
/// engine accepts and rejects the same commands.
class Port : private boost::noncopyable {
 public:
  static constexpr std::size_t max_connections = 4096;
  static constexpr std::size_t max_trains = 1024;
  /// The limit on rules in each direction.
  static constexpr std::size_t max_rules = 64;
  /// The limit on pending responses, for each of ACKs, NAKs, CNPs and READs.
  static constexpr std::size_t max_answers = 4096;
  /// The limit on commands queued for a time after `earliest`. It applies separately to train
  /// changes and to raw frames. A raw frame counts as one command for each 64 bytes.
  static constexpr std::size_t max_waiting = 512;
  /// The most frames that rules may be delaying at once.
  static constexpr std::size_t max_held = 256;
  /// The most forwarded frames among those delayed.
  static constexpr std::size_t max_held_forwards = 32;
  /// The longest forwarded frame that a rule may delay.
  static constexpr std::size_t max_held_forward_bytes = 8191;

  /// `mac_delay` is the latency that a real MAC adds between receiving and sending. It raises the
  /// minimum, and the default, of each reflex delay.
  Port(Scheduler& clock, const PortSetup& setup, Duration mac_delay = {});
  virtual ~Port() = default;

  Scheduler& clock() const { return clock_; }
  Mac mac() const { return setup_.mac; }
  Rate rate() const { return setup_.rate; }

  /// The longest time that the host needs to react: from a frame's arrival, through its record and
  /// a command, to a departure.
  virtual Duration round_trip() const = 0;
  /// The largest error of a record's timestamps, in either direction.
  virtual Duration resolution() const = 0;
  /// The earliest time for which a command can be scheduled and still be on time, if it is the last
  /// of `commands` that are given now. Each 64 bytes of a frame or a payload count as one more
  /// command.
  virtual Time earliest(std::size_t commands) const = 0;

  /// Reserves a QP number, which names the connection from then on.
  Qpn open();
  void connect(Qpn qp, const Connection& connection);
  /// Closes a QP, whose trains must have been stopped. Responses that are already queued are still
  /// sent.
  void close(Qpn qp);
  bool is_open(Qpn qp) const;
  const Connection& connection(Qpn qp) const;

  /// Sets the timing of the reflexes.
  void arm(const Reflexes& reflexes);
  const Reflexes& reflexes() const { return reflexes_; }
  void add_rule(Rule rule);
  /// Frames that a rule has already delayed are still delivered.
  void clear_rules();

  /// A train occupies its slot until `stop`, even after its last frame, because it can be rewound.
  TrainId start(const Train& train);
  bool has_room_for_train() const;
  /// From time `at`, the train resumes at `packet`, counted from its first, and keeps its pace.
  /// Changes apply in the order given, so a change for a later time blocks those given after it.
  void rewind(TrainId train, std::uint64_t packet, Time at);
  /// Changes the pace from time `at`. The next frame keeps its time, or leaves one new gap after
  /// `at` if that is sooner.
  void repace(TrainId train, const Pace& pace, Time at);
  void stop(TrainId train, Time at);

  /// Sends any frame, padded to Ethernet's minimum. Raw frames leave in the order given, so each
  /// waits for all the copies of the previous one.
  void send(Frame frame, Time at, const Repetition& repetition = {});

  /// Forwards received frames through `egress`, another Port of the same engine. Damaged frames,
  /// MAC control frames and frames addressed to this Port are not forwarded. For a hairpin,
  /// `egress` is this Port. Only one Port at a time may forward to a given `egress`. Frames that
  /// are queued when forwarding stops are still sent.
  void forward_to(Port& egress, const Forwarding& forwarding);
  void stop_forwarding();

  /// Selects the frames that get a record from now on.
  void record(const Recording& recording);
  const Recording& recording() const { return recording_; }
  /// Subscribes to records. They arrive in order within each direction.
  [[nodiscard]] Subscription listen(std::function<void(const Record&)> listener) {
    return listeners_.add(std::move(listener));
  }
  /// On a card, `counters` and `histogram` take many register reads, so the result is not an atomic
  /// snapshot.
  virtual Counters counters() = 0;
  virtual Histogram histogram(Latency latency) = 0;

  /// A QP's index in the engine's table of connections.
  static constexpr std::size_t index_of(Qpn qp) { return number_of(qp) % max_connections; }
  /// The words of the Store that each packet of a host-supplied payload occupies. The two extra
  /// words leave room for the headers, since the payload is stored at its offset in the frame.
  static constexpr std::size_t stored_words(std::uint32_t mtu) {
    return mtu / Store::word_bytes + 2;
  }

 protected:
  /// A train that has been started and not yet stopped.
  struct Running {
    Train train;
    TrainShape shape;
    /// The Store address of the train's payload, if the host supplied one.
    std::optional<std::size_t> store_address;
  };

  /// An engine implements the `apply_` functions, which receive validated commands.
  ///
  /// An empty `connection` closes the QP.
  virtual void apply_connection(Qpn qp, const std::optional<Connection>& connection) = 0;
  /// Applies the current values of `reflexes()` and `recording()`.
  virtual void apply_settings() = 0;
  /// `index` counts the rules of one direction; forwarded frames count as received. `store_address`
  /// is the Store address of the rule's answer frame.
  virtual void apply_rule(std::size_t index, const Rule& rule, std::size_t store_address) = 0;
  virtual void apply_no_rules() = 0;
  virtual void apply_train(TrainId id, const Running& running) = 0;
  /// `running` already has the new pace.
  virtual void apply_change(const TrainChange& change, const Running& running) = 0;
  virtual void apply_raw(RawFrames raw) = 0;
  /// A null `egress` stops forwarding.
  virtual void apply_forwarding(Port* egress, const Forwarding& forwarding) = 0;

  /// Passes a record to the listeners.
  void deliver(const Record& record) { listeners_.notify(record); }
  const PortSetup& setup() const { return setup_; }
  bool bounded() const { return setup_.bounded; }

  /// The QP number that a connection index has, or last had.
  Qpn qp_at(std::size_t index) const { return qps_.at(index).number; }

 private:
  struct Qp {
    Qpn number{};
    bool open = false;
    std::optional<Connection> connection;
  };
  /// The place of one train in the engine. `serial` is the TrainId::serial of its latest train.
  struct Slot {
    std::uint32_t serial = 0;
    std::optional<Running> running;
  };

  /// Returns the entry of a QP, and throws std::logic_error unless it is open.
  Qp& open_entry(Qpn qp);
  Running& running(TrainId train);
  std::uint32_t take_slot();
  /// Queues a change for the engine, and returns when it will take effect.
  Time change(const TrainChange& change);
  /// Reserves `entries` entries in a command queue, and returns when the command will take effect.
  Time reserve_in(std::deque<Time>& queue, Time at, std::size_t entries, const char* what) const;
  /// Frees a Store allocation once no frame that uses it can still be in the engine.
  void free_stored(std::size_t address, Time last_use);

  Scheduler& clock_;
  PortSetup setup_;
  Duration mac_delay_;
  Reflexes reflexes_;
  Recording recording_;
  Listeners<const Record&> listeners_;

  std::vector<Qp> qps_;
  /// The indices in `qps_` that can be reused, oldest first.
  std::deque<std::size_t> closed_qps_;
  std::vector<Slot> slots_;
  /// Free slots, each with the time at which its last train stops.
  std::deque<std::pair<Time, std::uint32_t>> stopped_slots_;
  /// The number of rules for sent frames, and for received or forwarded ones.
  std::array<std::size_t, 2> rule_counts_{};
  /// When each entry of the engine's two timed command queues will take effect.
  std::deque<Time> waiting_changes_;
  std::deque<Time> waiting_raw_;

  Store store_;
  /// The Store addresses of the current rules' answer frames.
  std::vector<std::size_t> stored_answers_;
  Duration longest_rule_delay_{};
  /// The Port that this one forwards to.
  Port* egress_ = nullptr;
  /// Whether any Port forwards to this one.
  bool is_egress_ = false;
};

}  // namespace rocelab
