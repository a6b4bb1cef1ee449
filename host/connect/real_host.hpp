#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "connect/host.hpp"
#include "connect/io.hpp"
#include "connect/neighbours.hpp"

namespace rocelab {

struct HostSettings {
  static constexpr unsigned last_gid_index = 255;

  /// "bench.toml:7: sender", for messages.
  std::string place;
  IpAddress address;
  /// Put before each command. Without it, the command is announced to be run by hand.
  std::optional<Words> launch;
  std::optional<std::string> device;
  std::optional<unsigned> gid_index;
  /// QPs that the user's own program has, so that nothing is launched.
  std::vector<QpKey> given;

  /// The tester's RoCE address of the same version, and the router on the way if there is one.
  IpAddress tester;
  std::optional<IpAddress> gateway;
  std::optional<std::uint16_t> vlan;
  /// Where perftest's TCP exchange reaches this machine.
  IpAddress control;
  /// How long each step of an exchange may take, connecting included.
  Duration timeout = 15s;
};

using Announce = std::function<void(const std::string&)>;

/// The tester's side of the way to a real host.
struct Attachment {
  Io& io;
  Loop& loop;
  Port& port;
  Neighbours& neighbours;
  std::function<Duration()> lag;
  Announce announce;
  std::optional<Rate> max_rate;
};

/// A real host that runs unmodified perftest or rping, or QPs that the bench gives.
class RealHost final : public Host {
 public:
  RealHost(Attachment attachment, HostSettings settings)
      : attachment_(std::move(attachment)), settings_(std::move(settings)) {}

  /// What a workload would have run or said on the host, with PORT for a number that is chosen
  /// then. Throws InputError if the host cannot be told it.
  static Words rehearse(const HostSettings& settings, const Workload& workload,
                        std::size_t first_qp, bool rping);

  /// Sends one ICMP echo request, unless the host does not answer ARP or neighbour discovery: it
  /// may be in a VLAN that only a flow names.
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
