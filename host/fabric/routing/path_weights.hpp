#pragma once

#include "fabric/routing/paths.hpp"

namespace rocelab::fabric {

/// Weights each next-hop link by the quality of the paths behind it, so that routers avoid trouble
/// that is several hops away. A link's weight is its health, times its preference, times the mean
/// weight of the next-hop links at its far end.
class PathWeights {
 public:
  explicit PathWeights(Paths& paths) : paths_(paths), cache_(paths.topology().nodes()) {}

  /// Sets a factor for each link. By default, all links are preferred equally.
  void set_preferences(std::vector<double> preferences) {
    preferences_ = std::move(preferences);
    ++generation_;
  }

  /// Sets the weight of each of `links`. Leaves `weights` unchanged if no link is degraded and
  /// there are no preferences.
  void weigh(Node destination, std::span<const Link> links, std::span<double> weights) {
    if (preferences_.empty() && !paths_.is_degraded()) return;
    const std::pair cache_key{destination, paths_.version()};
    if (std::exchange(cached_for_, cache_key) != cache_key) ++generation_;
    for (std::size_t index = 0; index < links.size(); ++index)
      weights[index] = link_weight(links[index]);
  }

 private:
  double link_weight(Link link) {
    return paths_.health()[link / 2] * (preferences_.empty() ? 1 : preferences_[link]) *
           node_weight(paths_.topology().end_of(link));
  }

  double node_weight(Node node) {
    if (cache_[node].first == generation_) return cache_[node].second;
    const std::size_t first = link_stack_.size();
    paths_.next_links(node, cached_for_.first, link_stack_);
    const std::size_t last = link_stack_.size();
    double sum = 0;
    for (std::size_t index = first; index < last; ++index) sum += link_weight(link_stack_[index]);
    link_stack_.resize(first);
    cache_[node] = {generation_, last > first ? sum / static_cast<double>(last - first) : 1};
    return cache_[node].second;
  }

  Paths& paths_;
  std::vector<double> preferences_;
  /// The destination and the Paths::version that the cache is for.
  std::pair<Node, std::uint64_t> cached_for_;
  /// Incrementing this invalidates the whole cache.
  std::uint64_t generation_ = 1;
  /// For each node, a generation and a weight. The weight is valid only in that generation.
  std::vector<std::pair<std::uint64_t, double>> cache_;
  /// The next-hop links of every `node_weight` call that is in progress.
  std::vector<Link> link_stack_;
};

}  // namespace rocelab::fabric
