#include "fabric/simulation/failure_sweep.hpp"

#include <algorithm>
#include <map>

namespace rocelab::fabric {
namespace {

/// All parts in random order, interleaved by kind so that any prefix covers the kinds evenly. A
/// node's kind is its tier, and a cable's is the tiers of its ends.
std::vector<Outage::Part> shuffled_parts(const Topology& topology, Random random) {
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
    for (auto& [kind, remaining] : kinds) {
      std::swap(remaining[random.next() % remaining.size()], remaining.back());
      parts.push_back(remaining.back());
      remaining.pop_back();
    }
    std::erase_if(kinds, [](const auto& kind) { return kind.second.empty(); });
  }
  return parts;
}

}  // namespace

FailureSweep sweep_failures(const Topology& topology, const RoutingOptions& routing,
                            const RecoveryOptions& recovery, std::size_t max_trials,
                            const ProgressCallback& on_progress) {
  const std::vector<Outage::Part> parts = shuffled_parts(topology, Random(routing.seed));
  Routing intact(topology, routing);
  FailureSweep result{parts.size(), !audit_routes(intact).buffer_cycle.empty(),
                      std::vector<FailureTrial>(std::min(max_trials, parts.size()))};
  in_parallel(
      result.trials.size(),
      [&](std::size_t index) {
        const Outage::Part part = parts[index];
        PartHealth part_health(topology, perfect_health(topology));
        part_health[part] = 0;
        const Health health = part_health.health();
        Routing rebuilt(topology, routing);
        const Nanoseconds reconvergence =
            reconvergence_of(part, health, rebuilt.paths(), recovery, Random(routing.seed + index));
        rebuilt.paths().set_health(health);
        result.trials[index] = {part, detection_of({part}, recovery, routing.seed), reconvergence,
                                audit_routes(rebuilt)};
      },
      on_progress);
  return result;
}

}  // namespace rocelab::fabric
