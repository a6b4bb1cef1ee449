#include <algorithm>
#include <cmath>
#include <numeric>

#include "fabric/ston/best.hpp"
#include "fabric/ston/published.hpp"

namespace rocelab::fabric {
namespace {

using Shares = std::vector<Share>;

class Placer {
 public:
  Placer(const Cluster& cluster, std::uint32_t gpus)
      : cluster_(cluster),
        hardware_(cluster.hardware()),
        gpus_(gpus),
        shared_(shared_switches(cluster, gpus)),
        spare_(hardware_.supernodes()) {
    for (Supernode supernode = 0; supernode < hardware_.supernodes(); ++supernode) {
      for (Ocs ocs = 0; ocs < hardware_.ports(); ++ocs)
        spare_[supernode] +=
            (!cluster.is_used(supernode, ocs) || ocs + shared_ >= hardware_.ports()) &&
                    hardware_.works(supernode, ocs)
                ? 1
                : 0;
      if (cluster.free_in(supernode) > 0) roomy_.push_back(supernode);
    }
  }

  /// No other job exchanges meanwhile, so this one may have every port of the cluster, and the
  /// circuits that are there serve as well as any.
  std::optional<Proposal> scatter() {
    constexpr std::size_t widest = 64;
    constexpr std::uint32_t smallest = 5;
    std::ranges::stable_sort(roomy_, std::greater(),
                             [&](Supernode one) { return cluster_.free_in(one); });
    const std::size_t wanted = gpus_ < smallest ? 1 : std::min<std::size_t>(gpus_, widest);
    Placement placement = placed(spread_over(roomy_, wanted));
    if (!cluster_.wiring().connects(supernodes_of(placement))) return pack();
    return Proposal{std::move(placement), cluster_.wiring()};
  }

  /// Every flow that leaves a torus takes a port from some other job. So a job spreads only over
  /// its part of what the cluster is likely to leave empty.
  std::optional<Proposal> pack() {
    constexpr double most_dilation = 4;
    const std::uint32_t each = hardware_.gpus_each();
    const double busy = hardware_.gpus() - cluster_.free() + gpus_;
    const double expected = std::max(cluster_.recent_peak, 2 * busy);
    const double dilation = std::clamp(hardware_.gpus() / expected, 1.0, most_dilation);
    const std::size_t fewest = (gpus_ + each - 1) / each;
    const auto most = static_cast<std::size_t>(dilation * gpus_ / each);
    if (const std::optional<Supernode> home = snuggest(); home && most < 3)
      return Proposal{placed({{*home, gpus_}}), cluster_.wiring()};

    // A supernode is of use for its free GPUs, as far as it has ports for them.
    const auto worth = [&](Supernode one) {
      return std::min(cluster_.free_in(one) * 1.0, 1.5 * each * spare_[one] / hardware_.ports()) +
             cluster_.free_in(one) / 64.0;
    };
    std::ranges::stable_sort(roomy_, std::greater(), worth);
    Shares tight;
    for (const Piece& piece : best_fit(cluster_, gpus_))
      tight.push_back({piece.supernode, piece.size()});
    consider(tight, false);

    consider(filled(), false);
    consider(spread_over(roomy_, fewest), false);
    consider(spread_over(roomy_, fewest + 1), most > fewest);
    const auto empty = static_cast<std::size_t>(
        std::ranges::count_if(roomy_, [&](Supernode one) { return cluster_.is_empty(one); }));
    // An odd one out has no partner on each switch; and past one for each port, some flows need two
    // circuits.
    for (const std::size_t count :
         {std::min(most, empty) / 2 * 2, std::min<std::size_t>({most, empty, hardware_.ports()})}) {
      if (count > fewest + 1) consider(spread_over(roomy_, count), true);
    }

    if (!best_) return {};
    return Proposal{placed(best_->first), std::move(best_->second.wiring)};
  }

 private:
  /// Of those that hold the whole job, the fullest; but spare ports are better left to jobs that
  /// need them.
  std::optional<Supernode> snuggest() const {
    std::optional<std::pair<double, Supernode>> best;
    for (const Supernode supernode : roomy_) {
      const double waste = cluster_.free_in(supernode) +
                           1.0 * hardware_.gpus_each() * spare_[supernode] / hardware_.ports();
      if (cluster_.free_in(supernode) >= gpus_ && (!best || waste < best->first))
        best = {waste, supernode};
    }
    return best ? std::optional(best->second) : std::nullopt;
  }

  /// All of the best supernodes, and the rest where it fits best among those with ports for it.
  Shares filled() const {
    Shares shares;
    std::uint32_t left = gpus_;
    for (auto next = roomy_.begin(); left > 0; ++next) {
      Supernode chosen = *next;
      for (auto other = next; other != roomy_.end(); ++other) {
        const bool has_ports = spare_[*other] * hardware_.gpus_each() >= left * hardware_.ports();
        if (has_ports && cluster_.free_in(*other) >= left &&
            (cluster_.free_in(chosen) < left ||
             cluster_.free_in(*other) < cluster_.free_in(chosen)))
          chosen = *other;
      }
      left -= shares.emplace_back(Share{chosen, std::min(left, cluster_.free_in(chosen))}).gpus;
    }
    return shares;
  }

