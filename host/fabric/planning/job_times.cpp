#include "fabric/planning/job_times.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/interrupt.hpp"
#include "fabric/ston/alltoall_flows.hpp"
#include "fabric/ston/planner.hpp"

namespace rocelab::fabric {
namespace {

/// How long one collective keeps each link busy, and the longest latency of its flows, in ns.
struct BusyTimes {
  std::vector<double> links;
  double latency = 0;

  Nanoseconds time() const { return Nanoseconds(std::ranges::max(links) + latency); }
};

/// The total time of a job's collectives. `add(collective, group, random, busy)` must add one
/// group's flows to `busy`.
template <typename Add>
Nanoseconds time_of(const TrainingJob& job, Gpu first, std::size_t links, Random random, Add add) {
  Nanoseconds sum{};
  for (const Collective& collective : job.collectives) {
    BusyTimes busy{std::vector<double>(links)};
    Random step_random = random.fork();
    for (const std::vector<Gpu>& group : groups_of(collective, first, job.gpus))
      add(collective, group, step_random, busy);
    sum += busy.time();
  }
  return sum;
}

/// Looks up the route between any two ranks of a STON job.
class StonRoutes {
 public:
  StonRoutes(const Cluster& cluster, const Job& job)
      : cluster_(cluster), job_(job), route_groups_(job.placement.size() * job.placement.size()) {
    for (std::uint32_t piece = 0; piece < job.placement.size(); ++piece) {
      for (std::uint32_t index = 0; index < job.placement[piece].size(); ++index)
        ranks_.emplace_back(piece, index);
    }
    for (const RouteGroup& group : job.route_groups)
      route_groups_[group.from * job.placement.size() + group.to] = &group;
  }

  /// The links from one rank to another. The result is valid until the next call.
  const std::vector<Link>& between(std::uint32_t source, std::uint32_t destination) {
    // `from` and `to` index the job's pieces. A piece is the job's GPUs in one supernode.
    const auto [from, from_index] = ranks_[source];
    const auto [to, to_index] = ranks_[destination];
    const Piece& from_piece = job_.placement[from];
    const Piece& to_piece = job_.placement[to];
    const Hardware& hardware = cluster_.hardware();
    links_.clear();
    Gpu at = from_piece.gpus[from_index];
    if (from != to) {
      const RouteGroup& group = *route_groups_[from * job_.placement.size() + to];
      const Route& route = group.routes[group.route_of(from_index, to_index, to_piece.size())];
      hardware.add_torus_path(at, hardware.gpu_at(from_piece.supernode, route.front()), links_);
      at = add_route_links(cluster_, from_piece.supernode, route, links_);
    }
    hardware.add_torus_path(at, to_piece.gpus[to_index], links_);
    return links_;
  }

 private:
  const Cluster& cluster_;
  const Job& job_;
  /// For each rank, the index of its piece and its index within that piece.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ranks_;
  /// The routes from piece `from` to piece `to` are at index `from` * pieces + `to`.
  std::vector<const RouteGroup*> route_groups_;
  std::vector<Link> links_;
};

}  // namespace

std::vector<Nanoseconds> communication_times(Routing& routing, std::span<const TrainingJob> jobs,
                                             std::uint64_t seed) {
  const Topology& topology = routing.topology();
  RouteDag::Values latencies;
  const auto add_flows = [&](RouteDag& dag, std::span<const Gpu> sources, Bytes size,
                             std::uint32_t messages, BusyTimes& busy) {
    throw_if_interrupted();
    dag.latencies(topology, latencies);
    for (const Gpu source : sources) {
      dag.inject(source, static_cast<double>(size.count));
      busy.latency = std::max(busy.latency, messages * latencies[source]);
    }
    dag.propagate(
        [&](Link link, double bytes) { busy.links[link] += bytes / topology.capacity_of(link); });
  };
  const auto add = [&](const Collective& collective, const std::vector<Gpu>& group, Random& random,
                       BusyTimes& busy) {
    if (collective.pattern != Pattern::alltoall) {
      for_each_flow(collective, group, {}, random, [&](const Transfer& flow) {
        add_flows(routing.route({flow.source, flow.destination, flow.qp}), {&flow.source, 1},
                  flow.size, flow.messages, busy);
      });
      return;
    }
    // `group` includes the destination itself, whose route is empty and adds no load.
    for (const Gpu destination : group) {
      routing.route_all(group, destination, [&](RouteDag& dag, std::span<const Gpu> sources) {
        add_flows(dag, sources, collective.bytes_per_pair(group.size()), collective.repeats, busy);
      });
    }
  };
  std::vector<Nanoseconds> times;
  Random seeds(seed);
  Gpu first = 0;
  for (const TrainingJob& job : jobs) {
    times.push_back(time_of(job, first, topology.links(), seeds.fork(), add));
    first += job.gpus;
  }
  return times;
}

std::vector<Nanoseconds> communication_times(Cluster& cluster, const LinkSpec& spec,
                                             std::span<const TrainingJob> jobs,
                                             std::uint64_t seed) {
  std::vector<Nanoseconds> times;
  Random seeds(seed);
  for (const TrainingJob& job : jobs) {
    const std::optional<Proposal> proposal = propose(cluster, job.gpus);
    if (!proposal)
      throw InputError("too few free ports to connect job {}; give the supernodes more", job.name);
    const std::string id = std::to_string(times.size());
    admit(cluster, id, *proposal);
    StonRoutes routes(cluster, cluster.jobs().at(id));
    const auto add = [&](const Collective& collective, const std::vector<Gpu>& group,
                         Random& random, BusyTimes& busy) {
      for_each_flow(collective, group, {}, random, [&](const Transfer& flow) {
        throw_if_interrupted();
        const std::vector<Link>& links = routes.between(flow.source, flow.destination);
        const double time = static_cast<double>(flow.size.count) / bytes_per_ns(spec.rate);
        for (const Link link : links) busy.links[link] += time;
        busy.latency = std::max(busy.latency,
                                (Nanoseconds(spec.latency) * links.size() * flow.messages).count());
      });
    };
    times.push_back(time_of(job, 0, cluster.hardware().links(), seeds.fork(), add));
  }
  return times;
}

}  // namespace rocelab::fabric
