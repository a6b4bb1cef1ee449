#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "port/connection.hpp"
#include "port/forwarding.hpp"
#include "port/listeners.hpp"
#include "port/rule.hpp"
#include "port/scheduler.hpp"
#include "port/statistics.hpp"
#include "port/store.hpp"
#include "port/train.hpp"

namespace rocelab {

struct TrainId {
  std::uint32_t slot = 0;
  /// Tells the trains that have used one slot apart.
  std::uint32_t serial = 0;
};

struct TrainChange {
  enum class Kind : std::uint8_t { rewind, stop, pace };

  Kind kind = Kind::stop;
  TrainId train;
  Time at;
  std::uint64_t packet = 0;
  Pace pace;
  /// With a new pace, the next frame leaves no later than this.
  Time latest;
};

/// Copies of a raw frame. They make up for lost time, as a paced train does.
struct Repetition {
  std::uint64_t frames = 1;
  Pace pace;
};

struct RawFrames {
  Frame frame;
  Time start;
  std::uint64_t count = 1;
  FineTime gap = 0;
};

struct PortSetup {
  /// Only frames to this address reach a connection.
  Mac mac{};
  Rate rate = gbps(100);
  /// A simulated device's queues have no end. A tester's are those of the RTL, on every engine.
  bool bounded = true;
  /// Ports that differ in this, from 0 to 4,000, give out different QP numbers at first.
  std::uint16_t numbering = 0;
  /// The software engine sends zeros for the pattern, so that its frames can be prebuilt.
  bool blank_payloads = false;
};

/// The one seam to the wire: the host decides, and the engine behind a Port keeps time.
///
/// Commands take effect in the order given, without waiting for them. A command for a time before
/// `earliest` may be carried out late, and a frame's record then says so. A command that breaks
/// this contract throws std::logic_error, and one past a stated limit RunError.
///
/// When several frames are due, the queue's pause frames go first; then ACKs, NAKs, CNPs, frames
/// that a rule put off, raw frames, forwarded frames, READ responses and trains.
///
/// This class checks commands and hands out numbers, so that every engine refuses the same things.
class Port {
 public:
  static constexpr std::size_t most_connections = 4096;
  static constexpr std::size_t most_trains = 1024;
  /// For frames that are sent, and as many again for those that come in.
  static constexpr std::size_t most_rules = 64;
  /// Of each of ACKs, NAKs, CNPs and READs, waiting out their delay.
  static constexpr std::size_t most_answers = 4096;
  /// Waiting for a time past `earliest`: changes to trains, and raw frames in units of 64 bytes.
  static constexpr std::size_t most_waiting = 512;
  /// Frames that rules have put off; how many of those may be forwarded ones; and how long such a
  /// one.
  static constexpr std::size_t most_held = 256;
  static constexpr std::size_t most_held_forwards = 32;
  static constexpr std::size_t longest_held_forward = 8191;

  /// A real MAC adds `mac_delay` to the quickest time from a frame that comes to one that leaves,
  /// and so to the delays that the reflexes start with.
  Port(Scheduler& clock, const PortSetup& setup, Duration mac_delay = {});
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  virtual ~Port() = default;

  Scheduler& clock() const { return clock_; }
  Mac mac() const { return setup_.mac; }
  Rate rate() const { return setup_.rate; }

  /// The longest from a frame's arrival, through its record and a command, to a departure.
  virtual Duration round_trip() const = 0;
  /// How far a record's times may lie from the truth, either way.
  virtual Duration resolution() const = 0;
  /// The first time that can be kept by the last of `commands` more commands, given now. Each 64
  /// bytes of a frame or a payload count as one more.
  virtual Time earliest(std::size_t commands) const = 0;

  /// Reserves a QP number, which names the connection from then on.
  Qpn open();
  void connect(Qpn qp, const Connection& connection);
  /// Stop its trains first. Answers that are already waiting still leave.
  void close(Qpn qp);
  const Connection& connection(Qpn qp) const;

  void arm(const Reflexes& reflexes);
  const Reflexes& reflexes() const { return reflexes_; }
  void add_rule(Rule rule);
  /// Frames that were put off still go on.
  void clear_rules();

