#include <algorithm>
#include <cmath>

#include "fabric/routing/path_weights.hpp"
#include "fabric/routing/router.hpp"

namespace rocelab::fabric {
namespace {

/// Adaptive routing by link prices. A link's price rises with its congestion and decays over time.
/// A flow is split over all shortest paths, and a path's share falls exponentially with the sum of
/// its links' prices. Traffic therefore shifts until the paths in use are equally congested.
class LoadAware final : public Router {
 public:
  explicit LoadAware(Paths& paths)
      : topology_(paths.topology()), path_weights_(paths), prices_(topology_.links()) {}

  void split(const FlowKey& flow, Node /*at*/, std::span<const Link> links,
             std::span<double> weights) override {
    path_weights_.weigh(flow.destination, links, weights);
  }

  bool adapts() const override { return true; }

  bool observe(std::span<const LinkSample> links) override {
    // A larger step overshoots, because all sources react to the same sample at once.
    constexpr double price_step = 0.25;
    constexpr double decay = 0.02;
    std::vector<double> preferences(links.size());
    for (Link link = 0; link < links.size(); ++link) {
      prices_[link] += price_step * congestion_of(link, links[link]) - decay * prices_[link];
    }
    // Subtracting the lowest price scales all preferences alike, and makes the largest of them 1.
    const double lowest = std::ranges::min(prices_);
    for (Link link = 0; link < links.size(); ++link)
      preferences[link] = std::exp(lowest - prices_[link]);
    path_weights_.set_preferences(std::move(preferences));
    return true;
  }

 private:
  /// Scores the congestion of a link. A link without a queue scores up to 0.5. The fourth power
  /// makes utilization matter only near saturation; otherwise flows would stay in a queue to avoid
  /// links that still have room. A link with a queue scores 0.5, plus up to 1 for its queueing
  /// delay.
  double congestion_of(Link link, const LinkSample& sample) const {
    constexpr double saturated_score = 0.5;
    if (sample.queue_bytes <= 0) return saturated_score * std::pow(sample.utilization, 4);
    const Nanoseconds wait = sample.latency - topology_.spec_of(link).latency;
    return saturated_score + wait / (wait + base_round_trip);
  }

  const Topology& topology_;
  PathWeights path_weights_;
  std::vector<double> prices_;
};

}  // namespace

std::unique_ptr<Router> load_aware_router(Paths& paths) {
  return std::make_unique<LoadAware>(paths);
}

}  // namespace rocelab::fabric
