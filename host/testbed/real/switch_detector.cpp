#include "testbed/real/switch_detector.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "wire/echo.hpp"
#include "wire/ethernet.hpp"
#include "wire/neighbour.hpp"

namespace rocelab {

void SwitchDetector::see(Octets frame) {
  if (evidence_ || frame.size() < ethernet::header) return;
  check_ttl(frame);
  note_announcement(frame);
  if (const std::optional<NeighbourMessage> message = parse_neighbour_message(frame);
      message && hosts_.contains(message->sender_ip))
    host_macs_[message->sender_ip] = message->sender_mac;

  // An LLDP or spanning tree frame may be a host's own, so wait until all their MACs are known.
  if (host_macs_.size() < hosts_.size()) return;
  for (const auto& [mac, protocol] : announcers_) {
    const auto is_announcer = [announcer = mac](const auto& host) {
      return host.second == announcer;
    };
    if (std::ranges::none_of(host_macs_, is_announcer))
      evidence_ = fmt::format("{} came from {}, which is not the host", protocol, to_text(mac));
  }
}

// Hosts start at a TTL of 64, 128 or 255. No path in a data centre has more than 16 hops.
void SwitchDetector::check_ttl(Octets frame) {
  constexpr int max_hops = 16;
  const std::optional<IpOrigin> origin = origin_of(frame);
  if (!origin || !hosts_.contains(origin->source)) return;
  for (const int initial : {64, 128, 255}) {
    if (origin->ttl < initial && origin->ttl >= initial - max_hops) {
      evidence_ = fmt::format("a frame from {} came with a TTL of {}, so it was routed",
                              to_text(origin->source), origin->ttl);
    }
  }
}

void SwitchDetector::note_announcement(Octets frame) {
  constexpr Mac spanning_tree{0x0180'c200'0000};
  constexpr Mac per_vlan_spanning_tree{0x0100'0ccc'cccd};
  constexpr std::uint16_t type_lldp = 0x88cc;
  constexpr std::size_t max_announcers = 16;
  if (announcers_.size() == max_announcers) return;
  const Mac destination{big_endian(frame.first(6))};
  const Mac source{big_endian(frame.subspan(6, 6))};
  // Test for LLDP first, because it may also be sent to spanning tree's address.
  if (uint16_at(frame, 12) == type_lldp) {
    if (heeds_lldp_) announcers_[source] = "LLDP";
  } else if (destination == spanning_tree || destination == per_vlan_spanning_tree) {
    announcers_[source] = "a spanning tree BPDU";
  }
}

}  // namespace rocelab
