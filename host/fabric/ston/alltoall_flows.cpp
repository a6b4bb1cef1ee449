#include "fabric/ston/alltoall_flows.hpp"

#include <algorithm>

namespace rocelab::fabric {
namespace {

/// The path segments between a piece's GPUs and its optical ports, created on first use.
class PortSegments {
 public:
  PortSegments(const Hardware& hardware, const Placement& placement, FlowSet& flows)
      : hardware_(hardware),
        placement_(placement),
        flows_(flows),
        segments_(2 * placement.size() * hardware.ports()) {}

  /// Returns an array with a segment for each GPU of the piece: to the port if `outward`, and
  /// otherwise from it.
  const FlowSet::Segment* of(std::uint32_t piece, Ocs ocs, bool outward) {
    std::vector<FlowSet::Segment>& segments =
        segments_[2 * (std::size_t{piece} * hardware_.ports() + ocs) + (outward ? 1 : 0)];
    const Gpu port_gpu = hardware_.gpu_at(placement_[piece].supernode, ocs);
    // The range is empty if an earlier call has made the segments.
    for (const Gpu gpu : std::span(placement_[piece].gpus).subspan(segments.size())) {
      links_.clear();
      hardware_.add_torus_path(outward ? gpu : port_gpu, outward ? port_gpu : gpu, links_);
      segments.push_back(flows_.add_segment(links_));
    }
    return segments.data();
  }

 private:
  const Hardware& hardware_;
  const Placement& placement_;
  FlowSet& flows_;
  /// Indexed by piece, then by port, then by direction.
  std::vector<std::vector<FlowSet::Segment>> segments_;
  std::vector<Link> links_;
};

}  // namespace

Gpu add_route_links(const Cluster& cluster, Supernode from, const Route& route,
                    std::vector<Link>& links) {
  const Hardware& hardware = cluster.hardware();
  Gpu at = hardware.gpu_at(from, route.front());
  for (const Ocs ocs : route) {
    hardware.add_torus_path(at, hardware.gpu_at(from, ocs), links);
    links.push_back(hardware.link_out(from, ocs));
    from = cluster.wiring().peer(from, ocs);
    at = hardware.gpu_at(from, ocs);
  }
  return at;
}

AlltoAllFlows::AlltoAllFlows(const Cluster& cluster, const Job& job)
    : gpus_(size_of(job.placement)), links_per_supernode_(cluster.hardware().supernode_links()) {
  flows_.reserve(std::size_t{gpus_} * (gpus_ - 1));
  for (const Piece& piece : job.placement) add_inner_flows(cluster.hardware(), piece);
  add_outer_flows(cluster, job);
  flows_.build_index();
  count_links(cluster.hardware(), job.placement);
}

void AlltoAllFlows::add_inner_flows(const Hardware& hardware, const Piece& piece) {
  std::vector<Link> links;
  for (const Gpu source : piece.gpus) {
    for (const Gpu destination : piece.gpus) {
      if (source == destination) continue;
      links.clear();
      hardware.add_torus_path(source, destination, links);
      flows_.add_flow({flows_.add_segment(links)});
    }
  }
}

void AlltoAllFlows::add_outer_flows(const Cluster& cluster, const Job& job) {
  // A route's three parts: from each source GPU to the first port, from that port to the last, and
  // from there to each destination GPU.
  struct RouteSegments {
    const FlowSet::Segment* out;
    FlowSet::Segment middle;
    const FlowSet::Segment* in;
  };
  PortSegments segments(cluster.hardware(), job.placement, flows_);
  std::vector<RouteSegments> routes;
  std::vector<Link> links;
  for (const RouteGroup& group : job.route_groups) {
    const Piece& from = job.placement[group.from];
    routes.clear();
    for (const Route& route : group.routes) {
      links.clear();
      add_route_links(cluster, from.supernode, route, links);
      routes.push_back({segments.of(group.from, route.front(), true), flows_.add_segment(links),
                        segments.of(group.to, route.back(), false)});
    }
    const std::size_t destinations = job.placement[group.to].size();
    for (std::size_t source = 0; source < from.size(); ++source) {
      for (std::size_t destination = 0; destination < destinations; ++destination) {
        const RouteSegments& parts = routes[group.route_of(source, destination, destinations)];
        flows_.add_flow({parts.out[source], parts.middle, parts.in[destination]});
      }
    }
  }
}

void AlltoAllFlows::count_links(const Hardware& hardware, const Placement& placement) {
  // A job within one supernode needs counters for that supernode's links only.
  const Link first_link =
      placement.size() > 1 ? 0 : placement.front().supernode * links_per_supernode_;
  std::vector<std::uint32_t> counts(placement.size() > 1 ? hardware.links() : links_per_supernode_);
  for (std::uint32_t segment = 0; segment < flows_.segments().size(); ++segment) {
    for (const Link link : flows_.segments()[segment])
      counts[link - first_link] += static_cast<std::uint32_t>(flows_.members()[segment].size());
  }
  for (Link index = 0; index < counts.size(); ++index) {
    if (counts[index] == 0) continue;
    const Supernode supernode =
        link_flows_.emplace_back(first_link + index, counts[index]).first / links_per_supernode_;
    if ((relays_.empty() || relays_.back() != supernode) &&
        !std::ranges::binary_search(placement, supernode, {}, &Piece::supernode))
      relays_.push_back(supernode);
  }
}

std::vector<std::uint8_t> AlltoAllFlows::flows_through(
    std::span<const Supernode> supernodes) const {
  std::vector<std::uint8_t> crossing(flows_.paths().size());
  const auto is_in_set = [&](Link link) {
    return std::ranges::binary_search(supernodes, link / links_per_supernode_);
  };
  for (std::uint32_t segment = 0; segment < flows_.segments().size(); ++segment) {
    if (std::ranges::none_of(flows_.segments()[segment], is_in_set)) continue;
    for (const std::uint32_t flow : flows_.members()[segment]) crossing[flow] = 1;
  }
  return crossing;
}

std::vector<Gpu> sources_of(const Job& job) {
  std::vector<Gpu> sources;
  for (const Piece& piece : job.placement) {
    for (const Gpu gpu : piece.gpus) sources.insert(sources.end(), piece.size() - 1, gpu);
  }
  for (const RouteGroup& group : job.route_groups) {
    for (const Gpu gpu : job.placement[group.from].gpus)
      sources.insert(sources.end(), job.placement[group.to].size(), gpu);
  }
  return sources;
}

}  // namespace rocelab::fabric
