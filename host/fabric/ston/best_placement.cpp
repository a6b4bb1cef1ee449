#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "fabric/ston/best.hpp"

namespace rocelab::fabric {
namespace {

using Shares = std::vector<Share>;

/// The most supernodes that a job has by choice. Its routes take the square of this to find.
constexpr std::size_t widest = 64;

/// Those with a free GPU, the roomiest first.
std::vector<Supernode> roomy_supernodes(const Cluster& cluster) {
  std::vector<Supernode> roomy(cluster.hardware().supernodes());
  std::iota(roomy.begin(), roomy.end(), 0);
  std::erase_if(roomy, [&](Supernode one) { return cluster.free_in(one) == 0; });
  std::ranges::stable_sort(roomy, std::greater(),
                           [&](Supernode one) { return cluster.free_in(one); });
  return roomy;
}

/// The first `count`, and more if those have too little room.
std::vector<Supernode> first_of(const Cluster& cluster, std::span<const Supernode> supernodes,
                                std::size_t count, std::uint32_t gpus) {
  std::vector<Supernode> first;
  std::uint32_t room = 0;
  for (const Supernode supernode : supernodes) {
    if (first.size() >= count && room >= gpus) break;
    room += cluster.free_in(first.emplace_back(supernode));
  }
  return first;
}

enum class Filling : std::uint8_t { even, roomiest_first, roomiest_last };

/// The largest first. Empty if there is too little room.
Shares shares_of(const Cluster& cluster, std::span<const Supernode> supernodes, std::uint32_t gpus,
                 Filling filling) {
  Shares shares;
  for (const Supernode supernode : supernodes)
    shares.push_back({supernode, cluster.free_in(supernode)});
  std::ranges::stable_sort(shares, {}, &Share::gpus);
  if (filling == Filling::roomiest_first) std::ranges::reverse(shares);
  auto unfilled = static_cast<std::uint32_t>(shares.size());
  for (Share& share : shares)
    gpus -= share.gpus = std::min(share.gpus, filling == Filling::even ? gpus / unfilled-- : gpus);
  std::erase_if(shares, [&](const Share& share) { return share.gpus == 0 || gpus > 0; });
  std::ranges::sort(shares, std::greater(),
                    [](const Share& share) { return std::pair{share.gpus, ~share.supernode}; });
  return shares;
}

/// A job in one torus keeps its GPUs close together. Otherwise they lie all over it, first at its
/// ports, so that no row or column carries all their flows.
Placement placed(const Cluster& cluster, Shares shares) {
  std::ranges::sort(shares, {}, &Share::supernode);
  const unsigned side = cluster.hardware().torus().width();
  std::vector<unsigned> ranks(cluster.hardware().gpus_each());
  for (Gpu gpu = 0; gpu < ranks.size() && shares.size() > 1; ++gpu) {
    const unsigned diagonal = (gpu % side + side - gpu / side) % side;
    ranks[gpu] =
        (diagonal % 2 * side + diagonal % 4 * side / 2 + diagonal) * side + gpu / side * 3 % side;
  }
  Placement placement;
  for (const Share& share : shares) {
    std::vector<Gpu> gpus = cluster.free_gpus(share.supernode);
    std::ranges::stable_sort(gpus, {}, [&](Gpu gpu) { return ranks[gpu % ranks.size()]; });
    gpus.resize(share.gpus);
    std::ranges::sort(gpus);
    placement.push_back({share.supernode, std::move(gpus)});
  }
  return placement;
}

/// No other job exchanges meanwhile, so this one may have every port of the cluster, and the
/// circuits that are there serve as well as any.
std::optional<Proposal> scatter(const Cluster& cluster, std::uint32_t gpus) {
  constexpr std::uint32_t smallest = 5;
  const std::size_t wanted = gpus < smallest ? 1 : std::min<std::size_t>(gpus, widest);
  const std::vector<Supernode> chosen = first_of(cluster, roomy_supernodes(cluster), wanted, gpus);
  Placement placement = placed(cluster, shares_of(cluster, chosen, gpus, Filling::even));
  if (!cluster.wiring().connects(supernodes_of(placement))) return {};
  return Proposal{std::move(placement), cluster.wiring()};
}

/// Every flow that leaves a torus takes a port from some other job. This tries placements, and
/// keeps the one whose mapping costs least.
class Packer {
 public:
  Packer(const Cluster& cluster, std::uint32_t gpus)
      : cluster_(cluster), prospects_(cluster, gpus), roomy_(roomy_supernodes(cluster)) {}

