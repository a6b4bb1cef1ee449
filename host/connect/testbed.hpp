#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "connect/host.hpp"
#include "connect/host_facts.hpp"
#include "port/loop.hpp"
#include "port/port.hpp"

namespace rocelab {

/// How much later than their records frames really left, and how much earlier they really came.
/// Both are zero unless the engine runs on a processor in real time, or a switch is on the way.
struct Lag {
  Duration sending{};
  Duration receiving{};
  /// The most that a switch on the way adds to every round trip alike.
  Duration path{};
};

/// The tester's role in a run. With `none`, the bench's devices are left to themselves.
enum class Play : std::uint8_t { sender, network_switch, receiver, none };

/// As in a scenario.
Words play_names();

/// What a bench says of the network that the tester is on.
struct Network {
  bool live = false;
  Rate rate = gbps(100);
  /// Those of its real hosts.
  std::optional<IpVersion> ip;
  std::optional<std::uint16_t> vlan;
  /// What the tester must keep to.
  std::optional<std::uint8_t> dscp;
  std::optional<Rate> max_rate;
  /// Whether it may send pause frames and RNR NAKs.
  bool may_stall = true;
  /// How many senders it can stand for.
  std::size_t addresses = Port::most_trains;
  /// The tester is one port of a switch that carries other traffic, and a device's link may be
  /// faster than its own.
  bool in_place = false;

  /// `wanted`, unless the tester is kept in one DSCP.
  std::uint8_t traffic_class(std::uint8_t wanted = default_traffic_class) const {
    return dscp ? ecn_capable_class(*dscp) : wanted;
  }
};

/// The counters of simulated switches.
struct FabricCounts {
  std::uint64_t dropped = 0;
  std::uint64_t marked = 0;
  std::uint64_t pauses = 0;
  /// Of any one queue.
  Bytes deepest;
  /// Those of the dropped frames that found no room in a lossless class. A PFC watchdog drops on
  /// purpose, so its frames are not among them.
  std::uint64_t lossless_dropped = 0;

  FabricCounts& operator+=(const FabricCounts& other);
};

/// Two Ports that frames pass between, or one that is both.
struct Line {
  /// Towards the senders, and towards the receiver.
  Port* upstream = nullptr;
  Port* downstream = nullptr;
};

/// The tester, cabled up for one experiment.
class Rig {
 public:
  virtual ~Rig() = default;

  virtual Loop& loop() = 0;
  /// Port 1 exists where a switch alone is cabled, and neither where the tester plays no role.
  virtual Port& port(std::size_t index) = 0;
  /// Its first port has the first of the tester's addresses.
  virtual IpAddress address(std::size_t index, IpVersion version) const = 0;
  /// Where a switch alone is cabled: the MAC that takes a port's frames to the other port. Throws
  /// RunError if its gateway does not answer.
  virtual Mac next_hop(std::size_t index) { return port(1 - index).mac(); }
  /// The sender or receiver in one of the Cabling's seats.
  virtual Host& host(std::size_t seat) = 0;
  /// Where the frames of a receiver's seat pass through: the tester as switch, or Ports that add
  /// nothing to its cable.
  virtual Line line(std::size_t seat) = 0;
  virtual std::optional<FabricCounts> fabric() const = 0;
  virtual const Network& network() const = 0;
  /// That of its Ports, if it has any.
  virtual Duration round_trip() = 0;
  /// Of one cable, one way.
  virtual Duration cable_delay() const = 0;

  /// Whether the devices are real ones, which start their work in their own time.
  bool live() const { return network().live; }
  /// The largest lag since `forget_lag`, and that of the path.
  Lag lag() const;
  virtual void forget_lag() = 0;
  /// The most that a polling core has been late in this experiment, out and in together.
  virtual std::optional<Duration> most_lateness() { return {}; }
  /// Takes what has been measured of the way to the device.
  void set_path(const Lag& path) { path_ = path; }

  /// Says that the experiment is over. Later frames only end the hosts' tools, so no tap shows
  /// them.
  void end_experiment() { experiment_end_ = loop().now(); }
  Time experiment_end() const { return experiment_end_; }

  /// Why what was recorded so far cannot be trusted, if it cannot.
  virtual std::optional<std::string> invalidity() = 0;

  /// Whether frames pass through an operating system.
  virtual bool through_os() const = 0;
  /// Whether its ports send pause frames on time, and are shown those that come.
  virtual bool hears_pauses() const = 0;
  Tolerance tolerance(Trait trait) const { return tolerance_of(trait, through_os()); }
  /// Of a delay from one frame to another.
  Tolerance tolerance() const { return tolerance(Trait::receiver_ack_delay); }

  /// Runs until `done` holds. Gives up once the device has had `span` to act, besides the time
  /// that cables, the engine and an operating system may take.
  bool await(const std::function<bool()>& done, Duration span);

 private:
  virtual Lag own_lag() const = 0;

  Lag path_;
  Time experiment_end_ = end_of_time;
};

/// Why a Port's records cannot be trusted, if they cannot.
std::optional<std::string> invalidity_of(Port& port);

/// A place for one of the bench's devices, or for a copy of it.
struct Seat {
  Role role = Role::receiver;
  std::size_t device = 0;
  std::size_t copy = 0;

  friend bool operator==(const Seat&, const Seat&) = default;
};

struct Cabling {
  Play play = Play::sender;
  /// A switch's seat is the only one, and lies between two tester ports.
  std::vector<Seat> seats;
  /// With the bench's switch on the way, if it has one. More than two ends always need a switch.
  bool through_switch = false;
  /// For Play::none: with a Line in each receiver's cable.
  bool lines = false;
  /// For a simulated switch alone: the second cable runs at half the rate, so that the first can
  /// overload it.
  bool slow_exit = false;

  /// For a probe. On a bench that is in place, its switch is on the way all the same.
  static Cabling alone(Role role, std::size_t device = 0) {
    return {role == Role::receiver ? Play::sender : Play::receiver, {{role, device}}};
  }
};

/// What the operator must do so that two hosts' frames pass through a tester on one arm, and undo.
struct Rerouting {
  Words set;
  Words undo;
};

/// All that measuring code is given. It cannot reach a simulated device's traits.
class Testbed {
 public:
  virtual ~Testbed() = default;

  virtual bool has(Role role) const = 0;
  /// Of a role's devices. One that is alone may have an empty name, as has the reference device of
  /// a role that is left out.
  virtual Words names(Role role) const = 0;
  virtual Network network(const Cabling& cabling) const = 0;
  virtual Rate rate_of(const Seat& seat) const = 0;
  virtual std::uint64_t seed() const = 0;

  /// These three touch nothing, and throw InputError for what cannot be done.
  virtual void check(const Cabling& cabling) const = 0;
  /// What would be run on a real host. The workload's first QP is the run's `first_qp`.
  virtual Words commands(const Seat& seat, const Workload& workload, std::size_t first_qp,
                         bool rping) const = 0;
  virtual Rerouting rerouting(const Cabling& cabling) const = 0;

  /// Asks a real host now, which takes a while: call it while no Rig exists. Empty for a simulated
  /// device, and for a host that cannot be asked. Only an interrupt throws.
  virtual HostFacts facts(const Seat& seat) = 0;

  /// One Rig may exist at a time. Its simulated devices are fresh. Throws Unreachable if this
  /// tester cannot be cabled so.
  virtual std::unique_ptr<Rig> cable(const Cabling& cabling) = 0;
};

}  // namespace rocelab