  /// As evenly as their room allows, over the first `count`, and more if those are too few.
  Shares spread_over(const std::vector<Supernode>& supernodes, std::size_t count) const {
    Shares shares;
    std::uint32_t room = 0;
    for (const Supernode supernode : supernodes) {
      if (shares.size() >= count && room >= gpus_) break;
      room += shares.emplace_back(Share{supernode, cluster_.free_in(supernode)}).gpus;
    }
    std::ranges::stable_sort(shares, {}, &Share::gpus);
    std::uint32_t left = gpus_;
    for (std::size_t index = 0; index < shares.size(); ++index)
      left -= shares[index].gpus =
          std::min(shares[index].gpus, left / static_cast<std::uint32_t>(shares.size() - index));
    std::erase_if(shares, [](const Share& share) { return share.gpus == 0; });
    return shares;
  }

  void consider(Shares shares, bool lavish) {
    std::ranges::sort(shares, {}, &Share::supernode);
    const std::uint32_t each = hardware_.gpus_each();
    double broken = 0;
    for (Share& share : shares) {
      // Ports are kept back for whoever has the supernode's other GPUs, now or later.
      const double others = each - share.gpus;
      const double part = share.gpus / (share.gpus + (lavish ? 0.05 : 1) * others);
      share.claim = std::max(1U, static_cast<std::uint32_t>((hardware_.ports() - shared_) * part));
      broken += cluster_.is_empty(share.supernode) && !lavish ? others / each : 0;
    }
    std::optional<Mapping> mapping =
        shares.size() > 1
            ? map_by_demand(cluster_, shares, shared_)
            : Mapping{cluster_.wiring(), 1.0 * gpus_ * gpus_ / (8 * hardware_.torus().width())};
    if (!mapping) return;
    // To break into an empty supernode costs later jobs too.
    mapping->cost *= 1 + broken * each / gpus_ / 2;
    if (!best_ || mapping->cost < best_->second.cost)
      best_.emplace(std::move(shares), std::move(*mapping));
  }

  /// A job in one torus keeps its GPUs close together. Otherwise they lie all over it, first at its
  /// ports, so that no row or column carries all their flows.
  Placement placed(Shares shares) const {
    std::ranges::sort(shares, {}, &Share::supernode);
    const unsigned side = hardware_.torus().width();
    std::vector<unsigned> ranks(hardware_.gpus_each());
    for (Gpu gpu = 0; gpu < ranks.size(); ++gpu) {
      const unsigned diagonal = (gpu % side + side - gpu / side) % side;
      ranks[gpu] = shares.size() == 1
                       ? 0
                       : (diagonal % 2 * side + diagonal % 4 * side / 2 + diagonal) * side +
                             gpu / side * 3 % side;
    }
    Placement placement;
    for (const Share& share : shares) {
      std::vector<Gpu> gpus = cluster_.free_gpus(share.supernode);
      std::ranges::stable_sort(gpus, {}, [&](Gpu gpu) { return ranks[gpu % ranks.size()]; });
      gpus.resize(share.gpus);
      std::ranges::sort(gpus);
      placement.push_back({share.supernode, std::move(gpus)});
    }
    return placement;
  }

  const Cluster& cluster_;
  const Hardware& hardware_;
  std::uint32_t gpus_;
  std::uint32_t shared_;
  /// How many ports of each supernode no route uses; and the supernodes with a free GPU.
  std::vector<std::uint32_t> spare_;
  std::vector<Supernode> roomy_;
  std::optional<std::pair<Shares, Mapping>> best_;
};

}  // namespace

std::uint32_t shared_switches(const Cluster& cluster, std::uint32_t gpus) {
  const std::uint32_t each = cluster.hardware().gpus_each();
  const auto is_ragged = [&](std::uint32_t size) { return size > each && size % each != 0; };
  std::size_t ragged = is_ragged(gpus) ? 1 : 0;
  for (const auto& [id, job] : cluster.jobs()) ragged += is_ragged(size_of(job.placement)) ? 1 : 0;
  const double busy = 1 - (1.0 * cluster.free() - gpus) / cluster.hardware().gpus();
  return ragged >= 2 && busy > 0.6 ? cluster.hardware().ports() / 2 : 0;
}

std::optional<Proposal> best_proposal(const Cluster& cluster, std::uint32_t gpus) {
  Placer placer(cluster, gpus);
  return cluster.policy().phases == Phases::apart ? placer.scatter() : placer.pack();
}

}  // namespace rocelab::fabric
