#include "workflows/diagnosis/host_behaviour.hpp"

#include <algorithm>

namespace rocelab {
namespace {

/// Gives a twin's host the receive buffers and the repost time that reproduce this shortage.
void match_shortage(ReceivePathParameters& host, const BufferShortage& shortage) {
  host.receive_buffers = static_cast<std::uint32_t>(shortage.accepted_messages);
  // The RNR timer is the low five bits of the syndrome.
  host.rnr_timer_code = shortage.syndrome % 32;
  // The real host reposted its first buffer between the last RNR NAK and the retry, one RNR wait
  // later. If the twin's repost time is outside that interval, move it to the middle.
  const Duration wait = Aeth{shortage.syndrome}.rnr_wait();
  if (host.receive_repost <= shortage.duration || host.receive_repost > shortage.duration + wait)
    host.receive_repost = shortage.duration + wait / 2;
}

}  // namespace

HostBehaviour::HostBehaviour(const Incident& incident) : hosts_(incident.duts.size()) {
  // RNR NAKs that the scenario injects are no sign of a shortage, and the twins will get them too.
  const bool injects_rnr =
      std::ranges::count(incident.scenario.events, EventAction::rnr, &Event::action) > 0;
  for (const QpResult& qp : incident.bench_runs.front().qps) {
    if (const auto sender = incident.dut_of(qp, Role::sender); sender && qp.sent_migreq0)
      hosts_[*sender].sends_migreq0 = true;
    const auto receiver = incident.dut_of(qp, Role::receiver);
    if (receiver && qp.shortage && !injects_rnr && !hosts_[*receiver].receive_buffers)
      match_shortage(hosts_[*receiver], *qp.shortage);
  }
}

bool HostBehaviour::any_shortage() const {
  return std::ranges::any_of(
      hosts_, [](const ReceivePathParameters& host) { return host.receive_buffers.has_value(); });
}

TwinSet HostBehaviour::applied_to(TwinSet twins) const {
  for (std::size_t index = 0; index < twins.size(); ++index)
    twins[index].edit<ReceivePathParameters>() = hosts_[index];
  return twins;
}

}  // namespace rocelab
