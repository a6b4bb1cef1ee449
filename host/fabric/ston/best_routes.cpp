#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/container/flat_map.hpp>

#include "fabric/ston/alltoall_flows.hpp"
#include "fabric/ston/best.hpp"
#include "fabric/ston/route_search.hpp"

namespace rocelab::fabric {
namespace {

/// In RouteGroup::choices, marks a GPU that has no route yet.
constexpr std::uint8_t unchosen = 0xff;

/// Assigns routes greedily, to minimize the sum of the fourth powers of all link loads. That sum is
/// dominated by the busiest links, but still rewards relieving the others. Loads are counted in
/// flows of this job.
///
/// The unit of assignment is a Bundle: one GPU's flows to or from another piece. Its path has three
/// parts: the near links between its GPU and a port, the route from that port to a port of the far
/// supernode, and the fan from there to all GPUs of the far piece.
class RouteBalancer {
 public:
  RouteBalancer(const Cluster& cluster, const Wiring& usable, const Placement& placement)
      : cluster_(cluster),
        hardware_(cluster.hardware()),
        placement_(placement),
        link_loads_(hardware_.links()),
        fans_(2 * placement.size() * hardware_.ports()) {
    load_inner_flows();
    if (cluster.policy().phases == Phases::together) load_other_jobs();
    for (std::uint32_t to = 0; to < placement.size(); ++to) {
      RouteSearch search(usable, placement[to].supernode);
      for (std::uint32_t from = 0; from < placement.size(); ++from) {
        if (from != to) add_route_group(from, to, search);
      }
    }
  }

  /// Here and in the functions below, a `gpu_index` counts within the GPU's piece.
  std::vector<RouteGroup> balance() {
    // The route groups take turns, one GPU at a time, so that no group takes all the best links. A
    // second pass revises the choices that were made while the links were still empty. A large job
    // does not need it, because each of its choices moves little load.
    for (int pass = 0; pass < (size_of(placement_) <= 512 ? 2 : 1); ++pass) {
      for (std::size_t gpu_index = 0; gpu_index < hardware_.supernode_gpus(); ++gpu_index) {
        for (std::size_t index = 0; index < groups_.size(); ++index) {
          if (gpu_index < groups_[index].choices.size()) choose(index, gpu_index);
        }
      }
    }
    for (RouteGroup& group : groups_) drop_unchosen(group);
    return std::move(groups_);
  }

 private:
  /// The torus links between a port and all GPUs of a piece, each with the number of GPUs it
  /// serves.
  using FanLinks = boost::container::flat_map<Link, float>;

  /// Adds the flows within each piece, whose routes are fixed.
  void load_inner_flows() {
    for (const Piece& piece : placement_) {
      for (const Gpu source : piece.gpus) {
        links_.clear();
        for (const Gpu destination : piece.gpus)
          hardware_.add_torus_path(source, destination, links_);
        for (const Link link : links_) ++link_loads_[link];
      }
    }
  }

  /// Adds the running jobs' load on each optical link, converted to flows of this job.
  void load_other_jobs() {
    const std::uint32_t gpus = size_of(placement_);
    for (const auto& [supernode, ocs] : hardware_.all_ports())
      link_loads_[hardware_.link_out(supernode, ocs)] =
          static_cast<float>(cluster_.load_on(supernode, ocs) * gpus);
  }

  /// Adds the candidate routes between two pieces: all direct circuits, and a sample of the
  /// shortest relayed routes.
  void add_route_group(std::uint32_t from, std::uint32_t to, RouteSearch& search) {
    constexpr std::size_t enough_routes = 4;
    constexpr std::size_t max_routes = 16;
    const Supernode source = placement_[from].supernode;
    const std::uint32_t min_hops = search.distance_from(source);
    RouteGroup& group = groups_.emplace_back(RouteGroup{from, to});
    for (std::uint32_t circuits = min_hops; circuits <= std::max(min_hops + 1, 3U); ++circuits) {
      if (circuits > 2 && group.routes.size() >= enough_routes) break;
      std::vector<Route> found = search.routes_from(source, circuits, 1024);
      std::erase_if(found, [&](const Route& route) { return route.size() != circuits; });
      // Sample evenly, so that the candidates do not all start at the lowest ports.
      const std::size_t room =
          circuits == 1 ? found.size() : max_routes - std::min(max_routes, group.routes.size());
      for (std::size_t taken = 0; taken < std::min(room, found.size()); ++taken)
        group.routes.push_back(found[taken * found.size() / std::min(room, found.size())]);
    }
    const bool by_source = placement_[from].size() >= placement_[to].size();
    group.assignment =
        by_source ? RouteGroup::Assignment::by_source : RouteGroup::Assignment::by_destination;
    group.choices.assign(placement_[by_source ? from : to].size(), unchosen);
    first_routes_.push_back(route_links_.size());
    for (const Route& route : group.routes) {
      links_.clear();
      add_route_links(cluster_, source, route, links_);
      route_links_.add(links_);
    }
  }

  /// The links from all of a piece's GPUs to its port on `ocs` or, unless `outward`, the other way.
  const FanLinks& fan_links(std::uint32_t piece, Ocs ocs, bool outward) {
    std::optional<FanLinks>& fan =
        fans_[2 * (std::size_t{piece} * hardware_.ports() + ocs) + (outward ? 1 : 0)];
    if (fan) return *fan;
    const Gpu port_gpu = hardware_.gpu_at(placement_[piece].supernode, ocs);
    std::vector<Link> links;
    for (const Gpu gpu : placement_[piece].gpus)
      hardware_.add_torus_path(outward ? gpu : port_gpu, outward ? port_gpu : gpu, links);
    fan.emplace();
    for (const Link link : links) ++(*fan)[link];
    return *fan;
  }

