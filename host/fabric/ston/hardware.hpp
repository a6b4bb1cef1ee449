#pragma once

#include <map>
#include <set>

#include "fabric/ston/flow_set.hpp"
#include "fabric/topology/torus.hpp"

namespace rocelab::fabric {

using Supernode = std::uint32_t;
/// An optical circuit switch, and so also the port of any supernode that is cabled to it.
using Ocs = std::uint32_t;

/// Square tori, each with one port on every OCS. GPUs and links are numbered on through the
/// supernodes; a supernode's links are its torus's, and then one out of each port.
class Hardware {
 public:
  static constexpr std::uint32_t most_supernodes = 1024;
  static constexpr std::uint32_t most_ports = 64;
  static constexpr unsigned longest_side = 16;

  /// Throws InputError.
  Hardware(std::uint32_t supernodes, const Torus& torus, std::uint32_t ports);

  const Torus& torus() const { return torus_; }
  std::uint32_t supernodes() const { return supernodes_; }
  std::uint32_t ports() const { return ports_; }
  std::uint32_t gpus_each() const { return torus_.gpus(); }
  std::uint32_t gpus() const { return supernodes_ * gpus_each(); }
  std::uint32_t links_each() const { return torus_.links() + ports_; }
  std::uint32_t links() const { return supernodes_ * links_each(); }

  Supernode supernode_of(Gpu gpu) const { return gpu / gpus_each(); }
  /// The GPU that has this port.
  Gpu gpu_at(Supernode supernode, Ocs ocs) const {
    return supernode * gpus_each() + port_places_[ocs];
  }
  Link link_out(Supernode supernode, Ocs ocs) const {
    return supernode * links_each() + torus_.links() + ocs;
  }
  bool is_optical(Link link) const { return link % links_each() >= torus_.links(); }

  void set_failed(Gpu gpu, bool failed);
  void set_failed(Supernode supernode, Ocs ocs, bool failed);
  const std::set<Gpu>& failed_gpus() const { return failed_gpus_; }
  const std::set<std::pair<Supernode, Ocs>>& failed_ports() const { return failed_ports_; }
  /// A GPU that failed ones cut off from the greater part of its torus does not work either; nor
  /// does a port on a GPU that does not.
  bool works(Gpu gpu) const { return broken_[gpu] == 0; }
  bool works(Supernode supernode, Ocs ocs) const {
    return works(gpu_at(supernode, ocs)) && !failed_ports_.contains({supernode, ocs});
  }

  /// Appends the links between two working GPUs of one supernode: the torus's route or, if a failed
  /// GPU lies on that, a shortest way round. Returns whether it is such a detour.
  bool add_leg(Gpu from, Gpu to, std::vector<Link>& links) const;
  /// Of a link inside a torus.
  Gpu start_of(Link link) const {
    return link / links_each() * gpus_each() + link % links_each() / Torus::directions;
  }
  Gpu end_of(Link link) const {
    return link / links_each() * gpus_each() + torus_.end_of(link % links_each());
  }

 private:
  /// For each GPU of a torus, the link by which a search from `from` came to it.
  std::map<Gpu, Link> search(Gpu from) const;

  std::uint32_t supernodes_;
  Torus torus_;
  std::uint32_t ports_;
  std::vector<Gpu> port_places_;
  /// The route between each two GPUs of the first torus.
  Lists legs_;
  std::set<Gpu> failed_gpus_;
  std::set<std::pair<Supernode, Ocs>> failed_ports_;
  std::vector<std::uint8_t> broken_;
};

}  // namespace rocelab::fabric
