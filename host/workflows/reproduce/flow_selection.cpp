#include "workflows/reproduce/flow_selection.hpp"

#include <algorithm>
#include <bit>

#include "common/error.hpp"

namespace rocelab::reproduce {
namespace {

using analysis::Analysis;
using analysis::Flow;

/// The severity of a flow's findings, and then its size in bytes.
using Importance = std::pair<std::uint64_t, std::uint64_t>;

std::vector<Importance> importance_of(const Analysis& capture) {
  std::vector<Importance> importance;
  importance.reserve(capture.flows.size());
  for (const Flow& flow : capture.flows) importance.emplace_back(0, flow.bytes.count);
  // The most severe FindingKind comes first. Each weighs twice as much as the next.
  for (const analysis::Finding& finding : capture.findings) {
    if (finding.flow)
      importance[*finding.flow].first +=
          1U << (analysis::finding_kind_count - static_cast<unsigned>(finding.kind));
  }
  return importance;
}

bool is_playable(const Flow& flow) {
  return flow.requests_seen && offers(flow.service, flow.verb) &&
         flow.placement == Dissection::Placement::none;
}

std::size_t index_in(const std::vector<IpAddress>& hosts, const IpAddress& host) {
  return static_cast<std::size_t>(std::ranges::find(hosts, host) - hosts.begin());
}

/// The device that stands for `host`: the real host with that address if the bench has it, and
/// otherwise the device at `rotated_index`, modulo the number of devices.
const BenchInfo::Device& device_for(const std::vector<BenchInfo::Device>& devices,
                                    const IpAddress& host, std::size_t rotated_index) {
  const auto same = std::ranges::find(devices, host, &BenchInfo::Device::address);
  return same != devices.end() ? *same : devices[rotated_index % devices.size()];
}

/// If the capture does not show the MTU, any MTU that holds a whole message will do.
std::uint32_t mtu_of(const Flow& flow) {
  return flow.mtu.value_or(static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(std::bit_ceil(flow.message_size.count), 1024, 4096)));
}

}  // namespace

bool FlowSelection::has(std::size_t flow) const { return std::ranges::count(flows, flow) > 0; }

FlowSelection select_flows(const Analysis& capture, const BenchInfo& bench) {
  const std::vector<Importance> importance = importance_of(capture);
  std::vector<std::size_t> ranked;
  for (std::size_t index = 0; index < capture.flows.size(); ++index) {
    if (is_playable(capture.flows[index])) ranked.push_back(index);
  }
  if (ranked.empty()) {
    throw InputError(
        "holds no RoCEv2 request, so there is no traffic to repeat; capture the requesters' "
        "direction too, and see what rocelab analyze says of it");
  }
  std::ranges::stable_sort(ranked, std::greater(),
                           [&](std::size_t index) { return importance[index]; });

  FlowSelection selection{.span = {end_of_time, Time()}};
  for (const std::size_t index : ranked) {
    const Flow& flow = capture.flows[index];
    const IpAddress& from = flow.requester.address;
    const IpAddress& to = flow.responder.address;
    const std::size_t responder_index = index_in(selection.responders, to);
    // Skip flows in the reverse direction, since a device has only one role in a scenario.
    const bool swaps_roles = std::ranges::count(selection.responders, from) > 0 ||
                             std::ranges::count(selection.requesters, to) > 0;
    if (responder_index >= bench.receivers.size() || swaps_roles ||
        selection.flows.size() == Port::max_trains)
      continue;
    if (responder_index == selection.responders.size()) selection.responders.push_back(to);
    if (std::ranges::count(selection.requesters, from) == 0) selection.requesters.push_back(from);
    selection.flows.push_back(index);
    selection.span = {std::min(selection.span.from, flow.span.from),
                      std::max(selection.span.until, flow.span.until)};
  }
  selection.first_request = selection.span.from;
  // Start at an earlier pause if it may have delayed the first request, or if there is a storm.
  for (const analysis::Span& pause : capture.pauses) {
    if (pause.until + 100us >= selection.first_request ||
        capture.has(analysis::FindingKind::pause_storm))
      selection.span.from = std::min(selection.span.from, pause.from);
  }
  selection.left_out = capture.flows.size() - selection.flows.size();
  std::ranges::sort(selection.requesters);
  std::ranges::sort(selection.flows, {}, [&](std::size_t index) {
    const Flow& flow = capture.flows[index];
    return std::tuple{index_in(selection.responders, flow.responder.address),
                      index_in(selection.requesters, flow.requester.address), flow.span.from,
                      index};
  });
  return selection;
}

std::vector<DraftQp> draft_qps(const Analysis& capture, const FlowSelection& selection,
                               const BenchInfo& bench, Play play, std::size_t rotation) {
  constexpr std::uint64_t min_perftest_messages = 5;
  const Network& network = bench.network;
  std::vector<DraftQp> qps;
  for (const std::size_t index : selection.flows) {
    const Flow& flow = capture.flows[index];
    // The number of the requester among the selected ones, from which its device is chosen.
    const std::size_t sender = index_in(selection.requesters, flow.requester.address);
    DraftQp& qp = qps.emplace_back(DraftQp{index});
    FlowSettings& settings = qp.settings = {
        .service = flow.service,
        .verb = flow.verb,
        .message_size = std::max(flow.message_size, Bytes{network.runs_perftest ? 1U : 0U}),
        .mtu = mtu_of(flow),
        .messages = std::max(flow.messages, network.runs_perftest ? min_perftest_messages : 1),
        .ecn = (flow.traffic_class & ecn::congested) != 0};
    if (play == Play::sender) {
      qp.sender_instance =
          static_cast<std::uint32_t>(sender % std::max<std::size_t>(network.addresses, 1));
    } else {
      settings.from = device_for(bench.senders, flow.requester.address, sender + rotation).name;
      qp.sender_instance =
          network.fixed_addresses ? 0 : static_cast<std::uint32_t>(sender / bench.senders.size());
    }
    if (play != Play::receiver) {
      settings.to = device_for(bench.receivers, flow.responder.address,
                               index_in(selection.responders, flow.responder.address) +
                                   rotation / bench.senders.size())
                        .name;
    }
    // On a real network, the bench determines the IP version and the VLAN.
    if (!network.fixed_addresses) settings.ip = flow.requester.address.version();
    if (!network.fixed_addresses && !network.vlan && flow.vlan < 4095) settings.vlan = flow.vlan;
    if (const auto dscp = static_cast<std::uint8_t>(flow.traffic_class >> 2);
        !network.dscp && dscp != default_traffic_class >> 2)
      settings.dscp = dscp;
  }
  return qps;
}

}  // namespace rocelab::reproduce
