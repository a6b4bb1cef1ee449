#include "fabric/planning/job_times.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "fabric/ston/exchange.hpp"
#include "fabric/ston/planner.hpp"

namespace rocelab::fabric {
namespace {

/// Of one collective, in ns.
struct Burden {
  std::vector<double> links;
  double latency = 0;

  Nanoseconds time() const { return Nanoseconds(std::ranges::max(links) + latency); }
};

/// `add(collective, group, random, burden)` lays one group's flows on the links.
template <typename Add>
Nanoseconds time_of(const TrainingJob& job, Gpu first, std::size_t links, Random random, Add add) {
  Nanoseconds sum{};
  for (const Collective& collective : job.collectives) {
    Burden burden{std::vector<double>(links)};
    Random own = random.fork();
    for (const std::vector<Gpu>& group : groups_of(collective, first, job.gpus))
      add(collective, group, own, burden);
    sum += burden.time();
  }
  return sum;
}

/// The links of a STON job's flows, between its ranks.
class StonRoutes {
 public:
  StonRoutes(const Cluster& cluster, const Job& job)
      : cluster_(cluster), job_(job), passages_(job.placement.size() * job.placement.size()) {
    for (std::uint32_t piece = 0; piece < job.placement.size(); ++piece) {
      for (std::uint32_t place = 0; place < job.placement[piece].size(); ++place)
        ranks_.emplace_back(piece, place);
    }
    for (const Passage& passage : job.passages)
      passages_[passage.from * job.placement.size() + passage.to] = &passage;
  }

  const std::vector<Link>& between(std::uint32_t source, std::uint32_t destination) {
    const auto [from, leaving] = ranks_[source];
    const auto [to, arriving] = ranks_[destination];
    const Piece& home = job_.placement[from];
    const Piece& away = job_.placement[to];
    const Hardware& hardware = cluster_.hardware();
    links_.clear();
    Gpu at = home.gpus[leaving];
    if (from != to) {
      const Passage& passage = *passages_[from * job_.placement.size() + to];
      const Route& route = passage.routes[passage.route_of(leaving, arriving, away.size())];
      hardware.add_leg(at, hardware.gpu_at(home.supernode, route.front()), links_);
      at = add_route_links(cluster_, home.supernode, route, links_);
    }
    hardware.add_leg(at, away.gpus[arriving], links_);
    return links_;
  }

 private:
  const Cluster& cluster_;
  const Job& job_;
  /// Each rank's piece, and its place there.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ranks_;
  std::vector<const Passage*> passages_;
  std::vector<Link> links_;
};

}  // namespace

std::vector<Nanoseconds> communication_times(Routing& routing, std::span<const TrainingJob> jobs,
                                             std::uint64_t seed) {
  const Topology& topology = routing.topology();
  Funnel::Values latencies;
  const auto lay = [&](Funnel& funnel, std::span<const Gpu> sources, Bytes size,
                       std::uint32_t rounds, Burden& burden) {
    throw_if_interrupted();
    funnel.latencies(topology, latencies);
    for (const Gpu source : sources) {
      funnel.feed(source, static_cast<double>(size.count));
      burden.latency = std::max(burden.latency, rounds * latencies[source]);
    }
    funnel.pour([&](Link link, double bytes) {
      burden.links[link] += bytes / bytes_per_ns(topology.terms_of(link).rate);
    });
  };
  const auto add = [&](const Collective& collective, const std::vector<Gpu>& group, Random& random,
                       Burden& burden) {
    if (collective.pattern != Pattern::alltoall) {
      for_each_flow(collective, group, {}, random, [&](const Transfer& flow) {
        lay(routing.route({flow.source, flow.destination, flow.qp}), {&flow.source, 1}, flow.size,
            flow.rounds, burden);
      });
      return;
    }
    // The destination's own part goes nowhere.
    for (const Gpu destination : group) {
      routing.route_all(group, destination, [&](Funnel& funnel, std::span<const Gpu> sources) {
        lay(funnel, sources, collective.for_each_pair(group.size()), collective.repeats, burden);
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

std::vector<Nanoseconds> communication_times(Cluster& cluster, const LinkTerms& terms,
                                             std::span<const TrainingJob> jobs,
                                             std::uint64_t seed) {
  std::vector<Nanoseconds> times;
  Random seeds(seed);
  for (const TrainingJob& job : jobs) {
    const std::optional<Proposal> proposal = propose(cluster, job.gpus);
    if (!proposal)
      throw InputError(
          "job {} cannot be connected beside the others; give the supernodes more ports", job.name);
    const std::string id = std::to_string(times.size());
    admit(cluster, id, *proposal);
    StonRoutes routes(cluster, cluster.jobs().at(id));
    const auto add = [&](const Collective& collective, const std::vector<Gpu>& group,
                         Random& random, Burden& burden) {
      for_each_flow(collective, group, {}, random, [&](const Transfer& flow) {
        throw_if_interrupted();
        const std::vector<Link>& links = routes.between(flow.source, flow.destination);
        const double time = static_cast<double>(flow.size.count) / bytes_per_ns(terms.rate);
        for (const Link link : links) burden.links[link] += time;
        burden.latency = std::max(
            burden.latency, (Nanoseconds(terms.latency) * links.size() * flow.rounds).count());
      });
    };
    times.push_back(time_of(job, 0, cluster.hardware().links(), seeds.fork(), add));
  }
  return times;
}

}  // namespace rocelab::fabric
