#include "testbed/real/real_host.hpp"

#include "common/error.hpp"
#include "testbed/real/cm/rping.hpp"
#include "testbed/real/perftest/perftest_command.hpp"
#include "testbed/real/perftest/perftest_job.hpp"
#include "wire/echo.hpp"

namespace rocelab {
namespace {

std::string connection_instruction(const QpKey& given, const QpKey& tester) {
  return fmt::format(
      "connect QP {:#x} to QP {:#x} at {}, whose first PSN is {:#x}, with rkey {:#x} for the "
      "buffer at {:#x}",
      number_of(given.qp), number_of(tester.qp), to_text(tester.ip), tester.first_psn.value(),
      tester.rkey, tester.address);
}

/// A job on QPs of the user's own program, which rocelab can neither start nor query.
class GivenJob final : public Job {
 public:
  GivenJob(const HostSettings& settings, Mac mac, Role role, Announce announce)
      : keys_(settings.given), role_(role), announce_(std::move(announce)) {
    for (QpKey& key : keys_) key.mac = mac;
  }

  const std::vector<QpKey>& keys() const override { return keys_; }
  void connect(const std::vector<QpKey>& peers) override {
    for (std::size_t index = 0; index < keys_.size(); ++index) {
      announce_(fmt::format("On {}: {}", to_text(keys_[index].ip),
                            connection_instruction(keys_[index], peers.at(index))));
    }
  }
  void go(Time /*start*/) override {}
  Progress progress() override {
    return role_ == Role::sender ? Progress::unknown : Progress::over;
  }
  std::optional<std::string> failure() const override { return {}; }

 private:
  std::vector<QpKey> keys_;
  Role role_;
  Announce announce_;
};

void check_workload(const HostSettings& settings, const Workload& workload) {
  if (workload.ip != settings.address.version()) {
    throw InputError(
        "the host at {} has no address of that version; remove \"ip\", or change the bench",
        to_text(settings.address));
  }
  if (workload.role == Role::sender &&
      (workload.first_psn || workload.rkey || workload.offset > Bytes() ||
       !std::holds_alternative<LineRate>(workload.pace))) {
    throw InputError(
        "a real sender cannot be given a first PSN, a pace or a key; remove \"first_psn\", "
        "\"rate\", \"gap\", \"rkey\" and \"offset\"");
  }
}

}  // namespace

Words RealHost::dry_run(const HostSettings& settings, const Workload& workload,
                        std::size_t first_qp, bool rping) {
  check_workload(settings, workload);
  const std::string where = fmt::format("on {}: ", to_text(settings.address));
  if (settings.given.empty()) {
    Words command = settings.launch.value_or(Words());
    const Words tool = (rping ? rping_command : perftest_command)(settings, workload, "PORT");
    command.insert(command.end(), tool.begin(), tool.end());
    return {(settings.launch ? "" : where) + shell_line(command)};
  }
  if (rping || workload.cm || first_qp > 0 || workload.qps != settings.given.size()) {
    throw InputError(
        "the bench gives this host {0} QPs by hand; use one flow of {0} QPs, without \"cm\"",
        settings.given.size());
  }
  Words lines;
  for (std::size_t index = 0; index < settings.given.size(); ++index) {
    // Predict the QP number that a newly opened Port will assign.
    const Qpn qp{static_cast<std::uint32_t>(Port::max_connections + index)};
    lines.push_back(where +
                    connection_instruction(settings.given[index],
                                           tester_key(qp, index, workload, settings.tester, {})));
  }
  return lines;
}

Mac RealHost::resolve(std::optional<std::uint16_t> vlan) {
  const Duration timeout = std::min<Duration>(settings_.timeout, 5s);
  const IpAddress next_hop = settings_.gateway.value_or(settings_.address);
  const std::optional<Mac> mac = attachment_.neighbours.resolve(next_hop, vlan, timeout);
  if (!mac) {
    throw RunError(
        "{}: the {} at {} did not answer {} within {}; check its address, and that it is on the "
        "network of tester.interface{}",
        settings_.place, settings_.gateway ? "gateway" : "host", to_text(next_hop),
        next_hop.version() == IpVersion::v4 ? "ARP" : "neighbour discovery", to_text(timeout),
        vlan ? fmt::format(", in VLAN {}", *vlan % 4096) : "");
  }
  return *mac;
}

void RealHost::ping() {
  Port& port = attachment_.port;
  const std::optional<Mac> mac =
      attachment_.neighbours.resolve(settings_.address, settings_.vlan, 1s);
  if (!mac) return;
  port.send(
      build_echo_request({port.mac(), *mac, settings_.vlan, settings_.tester, settings_.address}),
      port.earliest(/*commands=*/3));
}

Route RealHost::route_for(const Workload& workload) {
  return {.source_mac = attachment_.port.mac(),
          .destination_mac = resolve(workload.vlan),
          .vlan = workload.vlan,
          .source = settings_.tester,
          .destination = settings_.address};
}

std::unique_ptr<Job> RealHost::start(const Workload& workload) {
  dry_run(settings_, workload, 0, false);  // Throws if the host cannot run the workload.
  const Route route = route_for(workload);
  if (settings_.given.empty()) return start_perftest(attachment_, settings_, route, workload);
  return std::make_unique<GivenJob>(settings_, route.destination_mac, workload.role,
                                    attachment_.announce);
}

Duration RealHost::rping(const Workload& workload) {
  return play_rping(attachment_, settings_, route_for(workload), workload);
}

}  // namespace rocelab
