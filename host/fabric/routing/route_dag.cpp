#include "fabric/routing/route_dag.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace rocelab::fabric {

void RouteDag::expand(Paths& paths, Router& router, const FlowKey& flow, Node node) {
  const Topology& topology = paths.topology();
  const auto first = static_cast<std::uint32_t>(edges_.size());
  links_.clear();
  paths.next_links(node, flow.destination, links_);
  if (links_.size() == 1) {
    edges_.push_back({links_.front(), topology.end_of(links_.front())});
  } else if (links_.size() > 1) {
    weights_.assign(links_.size(), 1);
    router.split(flow, node, links_, weights_);
    // Drop negligible weights. A split flow keeps its proportions, so a congested link would
    // throttle the whole flow even if it carried almost none of it.
    const double negligible = std::ranges::max(weights_) / 256;
    if (!(negligible > 0)) std::ranges::fill(weights_, 1);
    std::ranges::replace_if(weights_, [&](double weight) { return weight < negligible; }, 0);
    const double sum = std::accumulate(weights_.begin(), weights_.end(), 0.0);
    for (std::size_t index = 0; index < links_.size(); ++index) {
      if (weights_[index] > 0)
        edges_.push_back({links_[index], topology.end_of(links_[index]), weights_[index] / sum});
    }
  }
  states_[node] = {stamp_, first, static_cast<std::uint32_t>(edges_.size()) - first};
  stack_.emplace_back(node, first);
}

void RouteDag::build(Paths& paths, Router& router, const FlowKey& flow,
                     std::span<const Gpu> sources) {
  stamp_ += 2;
  edges_.clear();
  post_order_.clear();
  for (const Gpu source : sources) {
    if (states_[source].stamp < stamp_) expand(paths, router, flow, source);
    while (!stack_.empty()) {
      auto& [node, next_edge] = stack_.back();
      NodeState& state = states_[node];
      const std::uint32_t end_edge = state.first + state.count;
      // Skip edges to finished nodes. A stamp above `stamp_` means finished, an equal one means
      // still on the stack, and a lower one means unvisited.
      while (next_edge < end_edge && states_[edges_[next_edge].to].stamp > stamp_) ++next_edge;
      if (next_edge == end_edge) {
        ++state.stamp;
        post_order_.push_back(node);
        stack_.pop_back();
      } else if (states_[edges_[next_edge].to].stamp == stamp_) {
        throw std::logic_error("a route loops at " + paths.topology()[node].name);
      } else {
        expand(paths, router, flow, edges_[next_edge].to);
      }
    }
  }
}

void RouteDag::latencies(const Topology& topology, Values& values) const {
  fold_upstream(values, 0, [&](double longest, Link link, double downstream) {
    return std::max(longest, downstream + Nanoseconds(topology.spec_of(link).latency).count());
  });
}

}  // namespace rocelab::fabric
