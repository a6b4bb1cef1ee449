#include <algorithm>
#include <cmath>
#include <numeric>

#include "fabric/ston/best.hpp"
#include "fabric/ston/exchange.hpp"
#include "fabric/ston/route_search.hpp"

namespace rocelab::fabric {
namespace {

constexpr std::uint8_t unchosen = 0xff;

/// Loads are counted in the job's own flows.
class Balancer {
 public:
  Balancer(const Cluster& cluster, const Wiring& usable, const Placement& placement)
      : cluster_(cluster),
        hardware_(cluster.hardware()),
        placement_(placement),
        loads_(hardware_.links()),
        fans_(2 * placement.size() * hardware_.ports()) {
    load_inner_flows();
    if (cluster.policy().phases == Phases::together) load_others();
    for (std::uint32_t to = 0; to < placement.size(); ++to) {
      RouteSearch search(usable, placement[to].supernode);
      for (std::uint32_t from = 0; from < placement.size(); ++from) {
        if (from != to) add_passage(from, to, search);
      }
    }
  }

  std::vector<Passage> balance() {
    // Each passage has a turn for one GPU at a time, so that none takes the best links for itself.
    // A second pass mends what the first chose before the links had filled; a large job's turns
    // are too fine to need it.
    for (int pass = 0; pass < (size_of(placement_) <= 512 ? 2 : 1); ++pass) {
      for (std::size_t gpu = 0; gpu < hardware_.gpus_each(); ++gpu) {
        for (std::size_t index = 0; index < passages_.size(); ++index) {
          if (gpu < passages_[index].choices.size()) choose(index, gpu);
        }
      }
    }
    for (Passage& passage : passages_) drop_unchosen(passage);
    return std::move(passages_);
  }

 private:
  /// The links between a port and all of a piece's GPUs, each with how many of those it serves.
  using Fan = std::vector<std::pair<Link, float>>;

  void load_inner_flows() {
    for (const Piece& piece : placement_) {
      for (const Gpu source : piece.gpus) {
        links_.clear();
        for (const Gpu destination : piece.gpus) hardware_.add_leg(source, destination, links_);
        for (const Link link : links_) ++loads_[link];
      }
    }
  }

  void load_others() {
    const std::uint32_t gpus = size_of(placement_);
    for (Supernode supernode = 0; supernode < hardware_.supernodes(); ++supernode) {
      for (Ocs ocs = 0; ocs < hardware_.ports(); ++ocs)
        loads_[hardware_.link_out(supernode, ocs)] =
            static_cast<float>(cluster_.load_on(supernode, ocs) * gpus);
    }
  }

  void add_passage(std::uint32_t from, std::uint32_t to, RouteSearch& search) {
    constexpr std::size_t enough = 4;
    constexpr std::size_t most = 16;
    const Supernode source = placement_[from].supernode;
    const std::uint32_t fewest = search.distance_from(source);
    Passage& passage = passages_.emplace_back(Passage{from, to});
    for (std::uint32_t circuits = fewest; circuits <= std::max(fewest + 1, 3U); ++circuits) {
      if (circuits > 2 && passage.routes.size() >= enough) break;
      std::vector<Route> more = search.routes_from(source, circuits, 1024);
      std::erase_if(more, [&](const Route& route) { return route.size() != circuits; });
      // An even sample, so that they do not all start at the lowest ports.
      const std::size_t room =
          circuits == 1 ? more.size() : most - std::min(most, passage.routes.size());
      for (std::size_t taken = 0; taken < std::min(room, more.size()); ++taken)
        passage.routes.push_back(more[taken * more.size() / std::min(room, more.size())]);
    }
    const bool by_source = placement_[from].size() >= placement_[to].size();
    passage.deal = by_source ? Passage::Deal::by_source : Passage::Deal::by_destination;
    passage.choices.assign(placement_[by_source ? from : to].size(), unchosen);
    first_middles_.push_back(middles_.size());
    for (const Route& route : passage.routes) {
      links_.clear();
      add_route_links(cluster_, source, route, links_);
      middles_.add(links_);
    }
  }

  const Fan& fan_of(std::uint32_t piece, Ocs ocs, bool outward) {
    std::optional<Fan>& fan =
        fans_[2 * (std::size_t{piece} * hardware_.ports() + ocs) + (outward ? 1 : 0)];
    if (fan) return *fan;
    const Gpu port = hardware_.gpu_at(placement_[piece].supernode, ocs);
    std::vector<Link> links;
    for (const Gpu gpu : placement_[piece].gpus)
      hardware_.add_leg(outward ? gpu : port, outward ? port : gpu, links);
    std::ranges::sort(links);
    Fan counted;
    for (const Link link : links) {
      if (counted.empty() || counted.back().first != link) counted.emplace_back(link, 0);
      ++counted.back().second;
    }
    return fan.emplace(std::move(counted));
  }

