#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/loop.hpp"
#include "engine/port.hpp"
#include "testbed/capabilities.hpp"
#include "testbed/host.hpp"
#include "testbed/host_facts.hpp"

namespace rocelab {

/// Bounds on the error of timestamps: how much later than recorded a frame really left, and how
/// much earlier it really arrived. Both are zero unless the engine runs on a CPU in real time, or a
/// switch lies between the tester and the device.
struct Lag {
  Duration sending{};
  Duration receiving{};
  /// The upper bound on the constant delay that such a switch adds to every round trip.
  Duration path{};
};

/// The tester's role in a run. With `none`, the bench's devices talk only to each other.
enum class Play : std::uint8_t { sender, network_switch, receiver, none };

/// Returns the names that a scenario uses for Play, in the order of the enumeration.
Words play_names();

/// The Capabilities, plus facts that only workflows may use. Probes are never given a Network.
struct Network : Capabilities {
  /// A run takes real time, so the same seed does not repeat it, and only one can run at once.
  bool real_time = false;
  /// The hosts run perftest or rping. Those can use RDMA CM, but they start when they are ready,
  /// keep no pace, and send payloads of their own.
  bool runs_perftest = false;
  /// The bench states the addresses, the IP version and the VLAN, and a host has no copies.
  bool fixed_addresses = false;
};

/// The counters of simulated switches.
struct FabricCounts {
  /// The frames dropped, the frames marked with ECN, and the PFC pauses sent.
  std::uint64_t dropped = 0;
  std::uint64_t marked = 0;
  std::uint64_t pauses = 0;
  /// The greatest depth that any one queue reached.
  Bytes deepest;
  /// The dropped frames that overflowed a lossless class. Frames that a PFC watchdog drops on
  /// purpose are not counted here.
  std::uint64_t lossless_dropped = 0;

  FabricCounts& operator+=(const FabricCounts& other);
};

/// A point on the path where the tester forwards frames, and so can apply rules to them. On a
/// tester with one arm (a single cable), both pointers are the same Port.
struct Line {
  /// `upstream` faces the senders, and `downstream` faces the receiver.
  Port* upstream = nullptr;
  Port* downstream = nullptr;
};

/// The set-up of one experiment: the tester, the devices and the cables between them.
class Rig {
 public:
  virtual ~Rig() = default;

  virtual Loop& loop() = 0;
  /// Returns a tester port. Port 1 exists when the tester is cabled to both sides of a switch. With
  /// Play::none there are no ports.
  virtual Port& port(std::size_t index) = 0;
  /// Returns one of the tester's IP addresses. Address 0 belongs to port 0.
  virtual IpAddress address(std::size_t index, IpVersion version) const = 0;
  /// When the DUT is a switch, returns the destination MAC that takes frames from this port to the
  /// other one. Throws RunError if the port's gateway does not answer.
  virtual Mac next_hop(std::size_t index) { return port(1 - index).mac(); }
  /// Returns the sender or receiver at this index of `Cabling::seats`.
  virtual Host& host(std::size_t seat) = 0;
  /// Returns the Ports that forward a receiver's frames: the tester's when it plays the switch, or
  /// else zero-delay Ports in the receiver's cable (see `Cabling::lines`).
  virtual Line line(std::size_t seat) = 0;
  /// Returns the summed counters of the simulated switches, if there are any and all have counters.
  virtual std::optional<FabricCounts> fabric() const = 0;
  virtual const Capabilities& capabilities() const = 0;
  /// Returns the round trip between the tester's host software and its engine, or 0 with no tester.
  virtual Duration round_trip() = 0;
  /// Returns the one-way delay of one cable.
  virtual Duration cable_delay() const = 0;

  /// Returns the largest lag (timestamp error) since `forget_lag`, plus the lag that was given to
  /// `set_path`.
  Lag lag() const;
  virtual void forget_lag() = 0;
  /// Returns the worst lateness of a polling CPU core in this experiment, as the sum of transmit
  /// and receive lateness. It is empty for an engine that does not poll.
  virtual std::optional<Duration> max_lateness() { return {}; }
  /// Records the measured lag of the path between the tester and the device.
  void set_path(const Lag& path) { path_ = path; }

  /// Some NICs accept any path MTU for a QP, and then use their own. A Session notes that MTU here
  /// when it sees the device's packets, so that the experiment can be repeated with it.
  void note_other_mtu(std::uint32_t mtu) { other_mtu_ = mtu; }
  std::optional<std::uint32_t> other_mtu() const { return other_mtu_; }

