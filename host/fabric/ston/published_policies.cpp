#include "fabric/ston/published_policies.hpp"

#include <algorithm>
#include <utility>

#include "fabric/ston/route_search.hpp"

namespace rocelab::fabric {
namespace {

/// Takes the lowest `counts[s]` free GPUs of each supernode s.
Placement lowest_gpus(const Cluster& cluster, const std::vector<std::uint32_t>& counts) {
  Placement placement;
  for (Supernode supernode = 0; supernode < counts.size(); ++supernode) {
    if (counts[supernode] > 0)
      placement.emplace_back(Piece{supernode, cluster.free_gpus(supernode)})
          .gpus.resize(counts[supernode]);
  }
  return placement;
}

/// For each port, whether its circuit must be kept: it is on a running job's route, or it connects
/// two supernodes of one running job.
std::vector<bool> pinned_ports(const Cluster& cluster) {
  const Wiring& wiring = cluster.wiring();
  std::vector<bool> pinned(wiring.port(wiring.supernodes(), 0));
  // For each supernode, the latest job of the loop below that has GPUs in it.
  std::vector<const Job*> member_of(wiring.supernodes());
  for (const auto& [id, job] : cluster.jobs()) {
    if (job.placement.size() < 2) continue;
    for (const Piece& piece : job.placement) member_of[piece.supernode] = &job;
    for (const Piece& piece : job.placement) {
      for (Ocs ocs = 0; ocs < wiring.ports(); ++ocs) {
        const Supernode peer = wiring.peer(piece.supernode, ocs);
        if (peer != Wiring::no_peer && member_of[peer] == &job)
          pinned[wiring.port(peer, ocs)] = true;
      }
    }
  }
  for (const auto& [supernode, ocs] : cluster.hardware().all_ports()) {
    if (cluster.is_used(supernode, ocs)) pinned[wiring.port(supernode, ocs)] = true;
  }
  return pinned;
}

}  // namespace

Placement first_fit(const Cluster& cluster, std::uint32_t gpus) {
  const std::uint32_t torus_gpus = cluster.hardware().supernode_gpus();
  std::vector<std::uint32_t> counts(cluster.hardware().supernodes());
  std::uint32_t gpus_left = gpus;
  // Take wholly free supernodes, and then put the remainder in the first other one that has room.
  for (Supernode supernode = 0; supernode < counts.size() && gpus_left >= torus_gpus; ++supernode) {
    if (cluster.free_in(supernode) == torus_gpus) gpus_left -= counts[supernode] = torus_gpus;
  }
  for (Supernode supernode = 0;
       supernode < counts.size() && gpus_left > 0 && gpus_left < torus_gpus; ++supernode) {
    if (counts[supernode] == 0 && cluster.free_in(supernode) >= gpus_left)
      counts[supernode] = std::exchange(gpus_left, 0);
  }
  if (gpus_left == 0) return lowest_gpus(cluster, counts);
  // That failed, so start again, and take free GPUs in order of supernode.
  gpus_left = gpus;
  for (Supernode supernode = 0; supernode < counts.size(); ++supernode)
    gpus_left -= counts[supernode] = std::min(gpus_left, cluster.free_in(supernode));
  return lowest_gpus(cluster, counts);
}

Placement best_fit(const Cluster& cluster, std::uint32_t gpus) {
  const std::vector<Supernode> emptiest = cluster.emptiest_first();
  const auto room_in = [&](Supernode supernode) { return cluster.free_in(supernode); };

  std::vector<std::uint32_t> counts(cluster.hardware().supernodes());
  // Fill the emptiest supernodes until the remainder fits in one. Then put the remainder in the
  // fullest supernode that has room for it.
  auto next = emptiest.begin();
  for (; room_in(*next) < gpus; ++next) gpus -= counts[*next] = room_in(*next);
  const auto first_too_full =
      std::find_if(next, emptiest.end(), [&](Supernode one) { return room_in(one) < gpus; });
  counts[*std::ranges::min_element(next, first_too_full, {}, room_in)] = gpus;
  return lowest_gpus(cluster, counts);
}

Wiring map_circuits(const Cluster& cluster, const Placement& placement) {
  const Hardware& hardware = cluster.hardware();
  const std::vector<bool> pinned = pinned_ports(cluster);
  Wiring wiring = cluster.wiring();
  // A piece may take its GPUs' share of the supernode's ports, rounded up, and at least two.
  std::vector<std::uint32_t> port_budget(hardware.supernodes());
  for (const Piece& piece : placement) {
    port_budget[piece.supernode] =
        std::max(2U, (hardware.ports() * piece.size() - 1) / hardware.supernode_gpus() + 1);
  }
  for (Ocs ocs = 0; ocs < hardware.ports(); ++ocs) {
    std::vector<Supernode> members = supernodes_of(placement);
    std::erase_if(members, [&](Supernode one) {
      return port_budget[one] == 0 || pinned[wiring.port(one, ocs)] || !hardware.works(one, ocs);
    });
    for (const auto& [one, other] : tournament_round(members, ocs)) {
      wiring.join(one, other, ocs);
      --port_budget[one];
      --port_budget[other];
    }
    wiring.pair_idle_ports(ocs, hardware);
  }
  return wiring;
}

std::vector<RouteGroup> round_robin_routes(const Wiring& wiring, const Placement& placement,
                                           bool spread) {
  std::vector<RouteGroup> route_groups;
  for (std::uint32_t to = 0; to < placement.size() && placement.size() > 1; ++to) {
    RouteSearch search(wiring, placement[to].supernode);
    for (std::uint32_t from = 0; from < placement.size(); ++from) {
      if (from == to) continue;
      const Supernode source = placement[from].supernode;
      const std::uint32_t circuits = std::max(search.distance_from(source), spread ? 2U : 1U);
      const std::size_t flows = placement[from].gpus.size() * placement[to].size();
      route_groups.push_back({from, to, search.routes_from(source, circuits, flows)});
    }
  }
  return route_groups;
}

}  // namespace rocelab::fabric
