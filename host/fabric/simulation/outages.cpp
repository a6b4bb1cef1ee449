#include "fabric/simulation/outages.hpp"

#include <algorithm>

namespace rocelab::fabric {

Outage::Part find_part(const Topology& topology, std::string_view text) {
  if (text.find(':') == std::string_view::npos) return {true, topology.find_node(text)};
  return {false, topology.find_link(text) / 2};
}

std::string name_of(const Topology& topology, const Outage::Part& part) {
  return part.is_node ? topology[part.number].name : topology.name_of(2 * part.number);
}

std::vector<std::uint32_t> cables_of(const Topology& topology, const Outage::Part& part) {
  if (!part.is_node) return {part.number};
  std::vector<std::uint32_t> cables;
  for (const Link link : topology.out_links(part.number)) cables.push_back(link / 2);
  return cables;
}

Health PartHealth::health() const {
  Health health = cable_health_;
  for (std::size_t index = 0; index < health.size(); ++index) {
    const Cable& cable = topology_.cables()[index];
    health[index] = std::min({health[index], node_health_[cable.a], node_health_[cable.b]});
  }
  return health;
}

}  // namespace rocelab::fabric
