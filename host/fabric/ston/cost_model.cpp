#include "fabric/ston/cost_model.hpp"

#include <algorithm>
#include <bit>

namespace rocelab::fabric {
namespace {

constexpr double max_spread_factor = 4;
/// Fractions of `port_cost_`. Halving or doubling them has little effect on mean completion times.
constexpr double borrowing_factor = 0.375;
constexpr double reserve_factor = 0.625;

double square(double value) { return value * value; }

}  // namespace

CostModel::CostModel(const Cluster& cluster, std::uint32_t gpus)
    : cluster_(cluster),
      gpus_(gpus),
      pinned_(cluster.hardware()),
      loads_(pinned_.port(pinned_.supernodes(), 0)),
      spare_(pinned_.supernodes()),
      port_cost_(square(1.0 * cluster.hardware().supernode_gpus() / pinned_.ports())) {
  const Hardware& hardware = cluster.hardware();
  for (const auto& [supernode, ocs] : hardware.all_ports()) {
    if (cluster.is_used(supernode, ocs)) {
      const Supernode peer = cluster.wiring().peer(supernode, ocs);
      pinned_.join(supernode, peer, ocs);
      loads_[pinned_.port(supernode, ocs)] =
          (cluster.load_on(supernode, ocs) + cluster.load_on(peer, ocs)) / 2;
    } else if (hardware.works(supernode, ocs)) {
      spare_[supernode] |= PortSet{1} << ocs;
    }
  }

  // This counts the new job as running.
  const double busy_gpus = hardware.gpus() - cluster.free() + gpus;
  spread_factor_ = std::clamp(hardware.gpus() / std::max(cluster.recent_peak, busy_gpus), 1.0,
                              max_spread_factor);
  // The weight of future jobs is their typical size relative to this job's, because a job's flows
  // per unit of load grow with its size. The typical size is size_squares / busy_gpus, the mean
  // size of a busy GPU's job. The other factors lower the weight if the cluster is likely to have
  // room.
  double size_squares = square(gpus);
  for (const auto& [id, job] : cluster.jobs()) size_squares += square(size_of(job.placement));
  future_weight_ = size_squares / busy_gpus / gpus *
                   square(busy_gpus / hardware.gpus() / spread_factor_) / spread_factor_;
  borrowing_cost_ = borrowing_factor * port_cost_ * future_weight_;
  reserved_ports_ = spread_factor_ >= 2 || hardware.ports() < 8 ? 1 : 2;
}

/// A heuristic for the cost that future jobs will have in a supernode, once this job has taken
/// `gpus` GPUs and `ports` ports there.
double CostModel::future_cost(Supernode supernode, std::uint32_t gpus, std::uint32_t ports) const {
  const Hardware& hardware = cluster_.hardware();
  const double spare_ports = std::popcount(spare_[supernode]);
  const double free_gpus = cluster_.free_in(supernode);
  // The GPUs that will compete for the spare ports. They include busy GPUs whose jobs use less than
  // their share of ports, since those GPUs will be freed.
  const double competing_gpus =
      std::max(free_gpus, hardware.supernode_gpus() * spare_ports / hardware.ports()) - gpus;
  // `crowding` is the cost on the remaining ports if half of those GPUs' traffic leaves the torus.
  // `locality` is a credit for leaving free GPUs together, where a job keeps its traffic local.
  const double crowding = square(competing_gpus / 2) / (spare_ports - ports + 1);
  const double locality = square(free_gpus - gpus) / hardware.ports();
  const double reserve_shortfall =
      gpus < hardware.supernode_gpus() ? std::max(0.0, reserved_ports_ - spare_ports + ports) : 0;
  return future_weight_ * (crowding - locality) + (gpus == 0 ? borrowing_cost_ * ports : 0) +
         reserve_factor * port_cost_ * square(reserve_shortfall);
}

}  // namespace rocelab::fabric
