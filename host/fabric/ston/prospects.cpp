#include "fabric/ston/prospects.hpp"

#include <algorithm>
#include <bit>

namespace rocelab::fabric {
namespace {

constexpr double most_dilation = 4;
/// As parts of a port's cost. Half or twice these change the means little.
constexpr double rent_part = 0.375;
constexpr double reserve_part = 0.625;

double square(double value) { return value * value; }

}  // namespace

Prospects::Prospects(const Cluster& cluster, std::uint32_t gpus)
    : cluster_(cluster),
      gpus_(gpus),
      pinned_(cluster.hardware()),
      loads_(pinned_.port(pinned_.supernodes(), 0)),
      spare_(pinned_.supernodes()),
      port_cost_(square(1.0 * cluster.hardware().gpus_each() / pinned_.ports())) {
  const Hardware& hardware = cluster.hardware();
  for (Supernode supernode = 0; supernode < hardware.supernodes(); ++supernode) {
    for (Ocs ocs = 0; ocs < hardware.ports(); ++ocs) {
      if (cluster.is_used(supernode, ocs)) {
        const Supernode peer = cluster.wiring().peer(supernode, ocs);
        pinned_.join(supernode, peer, ocs);
        loads_[pinned_.port(supernode, ocs)] =
            (cluster.load_on(supernode, ocs) + cluster.load_on(peer, ocs)) / 2;
      } else if (hardware.works(supernode, ocs)) {
        spare_[supernode] |= PortSet{1} << ocs;
      }
    }
  }

  const double busy = hardware.gpus() - cluster.free() + gpus;
  dilation_ = std::clamp(hardware.gpus() / std::max(cluster.recent_peak, busy), 1.0, most_dilation);
  // A job has as many more flows for its load as it has more GPUs.
  double squares = square(gpus);
  for (const auto& [id, job] : cluster.jobs()) squares += square(size_of(job.placement));
  weight_ = squares / busy / gpus * square(busy / hardware.gpus() / dilation_) / dilation_;
  rent_ = rent_part * port_cost_ * weight_;
  reserve_ = dilation_ >= 2 || hardware.ports() < 8 ? 1 : 2;
}

double Prospects::outlook(Supernode supernode, std::uint32_t gpus, std::uint32_t ports) const {
  const Hardware& hardware = cluster_.hardware();
  const double spare = std::popcount(spare_[supernode]);
  const double free = cluster_.free_in(supernode);
  // The GPUs of jobs that use fewer ports than their part will want them once they are free.
  const double wanting = std::max(free, hardware.gpus_each() * spare / hardware.ports()) - gpus;
  // Half of what those send may leave the torus. Free GPUs that lie together save a job that.
  const double crowding = square(wanting / 2) / (spare - ports + 1);
  const double room = square(free - gpus) / hardware.ports();
  const double lacking = gpus < hardware.gpus_each() ? std::max(0.0, reserve_ - spare + ports) : 0;
  return weight_ * (crowding - room) + (gpus == 0 ? rent_ * ports : 0) +
         reserve_part * port_cost_ * square(lacking);
}

}  // namespace rocelab::fabric
