#pragma once

#include <optional>

#include "fabric/ston/hardware.hpp"

namespace rocelab::fabric {

/// The circuits of all the optical switches. Each switch holds a matching of the supernodes.
class Wiring {
 public:
  static constexpr Supernode loose = ~0U;
  static constexpr std::uint32_t unreachable = ~0U;

  /// With no circuit.
  explicit Wiring(const Hardware& hardware)
      : ports_(hardware.ports()), peers_(std::size_t{hardware.supernodes()} * ports_, loose) {}

  std::uint32_t ports() const { return ports_; }
  std::uint32_t supernodes() const { return static_cast<std::uint32_t>(peers_.size() / ports_); }
  /// Numbers every port of the cluster.
  std::size_t port(Supernode supernode, Ocs ocs) const {
    return std::size_t{supernode} * ports_ + ocs;
  }
  Supernode peer(Supernode supernode, Ocs ocs) const { return peers_[port(supernode, ocs)]; }

  void cut(Supernode supernode, Ocs ocs);
  /// Cuts what the two ports held.
  void join(Supernode one, Supernode other, Ocs ocs);
  /// In ascending order, of those that work.
  void pair_loose_ports(Ocs ocs, const Hardware& hardware);

  /// How many circuits lie between a supernode and each other.
  std::vector<std::uint32_t> distances_from(Supernode supernode) const;
  bool connects(std::span<const Supernode> supernodes) const;

 private:
  std::uint32_t ports_;
  std::vector<Supernode> peers_;
};

using Pairs = std::vector<std::pair<Supernode, Supernode>>;

/// One round of a round-robin tournament among `members`, which ascend. The rounds come in the
/// order of the triangular numbers, so that the first few already give short paths.
Pairs tournament_round(std::span<const Supernode> members, Ocs round);

/// Each OCS has its round among all the supernodes.
Wiring first_wiring(const Hardware& hardware);

}  // namespace rocelab::fabric
