#include <algorithm>
#include <cmath>

#include "fabric/routing/outlook.hpp"
#include "fabric/routing/router.hpp"

namespace rocelab::fabric {
namespace {

/// Each link has a price, which grows with its congestion and fades with time. A flow is split over
/// all shortest paths, and a path's part falls off exponentially with the sum of its prices. So
/// traffic moves until the paths that it uses are equally congested.
class LoadAware final : public Router {
 public:
  explicit LoadAware(Paths& paths)
      : topology_(paths.topology()), outlook_(paths), prices_(topology_.links()) {}

  void split(const FlowKey& flow, Node /*at*/, std::span<const Link> links,
             std::span<double> weights) override {
    outlook_.weigh(flow.destination, links, weights);
  }

  bool adapts() const override { return true; }

  bool observe(std::span<const LinkSample> links) override {
    // A larger step overshoots, since all sources answer the same sample.
    constexpr double step = 0.25;
    constexpr double fading = 0.02;
    std::vector<double> appeals(links.size());
    for (Link link = 0; link < links.size(); ++link) {
      prices_[link] += step * score_of(link, links[link]) - fading * prices_[link];
    }
    const double least = std::ranges::min(prices_);
    for (Link link = 0; link < links.size(); ++link)
      appeals[link] = std::exp(least - prices_[link]);
    outlook_.set_appeals(std::move(appeals));
    return true;
  }

 private:
  /// Use counts only as a link nears full, or a flow would stay in a queue to spare links that have
  /// room. A link with a queue is full whatever its counters say, and scores up to 1 more by the
  /// wait.
  double score_of(Link link, const LinkSample& sample) const {
    constexpr double full = 0.5;
    if (sample.queue_bytes <= 0) return full * std::pow(sample.utilization, 4);
    const Nanoseconds wait = sample.latency - topology_.terms_of(link).latency;
    return full + wait / (wait + base_round_trip);
  }

  const Topology& topology_;
  Outlook outlook_;
  std::vector<double> prices_;
};

}  // namespace

std::unique_ptr<Router> load_aware_router(Paths& paths) {
  return std::make_unique<LoadAware>(paths);
}

}  // namespace rocelab::fabric
