#pragma once

#include "fabric/ston/cluster.hpp"

namespace rocelab::fabric {

/// All flows of one job's AlltoAll, with the links that each takes.
class AlltoAllFlows {
 public:
  /// The job must be running on `cluster`.
  AlltoAllFlows(const Cluster& cluster, const Job& job);

  const FlowSet& flows() const { return flows_; }
  std::uint32_t gpus() const { return gpus_; }
  /// The links in use, in ascending order, each with its number of flows.
  const std::vector<std::pair<Link, std::uint32_t>>& link_flows() const { return link_flows_; }

  /// The supernodes that the flows cross but in which the job has no GPU, in ascending order.
  const std::vector<Supernode>& relays() const { return relays_; }
  /// For each flow, 1 if it crosses one of `supernodes`, and otherwise 0. `supernodes` must be
  /// sorted.
  std::vector<std::uint8_t> flows_through(std::span<const Supernode> supernodes) const;

 private:
  /// Inner flows stay within one supernode, and outer flows go from one to another.
  void add_inner_flows(const Hardware& hardware, const Piece& piece);
  void add_outer_flows(const Cluster& cluster, const Job& job);
  /// Fills `link_flows_` and `relays_`.
  void count_links(const Hardware& hardware, const Placement& placement);

  FlowSet flows_;
  std::uint32_t gpus_;
  std::uint32_t links_per_supernode_;
  std::vector<std::pair<Link, std::uint32_t>> link_flows_;
  std::vector<Supernode> relays_;
};

/// Appends a route's links, from its first optical port to its last. Returns the GPU that has the
/// last port.
Gpu add_route_links(const Cluster& cluster, Supernode from, const Route& route,
                    std::vector<Link>& links);

/// The source GPU of each flow, in the order in which AlltoAllFlows lists the job's flows.
std::vector<Gpu> sources_of(const Job& job);

}  // namespace rocelab::fabric