  /// One GPU's flows to or from all of another piece.
  struct Bundle {
    Supernode supernode;
    Gpu gpu;
    /// Whether `gpu` is the source of the flows, rather than their destination.
    bool outward;
    std::uint32_t far_piece;
    float flows;

    Ocs near_end(const Route& route) const { return outward ? route.front() : route.back(); }
    Ocs far_end(const Route& route) const { return outward ? route.back() : route.front(); }
  };

  Bundle bundle_of(const RouteGroup& group, std::size_t gpu_index) const {
    const bool outward = group.assignment == RouteGroup::Assignment::by_source;
    const Piece& own = placement_[outward ? group.from : group.to];
    const std::uint32_t far = outward ? group.to : group.from;
    return {own.supernode, own.gpus[gpu_index], outward, far,
            static_cast<float>(placement_[far].size())};
  }

  /// The torus links between the bundle's GPU and its port on `ocs`. The result is valid until
  /// `links_` is next modified.
  std::span<const Link> near_links(const Bundle& bundle, Ocs ocs) {
    const Gpu port_gpu = hardware_.gpu_at(bundle.supernode, ocs);
    links_.clear();
    hardware_.add_torus_path(bundle.outward ? bundle.gpu : port_gpu,
                             bundle.outward ? port_gpu : bundle.gpu, links_);
    return links_;
  }

  /// The cost of adding `flows` to a link: a quarter of the rise in the fourth power of its load,
  /// estimated from the slope halfway through the rise.
  float cost_of(Link link, float flows) const {
    const float load = link_loads_[link] + flows / 2;
    return flows * load * load * load;
  }

  float cost_of(std::span<const Link> links, float flows) const {
    float cost = 0;
    for (const Link link : links) cost += cost_of(link, flows);
    return cost;
  }

  float cost_of(const FanLinks& fan) const {
    return std::transform_reduce(
        fan.begin(), fan.end(), 0.0F, std::plus(),
        [this](const FanLinks::value_type& entry) { return cost_of(entry.first, entry.second); });
  }

  /// Adds the bundle's flows to the links of a route or, if `sign` is -1, removes them.
  void add_load(const Bundle& bundle, std::size_t group, std::size_t choice, float sign) {
    const Route& route = groups_[group].routes[choice];
    for (const Link link : near_links(bundle, bundle.near_end(route)))
      link_loads_[link] += sign * bundle.flows;
    for (const Link link : route_links_[first_routes_[group] + choice])
      link_loads_[link] += sign * bundle.flows;
    for (const auto& [link, flows] :
         fan_links(bundle.far_piece, bundle.far_end(route), !bundle.outward))
      link_loads_[link] += sign * flows;
  }

  /// Gives the cheapest route to one bundle of the route group with the index `group`.
  void choose(std::size_t group, std::size_t gpu_index) {
    const std::vector<Route>& routes = groups_[group].routes;
    const Bundle bundle = bundle_of(groups_[group], gpu_index);
    std::uint8_t& chosen = groups_[group].choices[gpu_index];
    if (chosen != unchosen) add_load(bundle, group, chosen, -1);
    // Many routes share their first or last port, so cache the costs of the two ends.
    end_costs_.assign(hardware_.ports(), {-1, -1});
    float lowest_cost = INFINITY;
    for (std::size_t choice = 0; choice < routes.size(); ++choice) {
      const Ocs near = bundle.near_end(routes[choice]);
      const Ocs far = bundle.far_end(routes[choice]);
      float cost = cost_of(route_links_[first_routes_[group] + choice], bundle.flows);
      if (cost >= lowest_cost) continue;
      float& near_cost = end_costs_[near].first;
      if (near_cost < 0) near_cost = cost_of(near_links(bundle, near), bundle.flows);
      cost += near_cost;
      if (cost >= lowest_cost) continue;
      float& fan_cost = end_costs_[far].second;
      if (fan_cost < 0) fan_cost = cost_of(fan_links(bundle.far_piece, far, !bundle.outward));
      cost += fan_cost;
      if (cost < lowest_cost)
        std::tie(lowest_cost, chosen) = std::pair{cost, static_cast<std::uint8_t>(choice)};
    }
    add_load(bundle, group, chosen, 1);
  }

  /// Removes the routes that no GPU chose, and renumbers the choices.
  static void drop_unchosen(RouteGroup& group) {
    std::vector<Route> kept;
    std::vector<std::uint8_t> new_index(group.routes.size(), unchosen);
    for (std::uint8_t& choice : group.choices) {
      if (new_index[choice] == unchosen) {
        new_index[choice] = static_cast<std::uint8_t>(kept.size());
        kept.push_back(group.routes[choice]);
      }
      choice = new_index[choice];
    }
    group.routes = std::move(kept);
  }

  const Cluster& cluster_;
  const Hardware& hardware_;
  const Placement& placement_;
  std::vector<float> link_loads_;
  /// The cache of `fan_links`, indexed by piece, then by port, then by direction.
  std::vector<std::optional<FanLinks>> fans_;
  std::vector<RouteGroup> groups_;
  /// The port-to-port links of every candidate route. Group g's routes begin at `first_routes_[g]`.
  PackedLists route_links_;
  std::vector<std::uint32_t> first_routes_;
  /// Scratch space.
  std::vector<Link> links_;
  /// For each port, the cost of the current bundle's near links and of its fan. Negative until
  /// computed.
  std::vector<std::pair<float, float>> end_costs_;
};

}  // namespace

std::vector<RouteGroup> balanced_routes(const Cluster& cluster, const Wiring& usable,
                                        const Placement& placement) {
  if (placement.size() < 2) return {};
  return RouteBalancer(cluster, usable, placement).balance();
}

}  // namespace rocelab::fabric
