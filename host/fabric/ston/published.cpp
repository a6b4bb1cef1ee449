#include "fabric/ston/published.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "fabric/ston/route_search.hpp"

namespace rocelab::fabric {
namespace {

/// `counts` has how many to take of each supernode.
Placement lowest_gpus(const Cluster& cluster, const std::vector<std::uint32_t>& counts) {
  Placement placement;
  for (Supernode supernode = 0; supernode < counts.size(); ++supernode) {
    if (counts[supernode] > 0)
      placement.emplace_back(Piece{supernode, cluster.free_gpus(supernode)})
          .gpus.resize(counts[supernode]);
  }
  return placement;
}

/// For each port: its circuit is on a running job's route, or joins two of its supernodes.
std::vector<bool> pinned_ports(const Cluster& cluster) {
  const Wiring& wiring = cluster.wiring();
  std::vector<bool> pinned(wiring.port(wiring.supernodes(), 0));
  std::vector<const Job*> member_of(wiring.supernodes());
  for (const auto& [id, job] : cluster.jobs()) {
    if (job.placement.size() < 2) continue;
    for (const Piece& piece : job.placement) member_of[piece.supernode] = &job;
    for (const Piece& piece : job.placement) {
      for (Ocs ocs = 0; ocs < wiring.ports(); ++ocs) {
        const Supernode peer = wiring.peer(piece.supernode, ocs);
        if (peer != Wiring::loose && member_of[peer] == &job) pinned[wiring.port(peer, ocs)] = true;
      }
    }
  }
  for (Supernode supernode = 0; supernode < wiring.supernodes(); ++supernode) {
    for (Ocs ocs = 0; ocs < wiring.ports(); ++ocs) {
      if (cluster.is_used(supernode, ocs)) pinned[wiring.port(supernode, ocs)] = true;
    }
  }
  return pinned;
}

}  // namespace

Placement first_fit(const Cluster& cluster, std::uint32_t gpus) {
  const std::uint32_t each = cluster.hardware().gpus_each();
  std::vector<std::uint32_t> counts(cluster.hardware().supernodes());
  std::uint32_t left = gpus;
  for (Supernode supernode = 0; supernode < counts.size() && left >= each; ++supernode) {
    if (cluster.free_in(supernode) == each) left -= counts[supernode] = each;
  }
  for (Supernode supernode = 0; supernode < counts.size() && left > 0 && left < each; ++supernode) {
    if (counts[supernode] == 0 && cluster.free_in(supernode) >= left)
      counts[supernode] = std::exchange(left, 0);
  }
  if (left == 0) return lowest_gpus(cluster, counts);
  left = gpus;
  for (Supernode supernode = 0; supernode < counts.size(); ++supernode)
    left -= counts[supernode] = std::min(left, cluster.free_in(supernode));
  return lowest_gpus(cluster, counts);
}

Placement best_fit(const Cluster& cluster, std::uint32_t gpus) {
  std::vector<Supernode> emptiest(cluster.hardware().supernodes());
  std::iota(emptiest.begin(), emptiest.end(), 0);
  const auto room_in = [&](Supernode supernode) { return cluster.free_in(supernode); };
  std::ranges::stable_sort(emptiest, std::greater(), room_in);
  std::vector<std::uint32_t> counts(emptiest.size());
  auto next = emptiest.begin();
  for (; room_in(*next) < gpus; ++next) gpus -= counts[*next] = room_in(*next);
  const auto too_full =
      std::find_if(next, emptiest.end(), [&](Supernode one) { return room_in(one) < gpus; });
  counts[*std::ranges::min_element(next, too_full, {}, room_in)] = gpus;
  return lowest_gpus(cluster, counts);
}

Wiring map_circuits(const Cluster& cluster, const Placement& placement) {
  const Hardware& hardware = cluster.hardware();
  const std::vector<bool> pinned = pinned_ports(cluster);
  Wiring wiring = cluster.wiring();
  std::vector<std::uint32_t> claims(hardware.supernodes());
  for (const Piece& piece : placement) {
    claims[piece.supernode] = std::max(
        2U, (hardware.ports() * piece.size() + hardware.gpus_each() - 1) / hardware.gpus_each());
  }
  for (Ocs ocs = 0; ocs < hardware.ports(); ++ocs) {
    std::vector<Supernode> members = supernodes_of(placement);
    std::erase_if(members, [&](Supernode one) {
      return claims[one] == 0 || pinned[wiring.port(one, ocs)] || !hardware.works(one, ocs);
    });
    for (const auto& [one, other] : tournament_round(members, ocs)) {
      wiring.join(one, other, ocs);
      --claims[one];
      --claims[other];
    }
    wiring.pair_loose_ports(ocs, hardware);
  }
  return wiring;
}

std::vector<Passage> routes_in_turn(const Wiring& wiring, const Placement& placement, bool spread) {
  std::vector<Passage> passages;
  for (std::uint32_t to = 0; to < placement.size() && placement.size() > 1; ++to) {
    RouteSearch search(wiring, placement[to].supernode);
    for (std::uint32_t from = 0; from < placement.size(); ++from) {
      if (from == to) continue;
      const Supernode source = placement[from].supernode;
      const std::uint32_t circuits = std::max(search.distance_from(source), spread ? 2U : 1U);
      const std::size_t flows = placement[from].gpus.size() * placement[to].size();
      passages.push_back({from, to, search.routes_from(source, circuits, flows)});
    }
  }
  return passages;
}

}  // namespace rocelab::fabric
