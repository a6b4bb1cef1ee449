#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/text.hpp"
#include "testbed/host.hpp"
#include "testbed/real/io.hpp"
#include "testbed/real/neighbours.hpp"

namespace rocelab {

/// How to reach one real host, as its bench describes it.
struct HostSettings {
  static constexpr unsigned last_gid_index = 255;

  /// The host's location in the bench file, such as "bench.toml:7: sender", for messages.
  std::string place;
  IpAddress address;
  /// The prefix of each command, such as "ssh host". Without it, the user is asked to run the
  /// command.
  std::optional<Words> launch;
  /// The RDMA device, such as "mlx5_0".
  std::optional<std::string> device;
  std::optional<unsigned> gid_index;
  /// QPs that the user's own program has created. If there are any, nothing is launched.
  std::vector<QpKey> given;

  /// The tester's RoCE address of the same IP version as the host's.
  IpAddress tester;
  /// The gateway to the host, if there is one.
  std::optional<IpAddress> gateway;
  std::optional<std::uint16_t> vlan;
  /// This machine's address for perftest's TCP control connection.
  IpAddress control;
  /// How long each step of an exchange may take, connecting included.
  Duration timeout = 15s;
};

/// Shows the user a message, such as a command to run by hand.
using Announce = std::function<void(const std::string&)>;

/// The tester's resources for talking to a real host.
struct Attachment {
  Io& io;
  Loop& loop;
  Port& port;
  Neighbours& neighbours;
  /// Returns the engine's current timestamp error.
  std::function<Duration()> lag;
  Announce announce;
  /// The bench's limit on the rate at which the tester sends.
  std::optional<Rate> max_rate;
};

/// A real host that runs unmodified perftest or rping, or QPs that the bench gives.
class RealHost final : public Host {
 public:
  RealHost(Attachment attachment, HostSettings settings)
      : attachment_(std::move(attachment)), settings_(std::move(settings)) {}

  /// The commands that a workload would run on the host, or the instructions that it would print.
  /// "PORT" stands for a port number chosen at run time. `first_qp` is the index of the workload's
  /// first QP within the run, and `rping` selects that tool instead of perftest. Throws InputError
  /// if the host cannot run the workload.
  static Words dry_run(const HostSettings& settings, const Workload& workload, std::size_t first_qp,
                       bool rping);

  /// Sends one ICMP echo request. Does nothing if the host's address cannot be resolved, since the
  /// host may be in a VLAN that only a flow names.
  void ping();

  Mac mac() override { return resolve(settings_.vlan); }
  std::unique_ptr<Job> start(const Workload& workload) override;
  Subscription watch(std::function<void(const Record&)> /*listener*/) override { return {}; }
  Duration rping(const Workload& workload) override;

 private:
  Mac resolve(std::optional<std::uint16_t> vlan);
  Route route_for(const Workload& workload);

  Attachment attachment_;
  HostSettings settings_;
};

}  // namespace rocelab