  /// A train can be rewound, and so keeps its place in the engine, until it is stopped.
  TrainId start(const Train& train);
  bool has_room_for_train() const;
  /// Frames due from `at` on resume at `packet`, counted from the train's first, keeping the pace.
  /// Changes are made in the order given, so one waits for any earlier one with a later time.
  void rewind(TrainId train, std::uint64_t packet, Time at);
  /// The first frame due from `at` on keeps its time, unless that is more than one new gap away.
  void repace(TrainId train, const Pace& pace, Time at);
  void stop(TrainId train, Time at);

  /// Sends any frame, padded to Ethernet's shortest. Raw frames leave in the order given, so one
  /// waits for all the copies of the one before.
  void send(Frame frame, Time at, const Repetition& repetition = {});

  /// In line: every sound frame that comes in leaves by `egress`, another Port of the same engine,
  /// unless it is MAC control or is for this Port. For a hairpin, `egress` is this Port. Only one
  /// Port may forward to another at a time. Frames that are queued when it stops still leave.
  void forward_to(Port& egress, const Forwarding& forwarding);
  void stop_forwarding();

  void record(const Recording& recording);
  const Recording& recording() const { return recording_; }
  /// The records of each direction come in order.
  [[nodiscard]] Subscription listen(std::function<void(const Record&)> listener) {
    return listeners_.add(std::move(listener));
  }
  /// Both take time on a card, and are then not of one instant.
  virtual Counters counters() = 0;
  virtual Histogram histogram(Latency latency) = 0;

  static constexpr std::size_t index_of(Qpn qp) { return number_of(qp) % most_connections; }
  /// The room in the Store for each packet of a given payload.
  static constexpr std::size_t stored_words(std::uint32_t mtu) {
    return mtu / Store::word_bytes + 2;
  }

 protected:
  struct Running {
    Train train;
    TrainShape shape;
    /// Where the Store has its payload.
    std::optional<std::size_t> stored;
  };

  /// A closed connection is empty.
  virtual void apply_connection(Qpn qp, const std::optional<Connection>& connection) = 0;
  /// Reads `reflexes` and `recording`.
  virtual void apply_settings() = 0;
  /// `index` counts the rules for sent frames, or the others. The Store has an answer at `stored`.
  virtual void apply_rule(std::size_t index, const Rule& rule, std::size_t stored) = 0;
  virtual void apply_no_rules() = 0;
  virtual void apply_train(TrainId id, const Running& running) = 0;
  /// `running` has the new pace.
  virtual void apply_change(const TrainChange& change, const Running& running) = 0;
  virtual void apply_raw(RawFrames raw) = 0;
  /// A null `egress` stops it.
  virtual void apply_forwarding(Port* egress, const Forwarding& forwarding) = 0;

  void deliver(const Record& record) { listeners_.tell(record); }
  const PortSetup& setup() const { return setup_; }
  bool bounded() const { return setup_.bounded; }

  /// The number that a connection's index has, or last had.
  Qpn qp_at(std::size_t index) const { return qps_.at(index).number; }

 private:
  struct Qp {
    Qpn number{};
    bool open = false;
    std::optional<Connection> connection;
  };
  struct Slot {
    std::uint32_t serial = 0;
    std::optional<Running> running;
  };

  Qp& opened(Qpn qp);
  Running& running(TrainId train);
  std::uint32_t take_slot();
  Time change(const TrainChange& change);
  Time wait_in(std::deque<Time>& queue, Time at, std::size_t places, const char* what) const;
  void give_back(std::size_t stored, Time last_use);

  Scheduler& clock_;
  PortSetup setup_;
  Duration mac_delay_;
  Reflexes reflexes_;
  Recording recording_;
  Listeners<const Record&> listeners_;

  std::vector<Qp> qps_;
  std::deque<std::size_t> closed_qps_;
  std::vector<Slot> slots_;
  /// Each with the time from which its last train is stopped.
  std::deque<std::pair<Time, std::uint32_t>> stopped_slots_;
  std::array<std::size_t, 2> rules_{};
  std::deque<Time> waiting_changes_;
  std::deque<Time> waiting_raw_;

  Store store_;
  std::vector<std::size_t> stored_answers_;
  Duration longest_hold_{};
  Port* egress_ = nullptr;
  bool is_egress_ = false;
};

}  // namespace rocelab
