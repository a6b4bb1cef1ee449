#include "fabric/simulation/drill.hpp"

#include <algorithm>
#include <map>

namespace rocelab::fabric {
namespace {

/// The kinds take turns, and each is shuffled.
std::vector<Outage::Part> parts_of(const Topology& topology, Random random) {
  std::map<std::pair<std::string, std::string>, std::vector<Outage::Part>> kinds;
  for (Node node = topology.blueprint().gpus_relay ? 0 : topology.gpus(); node < topology.nodes();
       ++node)
    kinds[{topology[node].tier, ""}].push_back({true, node});
  for (std::uint32_t index = 0; index < topology.cables().size(); ++index) {
    const Cable& cable = topology.cables()[index];
    kinds[std::minmax(topology[cable.a].tier, topology[cable.b].tier)].push_back({false, index});
  }
  std::vector<Outage::Part> parts;
  while (!kinds.empty()) {
    for (auto& [kind, left] : kinds) {
      std::swap(left[random.next() % left.size()], left.back());
      parts.push_back(left.back());
      left.pop_back();
    }
    std::erase_if(kinds, [](const auto& kind) { return kind.second.empty(); });
  }
  return parts;
}

}  // namespace

Drill drill(const Topology& topology, const RoutingTerms& routing, const RecoveryTerms& recovery,
            std::size_t most, const Headway& headway) {
  const std::vector<Outage::Part> parts = parts_of(topology, Random(routing.seed));
  Routing intact(topology, routing);
  Drill result{parts.size(), !audit_routes(intact).buffer_cycle.empty(),
               std::vector<Trial>(std::min(most, parts.size()))};
  in_parallel(
      result.trials.size(),
      [&](std::size_t index) {
        const Outage::Part part = parts[index];
        Condition condition(topology, perfect_health(topology));
        condition[part] = 0;
        const Health health = condition.health();
        Routing rebuilt(topology, routing);
        const Nanoseconds spreading =
            reconvergence_of(part, health, rebuilt.paths(), recovery, Random(routing.seed + index));
        rebuilt.paths().set_health(health);
        result.trials[index] = {part, detection_of({part}, recovery, routing.seed), spreading,
                                audit_routes(rebuilt)};
      },
      headway);
  return result;
}

}  // namespace rocelab::fabric