  /// One GPU's flows to or from all of another piece.
  struct Bundle {
    Supernode supernode;
    Gpu gpu;
    bool outward;
    std::uint32_t far_piece;
    float flows;

    Ocs near_end(const Route& route) const { return outward ? route.front() : route.back(); }
    Ocs far_end(const Route& route) const { return outward ? route.back() : route.front(); }
  };

  Bundle bundle_of(const Passage& passage, std::size_t gpu) const {
    const bool outward = passage.deal == Passage::Deal::by_source;
    const Piece& own = placement_[outward ? passage.from : passage.to];
    const std::uint32_t far = outward ? passage.to : passage.from;
    return {own.supernode, own.gpus[gpu], outward, far, static_cast<float>(placement_[far].size())};
  }

  /// Holds until `links_` is next used.
  std::span<const Link> leg_of(const Bundle& bundle, Ocs ocs) {
    const Gpu port = hardware_.gpu_at(bundle.supernode, ocs);
    links_.clear();
    hardware_.add_leg(bundle.outward ? bundle.gpu : port, bundle.outward ? port : bundle.gpu,
                      links_);
    return links_;
  }

  /// What the sum of the loads' fourth powers would gain.
  float cost_of(Link link, float flows) const {
    const float load = loads_[link] + flows / 2;
    return flows * load * load * load;
  }

  float cost_of(std::span<const Link> links, float flows) const {
    float cost = 0;
    for (const Link link : links) cost += cost_of(link, flows);
    return cost;
  }

  float cost_of(const Fan& fan) const {
    return std::transform_reduce(
        fan.begin(), fan.end(), 0.0F, std::plus(),
        [this](const Fan::value_type& rib) { return cost_of(rib.first, rib.second); });
  }

  /// `sign` is 1, or -1 to take it off again.
  void load(const Bundle& bundle, std::size_t index, std::size_t choice, float sign) {
    const Route& route = passages_[index].routes[choice];
    for (const Link link : leg_of(bundle, bundle.near_end(route)))
      loads_[link] += sign * bundle.flows;
    for (const Link link : middles_[first_middles_[index] + choice])
      loads_[link] += sign * bundle.flows;
    for (const auto& [link, flows] :
         fan_of(bundle.far_piece, bundle.far_end(route), !bundle.outward))
      loads_[link] += sign * flows;
  }

  void choose(std::size_t index, std::size_t gpu) {
    const std::vector<Route>& routes = passages_[index].routes;
    const Bundle bundle = bundle_of(passages_[index], gpu);
    std::uint8_t& chosen = passages_[index].choices[gpu];
    if (chosen != unchosen) load(bundle, index, chosen, -1);
    // Routes share their ends, and those cost the most to work out.
    end_costs_.assign(hardware_.ports(), {-1, -1});
    float least = INFINITY;
    for (std::size_t choice = 0; choice < routes.size(); ++choice) {
      const Ocs near = bundle.near_end(routes[choice]);
      const Ocs far = bundle.far_end(routes[choice]);
      float cost = cost_of(middles_[first_middles_[index] + choice], bundle.flows);
      if (cost >= least) continue;
      float& leg = end_costs_[near].first;
      if (leg < 0) leg = cost_of(leg_of(bundle, near), bundle.flows);
      cost += leg;
      if (cost >= least) continue;
      float& fan = end_costs_[far].second;
      if (fan < 0) fan = cost_of(fan_of(bundle.far_piece, far, !bundle.outward));
      cost += fan;
      if (cost < least)
        std::tie(least, chosen) = std::pair{cost, static_cast<std::uint8_t>(choice)};
    }
    load(bundle, index, chosen, 1);
  }

  static void drop_unchosen(Passage& passage) {
    std::vector<Route> kept;
    std::vector<std::uint8_t> places(passage.routes.size(), unchosen);
    for (std::uint8_t& choice : passage.choices) {
      if (places[choice] == unchosen) {
        places[choice] = static_cast<std::uint8_t>(kept.size());
        kept.push_back(passage.routes[choice]);
      }
      choice = places[choice];
    }
    passage.routes = std::move(kept);
  }

  const Cluster& cluster_;
  const Hardware& hardware_;
  const Placement& placement_;
  std::vector<float> loads_;
  std::vector<std::optional<Fan>> fans_;
  std::vector<Passage> passages_;
  /// The links of each route of each passage, from port to port.
  Lists middles_;
  std::vector<std::uint32_t> first_middles_;
  std::vector<Link> links_;
  /// For each port, of one bundle's leg and of its fan; negative until known.
  std::vector<std::pair<float, float>> end_costs_;
};

}  // namespace

std::vector<Passage> balanced_routes(const Cluster& cluster, const Wiring& usable,
                                     const Placement& placement) {
  if (placement.size() < 2) return {};
  return Balancer(cluster, usable, placement).balance();
}

}  // namespace rocelab::fabric
