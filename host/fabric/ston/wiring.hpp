#pragma once

#include "fabric/ston/hardware.hpp"

namespace rocelab::fabric {

/// The circuits of all the optical switches. Each OCS connects disjoint pairs of supernodes.
class Wiring {
 public:
  static constexpr Supernode no_peer = ~0U;
  static constexpr std::uint32_t unreachable = ~0U;

  /// Starts with no circuits.
  explicit Wiring(const Hardware& hardware)
      : ports_(hardware.ports()), peers_(std::size_t{hardware.supernodes()} * ports_, no_peer) {}

  std::uint32_t ports() const { return ports_; }
  std::uint32_t supernodes() const { return static_cast<std::uint32_t>(peers_.size() / ports_); }
  /// A port's index among all ports of the cluster.
  std::size_t port(Supernode supernode, Ocs ocs) const {
    return std::size_t{supernode} * ports_ + ocs;
  }
  /// The supernode at the other end of the port's circuit, or `no_peer`.
  Supernode peer(Supernode supernode, Ocs ocs) const { return peers_[port(supernode, ocs)]; }

  void cut(Supernode supernode, Ocs ocs);
  /// Connects two supernodes, after cutting any circuits that their ports on this OCS had.
  void join(Supernode one, Supernode other, Ocs ocs);
  /// Connects the working ports of an OCS that have no circuit, in pairs by ascending supernode.
  void pair_idle_ports(Ocs ocs, const Hardware& hardware);

  /// For each supernode, the fewest circuits on a route from `supernode`, or `unreachable`.
  std::vector<std::uint32_t> distances_from(Supernode supernode) const;
  bool connects(std::span<const Supernode> supernodes) const;

 private:
  std::uint32_t ports_;
  std::vector<Supernode> peers_;
};

using SupernodePairs = std::vector<std::pair<Supernode, Supernode>>;

/// The pairs in one round of a round-robin tournament among `members`, which must be sorted. Round
/// n pairs the members whose indices add up to the nth triangular number (modulo the number of
/// rounds), or to the next sum not yet used. That order gives short paths after only a few rounds.
SupernodePairs tournament_round(std::span<const Supernode> members, Ocs round);

/// The wiring of a new cluster: OCS n has round n of a tournament among all supernodes.
Wiring initial_wiring(const Hardware& hardware);

}  // namespace rocelab::fabric
