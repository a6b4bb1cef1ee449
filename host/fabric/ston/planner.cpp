#include "fabric/ston/planner.hpp"

#include <algorithm>
#include <cmath>

#include "fabric/ston/best.hpp"
#include "fabric/ston/published_policies.hpp"

namespace rocelab::fabric {
namespace {

using Kind = Policy::Kind;
using Part = Policy::Part;

Job routed(const Cluster& cluster, const Wiring& usable, const Placement& placement) {
  const Kind kind = cluster.policy().kind;
  return {placement, kind == Kind::best
                         ? balanced_routes(cluster, usable, placement)
                         : round_robin_routes(usable, placement, kind == Kind::fixed_spread)};
}

bool has_failed_gpu(const Job& job, const Hardware& hardware) {
  return std::ranges::any_of(job.placement, [&](const Piece& piece) {
    return std::ranges::any_of(piece.gpus, [&](Gpu gpu) { return !hardware.works(gpu); });
  });
}

}  // namespace

Cluster new_cluster(Hardware hardware, const Policy& policy) {
  Cluster cluster(std::move(hardware), policy);
  cluster.rewire(initial_wiring(cluster.hardware()));
  cluster.recent_peak = cluster.hardware().gpus();
  return cluster;
}

std::optional<Proposal> propose(const Cluster& cluster, std::uint32_t gpus) {
  if (cluster.free() < gpus) return {};
  const Policy& policy = cluster.policy();
  if (policy.kind == Kind::best) return best_proposal(cluster, gpus);
  Placement placement =
      policy.has(Part::placement) ? best_fit(cluster, gpus) : first_fit(cluster, gpus);
  Wiring wiring = policy.has(Part::mapping) && placement.size() > 1
                      ? map_circuits(cluster, placement)
                      : cluster.wiring();
  if (!wiring.connects(supernodes_of(placement))) return {};
  return Proposal{std::move(placement), std::move(wiring)};
}

Cluster::Rewiring admit(Cluster& cluster, const std::string& id, const Proposal& proposal) {
  Cluster::Rewiring rewiring = cluster.rewire(proposal.wiring);
  cluster.add(id, routed(cluster, proposal.usable ? *proposal.usable : proposal.wiring,
                         proposal.placement));
  cluster.recent_peak =
      std::max<double>(cluster.recent_peak, cluster.hardware().gpus() - cluster.free());
  return rewiring;
}

Job release(Cluster& cluster, const std::string& id) {
  // The 12th power makes the peak decay only when the cluster is almost empty. A lull in which some
  // jobs still run says little about future load.
  constexpr double decay = 0.95;
  Job job = cluster.remove(id);
  const double idle_share = 1.0 * cluster.free() / cluster.hardware().gpus();
  cluster.recent_peak *= 1 - (1 - decay) * std::pow(idle_share, 12);
  return job;
}

FailureResponse apply_hardware_change(Cluster& cluster, const Hardware& hardware) {
  const auto is_dead = [&](const Circuit& circuit) {
    return !hardware.works(circuit.a, circuit.ocs) || !hardware.works(circuit.b, circuit.ocs);
  };
  FailureResponse response;
  std::map<std::string, Placement> jobs_to_reroute;
  for (const auto& [id, job] : cluster.jobs()) {
    const bool partitioned = job.placement.size() > 1 && job.route_groups.empty();
    if (has_failed_gpu(job, hardware))
      response.evicted.push_back(id);
    else if (partitioned || std::ranges::any_of(cluster.circuits_of(job), is_dead))
      jobs_to_reroute[id] = job.placement;
  }
  for (const std::string& id : response.evicted) cluster.remove(id);
  // These jobs keep their GPUs but drop their routes, so that their dead circuits can be cut.
  for (const auto& [id, placement] : jobs_to_reroute) {
    cluster.remove(id);
    cluster.add(id, {placement});
  }
  cluster.replace_hardware(hardware);

  Wiring wiring = cluster.wiring();
  for (const Circuit& circuit : cluster.circuits()) {
    if (is_dead(circuit)) wiring.cut(circuit.a, circuit.ocs);
  }
  for (Ocs ocs = 0; ocs < hardware.ports(); ++ocs) wiring.pair_idle_ports(ocs, hardware);
  response.rewiring = cluster.rewire(wiring);
  for (const auto& [id, placement] : jobs_to_reroute) {
    const bool connected = wiring.connects(supernodes_of(placement));
    (connected ? response.rerouted : response.partitioned).push_back(id);
    if (!connected) continue;
    cluster.remove(id);
    cluster.add(id, routed(cluster, wiring, placement));
  }
  return response;
}

}  // namespace rocelab::fabric
