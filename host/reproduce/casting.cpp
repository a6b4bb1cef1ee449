#include "reproduce/casting.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "base/error.hpp"

namespace rocelab::reproduce {
namespace {

using analysis::Analysis;
using analysis::Flow;

/// How grave a flow's findings are, and then how much it carries.
using Weight = std::pair<std::uint64_t, std::uint64_t>;

std::vector<Weight> weights_of(const Analysis& capture) {
  std::vector<Weight> weights;
  weights.reserve(capture.flows.size());
  for (const Flow& flow : capture.flows) weights.emplace_back(0, flow.bytes.count);
  for (const analysis::Finding& finding : capture.findings) {
    if (finding.flow)
      weights[*finding.flow].first += 1U << (16 - static_cast<unsigned>(finding.kind));
  }
  return weights;
}

bool is_playable(const Flow& flow) { return flow.requests_seen && offers(flow.service, flow.verb); }

std::size_t place_of(const std::vector<IpAddress>& hosts, const IpAddress& host) {
  return static_cast<std::size_t>(std::ranges::find(hosts, host) - hosts.begin());
}

/// A real host stands for itself.
const Stage::Device& device_for(const std::vector<Stage::Device>& devices, const IpAddress& host,
                                std::size_t place) {
  const auto same = std::ranges::find(devices, host, &Stage::Device::address);
  return same != devices.end() ? *same : devices[place % devices.size()];
}

/// Where no packet had to fill the MTU, any that holds a message will do.
std::uint32_t mtu_of(const Flow& flow) {
  return flow.mtu.value_or(static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(std::bit_ceil(flow.message_size.count), 1024, 4096)));
}

}  // namespace

bool Cast::has(std::size_t flow) const { return std::ranges::count(flows, flow) > 0; }

Cast cast_for(const Analysis& capture, const Stage& stage) {
  const std::vector<Weight> weights = weights_of(capture);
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
                           [&](std::size_t index) { return weights[index]; });

  Cast cast{.span = {end_of_time, Time()}};
  for (const std::size_t index : ranked) {
    const Flow& flow = capture.flows[index];
    const std::size_t responder = place_of(cast.responders, flow.responder.address);
    // A device has one role in a scenario.
    const bool turns_round =
        place_of(cast.responders, flow.requester.address) < cast.responders.size() ||
        place_of(cast.requesters, flow.responder.address) < cast.requesters.size();
    if (responder >= stage.receivers.size() || turns_round ||
        cast.flows.size() == Port::most_trains)
      continue;
    if (responder == cast.responders.size()) cast.responders.push_back(flow.responder.address);
    if (place_of(cast.requesters, flow.requester.address) == cast.requesters.size())
      cast.requesters.push_back(flow.requester.address);
    cast.flows.push_back(index);
    cast.span = {std::min(cast.span.from, flow.span.from),
                 std::max(cast.span.until, flow.span.until)};
  }
  cast.first_request = cast.span.from;
  for (const analysis::Span& pause : capture.pauses) {
    if (pause.until + 100us >= cast.first_request || capture.has(analysis::Kind::pause_storm))
      cast.span.from = std::min(cast.span.from, pause.from);
  }
  cast.left_out = capture.flows.size() - cast.flows.size();
  std::ranges::sort(cast.requesters);
  std::ranges::sort(cast.flows, {}, [&](std::size_t index) {
    const Flow& flow = capture.flows[index];
    return std::tuple{place_of(cast.responders, flow.responder.address),
                      place_of(cast.requesters, flow.requester.address), flow.span.from, index};
  });
  return cast;
}

std::vector<Strand> strands_of(const Analysis& capture, const Cast& cast, const Stage& stage,
                               Play play, std::size_t turn) {
  constexpr std::uint64_t perftest_fewest = 5;
  const Network& network = stage.network;
  std::vector<Strand> strands;
  for (const std::size_t index : cast.flows) {
    const Flow& flow = capture.flows[index];
    const std::size_t sender = place_of(cast.requesters, flow.requester.address);
    Strand& strand = strands.emplace_back(Strand{index});
    Shape& shape =
        strand.shape = {.service = flow.service,
                        .verb = flow.verb,
                        .message_size = std::max(flow.message_size, Bytes{network.live ? 1U : 0U}),
                        .mtu = mtu_of(flow),
                        .messages = std::max(flow.messages, network.live ? perftest_fewest : 1),
                        .ecn = (flow.traffic_class & ecn::congested) != 0};
    if (play == Play::sender) {
      strand.copy =
          static_cast<std::uint32_t>(sender % std::max<std::size_t>(network.addresses, 1));
    } else {
      shape.from = device_for(stage.senders, flow.requester.address, sender + turn).name;
      strand.copy = network.live ? 0 : static_cast<std::uint32_t>(sender / stage.senders.size());
    }
    if (play != Play::receiver) {
      shape.to = device_for(stage.receivers, flow.responder.address,
                            place_of(cast.responders, flow.responder.address) +
                                turn / stage.senders.size())
                     .name;
    }
    // A real network has its own.
    if (!network.live) shape.ip = flow.requester.address.version();
    if (!network.live && !network.vlan && flow.vlan < 4095) shape.vlan = flow.vlan;
    if (const auto dscp = static_cast<std::uint8_t>(flow.traffic_class >> 2);
        !network.dscp && dscp != default_traffic_class >> 2)
      shape.dscp = dscp;
  }
  return strands;
}

}  // namespace rocelab::reproduce