  /// Marks the end of the experiment. Later frames only shut down the hosts' tools, so they are
  /// left out of captures.
  void end_experiment() { experiment_end_ = loop().now(); }
  Time experiment_end() const { return experiment_end_; }

  /// Returns the reason why the records so far cannot be trusted, or nothing if they can.
  virtual std::optional<std::string> invalidity() = 0;

  /// Returns the tolerance on this rig for a trait, or for a delay from one frame to another.
  Tolerance tolerance(Trait trait) const {
    return tolerance_of(trait, !capabilities().precise_timestamps);
  }
  Tolerance tolerance() const {
    return capabilities().precise_timestamps ? Tolerance() : Tolerance().through_os();
  }

  /// Runs until `done` returns true, or returns false on a timeout. The timeout is `device_time`,
  /// which is how long the device itself may take, plus allowances for the cables, the engine and a
  /// host's operating system.
  bool await(const std::function<bool()>& done, Duration device_time);

 private:
  /// The lag of the tester itself, without that of the path.
  virtual Lag own_lag() const = 0;

  Lag path_;
  std::optional<std::uint32_t> other_mtu_;
  Time experiment_end_ = end_of_time;
};

/// Returns the reason why a Port's records cannot be trusted, or nothing if they can.
std::optional<std::string> invalidity_of(Port& port);

/// Identifies one device in an experiment: the bench's device number `device` in this role. A
/// simulated device can take part several times, and `copy` tells its instances apart.
struct Seat {
  Role role = Role::receiver;
  std::size_t device = 0;
  std::size_t copy = 0;

  friend bool operator==(const Seat&, const Seat&) = default;
};

/// Describes how to cable an experiment: the tester's role, and the devices that take part.
struct Cabling {
  Play play = Play::sender;
  /// When the DUT is a switch, it is the only seat, and lies between two tester ports.
  std::vector<Seat> seats;
  /// Routes the traffic through the bench's switch, if there is one. A run with more than two
  /// endpoints always gets a switch.
  bool through_switch = false;
  /// For Play::none: inserts a Line into each receiver's cable, so that rules can be applied.
  bool lines = false;
  /// When the DUT is a simulated switch: runs the egress cable at half rate, so that the ingress
  /// cable can overload it.
  bool slow_egress = false;
  /// The one path MTU that the DUT has been seen to use, whatever its QPs are set to.
  std::optional<std::uint32_t> fixed_mtu;

  /// Returns the cabling for a probe: the tester and one device. A bench that is in place (reached
  /// through a shared switch) still has that switch on the path.
  static Cabling alone(Role role, std::size_t device = 0) {
    return {role == Role::receiver ? Play::sender : Play::receiver, {{role, device}}};
  }
};

/// The shell commands that an operator runs to send two hosts' frames through a tester with one arm
/// (a single cable), and the commands that undo this.
struct Rerouting {
  Words set;
  Words undo;
};

/// The devices of a bench, as probes and workflows see them. A Testbed builds one Rig for each
/// experiment. It gives no access to a simulated device's traits, so those have to be measured.
class Testbed {
 public:
  virtual ~Testbed() = default;

  /// Whether the bench describes a device in this role.
  virtual bool has(Role role) const = 0;
  /// Returns the names of a role's devices. The name may be empty if the role has only one device.
  /// A role that the bench leaves out has one unnamed reference device.
  virtual Words names(Role role) const = 0;
  virtual Network network(const Cabling& cabling) const = 0;
  virtual Rate rate_of(const Seat& seat) const = 0;
  virtual std::uint64_t seed() const = 0;

  /// Throws InputError if the bench cannot be cabled this way. This call, `commands` and
  /// `rerouting` do not contact any device, so a dry run can use them.
  virtual void check(const Cabling& cabling) const = 0;
  /// Returns the commands that would be run on a real host. `first_qp` is the index, within the
  /// whole run, of the workload's first QP. `rping` selects that tool instead of perftest.
  virtual Words commands(const Seat& seat, const Workload& workload, std::size_t first_qp,
                         bool rping) const = 0;
  virtual Rerouting rerouting(const Cabling& cabling) const = 0;

  /// Queries a real host. This is slow, so call it only while no Rig exists. The result is empty
  /// for a simulated device or a host that cannot be queried. It throws only if the user
  /// interrupts.
  virtual HostFacts facts(const Seat& seat) = 0;

  /// Builds a Rig with new instances of the simulated devices. Only one Rig may exist at a time.
  /// Throws Unreachable if this tester cannot be cabled as asked.
  virtual std::unique_ptr<Rig> cable(const Cabling& cabling) = 0;
};

}  // namespace rocelab
