#pragma once

#include "fabric/ston/cluster.hpp"

namespace rocelab::fabric {

/// The flows of one job's AlltoAll, link by link.
class Exchange {
 public:
  /// The job must be one of the cluster's.
  Exchange(const Cluster& cluster, const Job& job);

  const FlowSet& flows() const { return flows_; }
  std::uint32_t gpus() const { return gpus_; }
  /// The links that it uses, ascending, each with how many flows.
  const std::vector<std::pair<Link, std::uint32_t>>& link_flows() const { return link_flows_; }

  /// The supernodes that its flows cross, and in which it has no GPU. They ascend.
  const std::vector<Supernode>& relays() const { return relays_; }
  /// Not zero for each flow that crosses one of these, which ascend.
  std::vector<std::uint8_t> flows_through(std::span<const Supernode> supernodes) const;

 private:
  void add_inner_flows(const Hardware& hardware, const Piece& piece);
  void add_passages(const Cluster& cluster, const Job& job);
  void count_links(const Hardware& hardware, const Placement& placement);

  FlowSet flows_;
  std::uint32_t gpus_;
  std::uint32_t links_each_;
  std::vector<std::pair<Link, std::uint32_t>> link_flows_;
  std::vector<Supernode> relays_;
};

/// Appends the links of a route, from its first port to its last, and returns the GPU of that.
Gpu add_route_links(const Cluster& cluster, Supernode from, const Route& route,
                    std::vector<Link>& links);

/// The source of each flow of a job's Exchange, in their order.
std::vector<Gpu> sources_of(const Job& job);

}  // namespace rocelab::fabric
