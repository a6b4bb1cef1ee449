#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "fabric/ston/best.hpp"

namespace rocelab::fabric {
namespace {

using Quotas = std::vector<Quota>;

/// A job is spread over more supernodes than this only if it does not fit otherwise. The time to
/// route a job grows with the square of their number.
constexpr std::size_t max_spread = 64;

/// The first `count` supernodes, and as many more as are needed to have `gpus` free GPUs.
std::vector<Supernode> prefix_with_room(const Cluster& cluster,
                                        std::span<const Supernode> supernodes, std::size_t count,
                                        std::uint32_t gpus) {
  std::vector<Supernode> prefix;
  std::uint32_t room = 0;
  for (const Supernode supernode : supernodes) {
    if (prefix.size() >= count && room >= gpus) break;
    room += cluster.free_in(prefix.emplace_back(supernode));
  }
  return prefix;
}

/// How to divide a job among supernodes: evenly, or by filling each in turn.
enum class Filling : std::uint8_t { even, emptiest_first, emptiest_last };

/// Divides `gpus` among the supernodes, and returns the quotas largest first. Empty if the GPUs do
/// not fit.
Quotas quotas_of(const Cluster& cluster, std::span<const Supernode> supernodes, std::uint32_t gpus,
                 Filling filling) {
  Quotas quotas;
  for (const Supernode supernode : supernodes)
    quotas.push_back({supernode, cluster.free_in(supernode)});
  std::ranges::stable_sort(quotas, {}, &Quota::gpus);
  if (filling == Filling::emptiest_first) std::ranges::reverse(quotas);
  // Each quota starts as the free GPUs of its supernode, and is cut to what the job takes there.
  // `gpus` counts down the GPUs still to place; if any remain, the job does not fit.
  auto quotas_left = static_cast<std::uint32_t>(quotas.size());
  for (Quota& quota : quotas)
    gpus -= quota.gpus =
        std::min(quota.gpus, filling == Filling::even ? gpus / quotas_left-- : gpus);
  std::erase_if(quotas, [&](const Quota& quota) { return quota.gpus == 0 || gpus > 0; });
  // The complement breaks ties in favour of the lowest supernode.
  std::ranges::sort(quotas, std::greater(),
                    [](const Quota& quota) { return std::pair{quota.gpus, ~quota.supernode}; });
  return quotas;
}

/// Picks the GPUs for each quota. A job in a single torus gets adjacent GPUs. Otherwise its GPUs
/// are spread along the diagonals of each torus, starting with those that have the optical ports,
/// so that no row or column carries all of their flows.
Placement choose_gpus(const Cluster& cluster, Quotas quotas) {
  std::ranges::sort(quotas, {}, &Quota::supernode);
  const unsigned side = cluster.hardware().torus().width();
  // GPUs with a low value are taken first. The term in brackets orders the diagonals, mostly even
  // before odd: on 8x8 the order is 0, 4, 2, 1, 6, 5, 3, 7. The last term orders the rows within a
  // diagonal, in steps that keep the chosen GPUs apart.
  std::vector<unsigned> priority(cluster.hardware().supernode_gpus());
  for (Gpu gpu = 0; gpu < priority.size() && quotas.size() > 1; ++gpu) {
    const unsigned diagonal = (gpu % side + side - gpu / side) % side;
    priority[gpu] =
        (diagonal % 2 * side + diagonal % 4 * side / 2 + diagonal) * side + gpu / side * 3 % side;
  }
  Placement placement;
  for (const Quota& quota : quotas) {
    std::vector<Gpu> gpus = cluster.free_gpus(quota.supernode);
    std::ranges::stable_sort(gpus, {}, [&](Gpu gpu) { return priority[gpu % priority.size()]; });
    gpus.resize(quota.gpus);
    std::ranges::sort(gpus);
    placement.push_back({quota.supernode, std::move(gpus)});
  }
  return placement;
}

/// Placement for Phases::apart. No other job communicates at the same time, so spreading this job
/// widely gains it more ports at no cost. The existing circuits are as good as any, and are kept.
std::optional<Proposal> spread_evenly(const Cluster& cluster, std::uint32_t gpus) {
  constexpr std::uint32_t min_to_spread = 5;
  const std::size_t count = gpus < min_to_spread ? 1 : std::min<std::size_t>(gpus, max_spread);
  const std::vector<Supernode> chosen =
      prefix_with_room(cluster, cluster.emptiest_first(), count, gpus);
  Placement placement = choose_gpus(cluster, quotas_of(cluster, chosen, gpus, Filling::even));
  if (!cluster.wiring().connects(supernodes_of(placement))) return {};
  return Proposal{std::move(placement), cluster.wiring()};
}

/// Placement for Phases::together, where every flow that leaves a torus takes port capacity from
/// other jobs. It tries a few initial sets of supernodes, improves the best by swapping supernodes,
/// and keeps the placement whose Mapping costs least.
class PlacementSearch {
 public:
  PlacementSearch(const Cluster& cluster, std::uint32_t gpus)
      : cluster_(cluster), model_(cluster, gpus), by_free_gpus_(cluster.emptiest_first()) {}

