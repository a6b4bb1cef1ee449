#include "fabric/ston/exchange.hpp"

#include <algorithm>

namespace rocelab::fabric {
namespace {

/// The stretches between a piece's GPUs and its ports, each made when it is first needed.
class PortLegs {
 public:
  PortLegs(const Hardware& hardware, const Placement& placement, FlowSet& flows)
      : hardware_(hardware),
        placement_(placement),
        flows_(flows),
        legs_(2 * placement.size() * hardware.ports()) {}

  /// One for each of the piece's GPUs.
  const FlowSet::Stretch* of(std::uint32_t piece, Ocs ocs, bool outward) {
    std::vector<FlowSet::Stretch>& legs =
        legs_[2 * (std::size_t{piece} * hardware_.ports() + ocs) + (outward ? 1 : 0)];
    const Gpu port = hardware_.gpu_at(placement_[piece].supernode, ocs);
    for (const Gpu gpu : std::span(placement_[piece].gpus).subspan(legs.size())) {
      links_.clear();
      hardware_.add_leg(outward ? gpu : port, outward ? port : gpu, links_);
      legs.push_back(flows_.add_stretch(links_));
    }
    return legs.data();
  }

 private:
  const Hardware& hardware_;
  const Placement& placement_;
  FlowSet& flows_;
  std::vector<std::vector<FlowSet::Stretch>> legs_;
  std::vector<Link> links_;
};

}  // namespace

Gpu add_route_links(const Cluster& cluster, Supernode from, const Route& route,
                    std::vector<Link>& links) {
  const Hardware& hardware = cluster.hardware();
  Gpu at = hardware.gpu_at(from, route.front());
  for (const Ocs ocs : route) {
    hardware.add_leg(at, hardware.gpu_at(from, ocs), links);
    links.push_back(hardware.link_out(from, ocs));
    from = cluster.wiring().peer(from, ocs);
    at = hardware.gpu_at(from, ocs);
  }
  return at;
}

Exchange::Exchange(const Cluster& cluster, const Job& job)
    : gpus_(size_of(job.placement)), links_each_(cluster.hardware().links_each()) {
  flows_.reserve(std::size_t{gpus_} * (gpus_ - 1));
  for (const Piece& piece : job.placement) add_inner_flows(cluster.hardware(), piece);
  add_passages(cluster, job);
  flows_.index();
  count_links(cluster.hardware(), job.placement);
}

void Exchange::add_inner_flows(const Hardware& hardware, const Piece& piece) {
  std::vector<Link> links;
  for (const Gpu source : piece.gpus) {
    for (const Gpu destination : piece.gpus) {
      if (source == destination) continue;
      links.clear();
      hardware.add_leg(source, destination, links);
      flows_.add_flow({flows_.add_stretch(links)});
    }
  }
}

void Exchange::add_passages(const Cluster& cluster, const Job& job) {
  struct Way {
    const FlowSet::Stretch* out;
    FlowSet::Stretch middle;
    const FlowSet::Stretch* in;
  };
  PortLegs legs(cluster.hardware(), job.placement, flows_);
  std::vector<Way> ways;
  std::vector<Link> links;
  for (const Passage& passage : job.passages) {
    const Piece& from = job.placement[passage.from];
    ways.clear();
    for (const Route& route : passage.routes) {
      links.clear();
      add_route_links(cluster, from.supernode, route, links);
      ways.push_back({legs.of(passage.from, route.front(), true), flows_.add_stretch(links),
                      legs.of(passage.to, route.back(), false)});
    }
    const std::size_t destinations = job.placement[passage.to].size();
    for (std::size_t source = 0; source < from.size(); ++source) {
      for (std::size_t destination = 0; destination < destinations; ++destination) {
        const Way& way = ways[passage.route_of(source, destination, destinations)];
        flows_.add_flow({way.out[source], way.middle, way.in[destination]});
      }
    }
  }
}

void Exchange::count_links(const Hardware& hardware, const Placement& placement) {
  // A job in one supernode need not pay for the whole cluster's links.
  const Link base = placement.size() > 1 ? 0 : placement.front().supernode * links_each_;
  std::vector<std::uint32_t> counts(placement.size() > 1 ? hardware.links() : links_each_);
  for (std::uint32_t stretch = 0; stretch < flows_.stretches().size(); ++stretch) {
    for (const Link link : flows_.stretches()[stretch])
      counts[link - base] += static_cast<std::uint32_t>(flows_.members()[stretch].size());
  }
  for (Link index = 0; index < counts.size(); ++index) {
    if (counts[index] == 0) continue;
    const Supernode supernode =
        link_flows_.emplace_back(base + index, counts[index]).first / links_each_;
    if ((relays_.empty() || relays_.back() != supernode) &&
        !std::ranges::binary_search(placement, supernode, {}, &Piece::supernode))
      relays_.push_back(supernode);
  }
}

std::vector<std::uint8_t> Exchange::flows_through(std::span<const Supernode> supernodes) const {
  std::vector<std::uint8_t> crossing(flows_.paths().size());
  const auto is_there = [&](Link link) {
    return std::ranges::binary_search(supernodes, link / links_each_);
  };
  for (std::uint32_t stretch = 0; stretch < flows_.stretches().size(); ++stretch) {
    if (std::ranges::none_of(flows_.stretches()[stretch], is_there)) continue;
    for (const std::uint32_t flow : flows_.members()[stretch]) crossing[flow] = 1;
  }
  return crossing;
}

std::vector<Gpu> sources_of(const Job& job) {
  std::vector<Gpu> sources;
  for (const Piece& piece : job.placement) {
    for (const Gpu gpu : piece.gpus) sources.insert(sources.end(), piece.size() - 1, gpu);
  }
  for (const Passage& passage : job.passages) {
    for (const Gpu gpu : job.placement[passage.from].gpus)
      sources.insert(sources.end(), job.placement[passage.to].size(), gpu);
  }
  return sources;
}

}  // namespace rocelab::fabric
