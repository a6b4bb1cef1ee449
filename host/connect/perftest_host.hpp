#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "connect/host.hpp"
#include "connect/io.hpp"
#include "connect/neighbours.hpp"

namespace rocelab {

struct PerftestSettings {
  /// "bench.toml:7: sender", for messages.
  std::string place;
  IpAddress address;
  /// Put before the perftest command. Without it, the command is announced to be run by hand.
  std::optional<Words> launch;
  std::optional<std::string> device;
  std::optional<unsigned> gid_index;
  /// Where perftest's TCP exchange reaches this machine.
  IpAddress control;
  /// How long each step of the exchange may take, connecting included.
  Duration timeout = 15s;
};

/// A real host that runs unmodified perftest. The tester always listens, so that it chooses when
/// traffic starts and never has to guess when a server is up.
class PerftestHost final : public Host {
 public:
  using Announce = std::function<void(const std::string&)>;

  PerftestHost(Io& io, Loop& loop, Neighbours& neighbours, PerftestSettings settings,
               Announce announce);

  void check(const Workload& workload) const override;
  Mac mac() override;
  std::unique_ptr<Job> start(const Workload& workload, const std::vector<QpKey>& tester) override;

 private:
  class PerftestJob;

  Words command(const Workload& workload, std::uint16_t port) const;

  Io& io_;
  Loop& loop_;
  Neighbours& neighbours_;
  PerftestSettings settings_;
  Announce announce_;
};

}  // namespace rocelab
