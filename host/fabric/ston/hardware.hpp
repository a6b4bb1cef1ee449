#pragma once

#include <map>
#include <set>

#include "fabric/ston/flow_set.hpp"
#include "fabric/topology/torus.hpp"

namespace rocelab::fabric {

/// The index of a supernode, which is one 2D torus of GPUs.
using Supernode = std::uint32_t;
/// The index of an optical circuit switch (OCS). Port n of every supernode is cabled to OCS n, so
/// this also identifies a port within a supernode.
using Ocs = std::uint32_t;

/// The fixed parts of a STON cluster, and which of them have failed. Each supernode is a square
/// torus with one port on every OCS. GPUs and links are numbered consecutively across supernodes.
/// Within a supernode, the torus links come first, followed by one outgoing link for each port.
class Hardware {
 public:
  static constexpr std::uint32_t max_supernodes = 1024;
  static constexpr std::uint32_t max_ports = 64;
  static constexpr unsigned max_side = 16;

  /// Throws InputError if a size is out of range, or if the torus is not square.
  Hardware(std::uint32_t supernodes, const Torus& torus, std::uint32_t ports);

  const Torus& torus() const { return torus_; }
  std::uint32_t supernodes() const { return supernodes_; }
  std::uint32_t ports() const { return ports_; }
  std::uint32_t supernode_gpus() const { return torus_.gpus(); }
  std::uint32_t gpus() const { return supernodes_ * supernode_gpus(); }
  std::uint32_t supernode_links() const { return torus_.links() + ports_; }
  std::uint32_t links() const { return supernodes_ * supernode_links(); }

  /// Every optical port of the cluster, ordered by OCS and then by supernode.
  const std::vector<std::pair<Supernode, Ocs>>& all_ports() const { return all_ports_; }
  Supernode supernode_of(Gpu gpu) const { return gpu / supernode_gpus(); }
  /// The GPU that has this port.
  Gpu gpu_at(Supernode supernode, Ocs ocs) const {
    return supernode * supernode_gpus() + port_gpus_[ocs];
  }
  Link link_out(Supernode supernode, Ocs ocs) const {
    return supernode * supernode_links() + torus_.links() + ocs;
  }
  bool is_optical(Link link) const { return link % supernode_links() >= torus_.links(); }

  void set_failed(Gpu gpu, bool failed);
  void set_failed(Supernode supernode, Ocs ocs, bool failed);
  const std::set<Gpu>& failed_gpus() const { return failed_gpus_; }
  const std::set<std::pair<Supernode, Ocs>>& failed_ports() const { return failed_ports_; }
  /// A GPU also counts as not working if failed GPUs cut it off from the largest part of its torus.
  /// A port does not work if its GPU does not.
  bool works(Gpu gpu) const { return unusable_[gpu] == 0; }
  bool works(Supernode supernode, Ocs ocs) const {
    return works(gpu_at(supernode, ocs)) && !failed_ports_.contains({supernode, ocs});
  }

  /// Appends the links between two working GPUs of one supernode. That is the dimension-order route
  /// or, if a failed GPU blocks it, a shortest detour. Returns whether it took a detour.
  bool add_torus_path(Gpu from, Gpu to, std::vector<Link>& links) const;
  /// `start_of` and `end_of` apply to torus links only.
  Gpu start_of(Link link) const {
    return link / supernode_links() * supernode_gpus() +
           link % supernode_links() / Torus::directions;
  }
  Gpu end_of(Link link) const {
    return link / supernode_links() * supernode_gpus() + torus_.end_of(link % supernode_links());
  }

 private:
  /// A breadth-first search within one torus that avoids failed GPUs. Maps each GPU that it reaches
  /// to the link by which it arrived.
  std::map<Gpu, Link> search(Gpu from) const;

  std::uint32_t supernodes_;
  Torus torus_;
  std::uint32_t ports_;
  /// For each OCS, the GPU within a torus that has its port.
  std::vector<Gpu> port_gpus_;
  std::vector<std::pair<Supernode, Ocs>> all_ports_;
  /// The route between each pair of GPUs in supernode 0. Other supernodes add an offset to the
  /// links.
  PackedLists torus_routes_;
  std::set<Gpu> failed_gpus_;
  std::set<std::pair<Supernode, Ocs>> failed_ports_;
  /// For each GPU, 1 if it has failed or is cut off from the largest part of its torus.
  std::vector<std::uint8_t> unusable_;
};

}  // namespace rocelab::fabric
