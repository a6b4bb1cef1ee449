#include "fabric/routing/funnel.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace rocelab::fabric {

void Funnel::open(Paths& paths, Router& router, const FlowKey& flow, Node node) {
  const Topology& topology = paths.topology();
  const auto first = static_cast<std::uint32_t>(steps_.size());
  links_.clear();
  paths.next_links(node, flow.destination, links_);
  if (links_.size() == 1) {
    steps_.push_back({links_.front(), topology.end_of(links_.front())});
  } else if (links_.size() > 1) {
    weights_.assign(links_.size(), 1);
    router.split(flow, node, links_, weights_);
    // A trickle would let a link hold back a flow that has as good as left it.
    const double trickle = std::ranges::max(weights_) / 256;
    if (!(trickle > 0)) std::ranges::fill(weights_, 1);
    std::ranges::replace_if(weights_, [&](double weight) { return weight < trickle; }, 0);
    const double sum = std::accumulate(weights_.begin(), weights_.end(), 0.0);
    for (std::size_t index = 0; index < links_.size(); ++index) {
      if (weights_[index] > 0)
        steps_.push_back({links_[index], topology.end_of(links_[index]), weights_[index] / sum});
    }
  }
  places_[node] = {stamp_, first, static_cast<std::uint32_t>(steps_.size()) - first};
  open_.emplace_back(node, first);
}

void Funnel::build(Paths& paths, Router& router, const FlowKey& flow,
                   std::span<const Gpu> sources) {
  stamp_ += 2;
  steps_.clear();
  order_.clear();
  for (const Gpu source : sources) {
    if (places_[source].stamp < stamp_) open(paths, router, flow, source);
    while (!open_.empty()) {
      auto& [node, next] = open_.back();
      Place& place = places_[node];
      const std::uint32_t last = place.first + place.count;
      while (next < last && places_[steps_[next].to].stamp > stamp_) ++next;
      if (next == last) {
        ++place.stamp;
        order_.push_back(node);
        open_.pop_back();
      } else if (places_[steps_[next].to].stamp == stamp_) {
        throw std::logic_error("a route loops at " + paths.topology()[node].name);
      } else {
        open(paths, router, flow, steps_[next].to);
      }
    }
  }
}

void Funnel::latencies(const Topology& topology, Values& values) const {
  look_ahead(values, 0, [&](double longest, Link link, double ahead) {
    return std::max(longest, ahead + Nanoseconds(topology.terms_of(link).latency).count());
  });
}

}  // namespace rocelab::fabric