  std::optional<Proposal> pack() {
    const Hardware& hardware = cluster_.hardware();
    const std::uint32_t gpus = prospects_.gpus();
    const std::size_t fewest = first_of(cluster_, roomy_, 0, gpus).size();
    const std::size_t most = std::min(
        widest, static_cast<std::size_t>(prospects_.dilation() * gpus / hardware.gpus_each()));
    // A supernode is of use for its free GPUs, as far as it has ports for them.
    std::vector<Supernode> ported = roomy_;
    std::ranges::stable_sort(ported, std::greater(), [&](Supernode one) {
      return std::min<double>(
          cluster_.free_in(one),
          1.5 * hardware.gpus_each() * std::popcount(prospects_.spare()[one]) / hardware.ports());
    });
    // An odd one out has no partner on each switch; and past one for each port, some flows need two
    // circuits.
    for (const std::size_t count :
         {fewest, most / 2 * 2, std::min<std::size_t>(most, hardware.ports()), fewest + 1}) {
      if (count < fewest) continue;
      for (const std::vector<Supernode>* const order : {&ported, &roomy_})
        consider(first_of(cluster_, *order, count, gpus));
    }
    while (improve()) {
    }
    if (!best_) return {};
    Wiring wiring = cluster_.wiring();
    for (Supernode supernode = 0; supernode < wiring.supernodes(); ++supernode) {
      for (Ocs ocs = 0; ocs < wiring.ports(); ++ocs) {
        if (const Supernode peer = best_->usable.peer(supernode, ocs); peer != Wiring::loose)
          wiring.join(supernode, peer, ocs);
      }
    }
    return Proposal{placed(cluster_, shares_), std::move(wiring), std::move(best_->usable)};
  }

 private:
  /// A few milliseconds. Once it has a placement, it tries no more past this.
  static constexpr std::uint64_t most_effort = 300'000;

  /// Of two that are alike in this, only one is tried.
  std::pair<std::uint32_t, PortSet> sort_of(Supernode supernode) const {
    return {cluster_.free_in(supernode), prospects_.spare()[supernode]};
  }

  double least_cost() const { return best_ ? best_->cost : INFINITY; }

  /// Swaps one supernode for another, the smallest share first. Returns whether that gained.
  bool improve() {
    const double before = least_cost();
    for (std::size_t place = shares_.size(); place-- > 0 && least_cost() == before;) {
      std::vector<Supernode> chosen;
      std::ranges::transform(shares_, std::back_inserter(chosen), &Share::supernode);
      std::set sorts{sort_of(chosen[place])};
      for (const Supernode other : roomy_) {
        if (effort_ > most_effort) return false;
        if (std::ranges::count(chosen, other) > 0 || !sorts.insert(sort_of(other)).second) continue;
        std::vector<Supernode> swapped = chosen;
        swapped[place] = other;
        consider(swapped);
      }
    }
    return least_cost() < before;
  }

  void consider(std::span<const Supernode> supernodes) {
    for (const Filling filling : {Filling::even, Filling::roomiest_first, Filling::roomiest_last}) {
      if (best_ && effort_ > most_effort) return;
      Shares shares = shares_of(cluster_, supernodes, prospects_.gpus(), filling);
      if (shares.empty() || !tried_.insert(shares).second) continue;
      std::optional<Mapping> mapping = map_by_demand(prospects_, shares, effort_);
      if (!mapping || (best_ && mapping->cost >= best_->cost)) continue;
      best_ = std::move(mapping);
      shares_ = std::move(shares);
    }
  }

  const Cluster& cluster_;
  Prospects prospects_;
  std::vector<Supernode> roomy_;
  std::set<Shares> tried_;
  std::uint64_t effort_ = 0;
  Shares shares_;
  std::optional<Mapping> best_;
};

}  // namespace

std::optional<Proposal> best_proposal(const Cluster& cluster, std::uint32_t gpus) {
  std::optional<Proposal> proposal;
  if (cluster.policy().phases == Phases::apart) proposal = scatter(cluster, gpus);
  return proposal ? proposal : Packer(cluster, gpus).pack();
}

}  // namespace rocelab::fabric
