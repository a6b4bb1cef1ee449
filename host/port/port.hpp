#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "port/connection.hpp"
#include "port/listeners.hpp"
#include "port/record.hpp"
#include "port/rule.hpp"
#include "port/scheduler.hpp"
#include "port/train.hpp"

namespace rocelab {

struct TrainId {
  std::uint32_t slot = 0;
  /// Tells the trains that have used one slot apart.
  std::uint32_t serial = 0;
};

/// A rewind, or without a packet, a stop.
struct TrainChange {
  TrainId train;
  Time at;
  std::optional<std::uint64_t> resume_at_packet;
};

struct PortSetup {
  /// Only frames to this address reach a connection.
  Mac mac{};
  Rate rate = gbps(100);
  /// A simulated device's queues have no end. A tester's are those of the RTL, on every engine.
  bool bounded = true;
};

/// The one seam to the wire: the host decides, and the engine behind a Port keeps time.
///
/// Commands take effect in the order given, without waiting for them. A command for a time before
/// `earliest` may be carried out late, and a frame's record then says so. A command that breaks
/// this contract throws std::logic_error, and one past a stated limit RunError.
///
/// This class checks commands and hands out numbers, so that every engine refuses the same things.
class Port {
 public:
  static constexpr std::size_t most_connections = 4096;
  static constexpr std::size_t most_trains = 1024;
  /// In each direction.
  static constexpr std::size_t most_rules = 64;
  /// Of each of ACKs, NAKs and CNPs, waiting out their delay.
  static constexpr std::size_t most_answers = 4096;
  /// Waiting for their time: changes to trains, and raw frames in units of 64 bytes.
  static constexpr std::size_t most_waiting = 512;

  Port(Scheduler& clock, const PortSetup& setup);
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
  /// The first time that can be kept by the last of `commands` more commands, given now.
  virtual Time earliest(std::size_t commands) const = 0;

  /// Reserves a QP number, which names the connection from then on.
  Qpn open();
  void connect(Qpn qp, const Connection& connection);
  /// Stop its trains first. Answers that are already waiting still leave.
  void close(Qpn qp);
  const Connection& connection(Qpn qp) const;

  void arm(const Reflexes& reflexes);
  const Reflexes& reflexes() const { return reflexes_; }
  void add_rule(const Rule& rule);
  void clear_rules();

  /// A train can be rewound, and so keeps its place in the engine, until it is stopped.
  TrainId start(const Train& train);
  /// Frames due from `at` on resume at `packet`, counted from the train's first, keeping the pace.
  /// Changes are made in the order given, so one waits for any earlier one with a later time.
  void rewind(TrainId train, std::uint64_t packet, Time at);
  void stop(TrainId train, Time at);

  /// Sends any frame, padded to Ethernet's shortest. Raw frames leave in the order given. When
  /// several frames are due, ACKs go first, then NAKs, CNPs, raw frames and trains.
  void send(Frame frame, Time at);

  /// Whether records hold the bytes of every received frame.
  void keep_whole_frames(bool keep);
  /// The records of each direction come in order.
  [[nodiscard]] Subscription listen(std::function<void(const Record&)> listener) {
    return listeners_.add(std::move(listener));
  }
  virtual Counters counters() = 0;

  static constexpr std::size_t index_of(Qpn qp) { return number_of(qp) % most_connections; }

 protected:
  struct Running {
    Train train;
    TrainShape shape;
  };

  /// A closed connection is empty.
  virtual void apply_connection(Qpn qp, const std::optional<Connection>& connection) = 0;
  /// Reads `reflexes` and `keeps_whole_frames`.
  virtual void apply_settings() = 0;
  /// `index` counts the rules of one direction.
  virtual void apply_rule(std::size_t index, const Rule& rule) = 0;
  virtual void apply_no_rules() = 0;
  virtual void apply_train(TrainId id, const Running& running) = 0;
  virtual void apply_change(const TrainChange& change, const Running& running) = 0;
  virtual void apply_raw(Frame frame, Time at) = 0;

  void deliver(const Record& record) { listeners_.tell(record); }
  bool bounded() const { return setup_.bounded; }

  bool keeps_whole_frames() const { return keeps_whole_frames_; }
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
  std::uint32_t take_slot();
  Time change(const TrainChange& change);
  Time wait_in(std::deque<Time>& queue, Time at, std::size_t places, const char* what) const;

  Scheduler& clock_;
  PortSetup setup_;
  Reflexes reflexes_;
  bool keeps_whole_frames_ = false;
  Listeners<const Record&> listeners_;

  std::vector<Qp> qps_;
  std::deque<std::size_t> closed_qps_;
  std::vector<Slot> slots_;
  /// Each with the time from which its last train is stopped.
  std::deque<std::pair<Time, std::uint32_t>> stopped_slots_;
  std::array<std::size_t, 2> rules_{};
  std::deque<Time> waiting_changes_;
  std::deque<Time> waiting_raw_;
};

}  // namespace rocelab