  std::optional<Proposal> run() {
    const Hardware& hardware = cluster_.hardware();
    const std::uint32_t gpus = model_.gpus();
    // The fewest supernodes that hold the job, and the most over which it may spread.
    const std::size_t min_count = prefix_with_room(cluster_, by_free_gpus_, 0, gpus).size();
    const double spread = model_.spread_factor() * gpus / hardware.supernode_gpus();
    const std::size_t max_count = std::min(max_spread, static_cast<std::size_t>(spread));
    // A second order of preference, in which free GPUs count only as far as there are spare ports
    // to serve them. A port is taken to serve 1.5 times its even share of a supernode's GPUs.
    std::vector<Supernode> by_usable_gpus = by_free_gpus_;
    std::ranges::stable_sort(by_usable_gpus, std::greater(), [&](Supernode supernode) {
      return std::min<double>(cluster_.free_in(supernode),
                              1.5 * hardware.supernode_gpus() *
                                  std::popcount(model_.spare()[supernode]) / hardware.ports());
    });
    // Try four numbers of supernodes: the fewest; the most that is even, since an odd number leaves
    // a port unmatched on every OCS; one per port, since many more cannot all have direct circuits;
    // and one more than the fewest.
    for (const std::size_t count :
         {min_count, max_count / 2 * 2, std::min<std::size_t>(max_count, hardware.ports()),
          min_count + 1}) {
      if (count < min_count) continue;
      for (const std::vector<Supernode>* const order : {&by_usable_gpus, &by_free_gpus_})
        consider(prefix_with_room(cluster_, *order, count, gpus));
    }
    while (improve()) {
    }
    if (!best_) return {};
    Wiring wiring = cluster_.wiring();
    for (const auto& [supernode, ocs] : hardware.all_ports()) {
      if (const Supernode peer = best_->usable.peer(supernode, ocs); peer != Wiring::no_peer)
        wiring.join(supernode, peer, ocs);
    }
    return Proposal{choose_gpus(cluster_, best_quotas_), std::move(wiring),
                    std::move(best_->usable)};
  }

 private:
  /// The search stops after this much work, a few milliseconds, provided that it has a placement.
  static constexpr std::uint64_t max_effort = 300'000;

  /// Supernodes with equal signatures are treated as interchangeable, so only one of them is tried.
  std::pair<std::uint32_t, PortSet> signature_of(Supernode supernode) const {
    return {cluster_.free_in(supernode), model_.spare()[supernode]};
  }

  double best_cost() const { return best_ ? best_->cost : INFINITY; }

  /// Tries replacing each chosen supernode by another, starting with the smallest quota. Returns
  /// whether the cost fell.
  bool improve() {
    const double cost_before = best_cost();
    for (std::size_t index = best_quotas_.size(); index-- > 0 && best_cost() == cost_before;) {
      std::vector<Supernode> chosen;
      std::ranges::transform(best_quotas_, std::back_inserter(chosen), &Quota::supernode);
      std::set seen{signature_of(chosen[index])};
      for (const Supernode other : by_free_gpus_) {
        if (effort_ > max_effort) return false;
        if (std::ranges::count(chosen, other) > 0 || !seen.insert(signature_of(other)).second)
          continue;
        std::vector<Supernode> swapped = chosen;
        swapped[index] = other;
        consider(swapped);
      }
    }
    return best_cost() < cost_before;
  }

  /// Tries each way of dividing the job among these supernodes, and keeps the cheapest so far.
  void consider(std::span<const Supernode> supernodes) {
    for (const Filling filling : {Filling::even, Filling::emptiest_first, Filling::emptiest_last}) {
      if (best_ && effort_ > max_effort) return;
      Quotas quotas = quotas_of(cluster_, supernodes, model_.gpus(), filling);
      if (quotas.empty() || !tried_quotas_.insert(quotas).second) continue;
      std::optional<Mapping> mapping = map_by_demand(model_, quotas, effort_);
      if (!mapping || (best_ && mapping->cost >= best_->cost)) continue;
      best_ = std::move(mapping);
      best_quotas_ = std::move(quotas);
    }
  }

  const Cluster& cluster_;
  CostModel model_;
  std::vector<Supernode> by_free_gpus_;
  std::set<Quotas> tried_quotas_;
  /// The steps that all calls of `map_by_demand` have taken so far.
  std::uint64_t effort_ = 0;
  /// The cheapest placement so far.
  Quotas best_quotas_;
  /// The circuits of that placement.
  std::optional<Mapping> best_;
};

}  // namespace

std::optional<Proposal> best_proposal(const Cluster& cluster, std::uint32_t gpus) {
  std::optional<Proposal> proposal;
  if (cluster.policy().phases == Phases::apart) proposal = spread_evenly(cluster, gpus);
  return proposal ? proposal : PlacementSearch(cluster, gpus).run();
}

}  // namespace rocelab::fabric
