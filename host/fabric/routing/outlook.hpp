#pragma once

#include "fabric/routing/paths.hpp"

namespace rocelab::fabric {

/// How good the way to a destination is by each link. A path is worth the product of its links'
/// healths and appeals, and a link the mean of the paths that it starts.
class Outlook {
 public:
  explicit Outlook(Paths& paths) : paths_(paths), ahead_(paths.topology().nodes()) {}

  /// One for each link. Without them all appeal alike.
  void set_appeals(std::vector<double> appeals) {
    appeals_ = std::move(appeals);
    ++stamp_;
  }

  /// Leaves the weights as they are if all links are alike.
  void weigh(Node destination, std::span<const Link> links, std::span<double> weights) {
    if (appeals_.empty() && !paths_.is_degraded()) return;
    const std::pair wanted{destination, paths_.edition()};
    if (std::exchange(known_for_, wanted) != wanted) ++stamp_;
    for (std::size_t index = 0; index < links.size(); ++index)
      weights[index] = worth_of(links[index]);
  }

 private:
  double worth_of(Link link) {
    return paths_.health()[link / 2] * (appeals_.empty() ? 1 : appeals_[link]) *
           worth_from(paths_.topology().end_of(link));
  }

  double worth_from(Node node) {
    if (ahead_[node].first == stamp_) return ahead_[node].second;
    const std::size_t first = links_.size();
    paths_.next_links(node, known_for_.first, links_);
    const std::size_t last = links_.size();
    double sum = 0;
    for (std::size_t index = first; index < last; ++index) sum += worth_of(links_[index]);
    links_.resize(first);
    ahead_[node] = {stamp_, last > first ? sum / static_cast<double>(last - first) : 1};
    return ahead_[node].second;
  }

  Paths& paths_;
  std::vector<double> appeals_;
  std::pair<Node, std::uint64_t> known_for_;
  std::uint64_t stamp_ = 1;
  /// For each node: the stamp under which its worth was found, and that.
  std::vector<std::pair<std::uint64_t, double>> ahead_;
  std::vector<Link> links_;
};

}  // namespace rocelab::fabric
