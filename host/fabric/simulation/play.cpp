#include "fabric/simulation/play.hpp"

#include <algorithm>
#include <cmath>

#include "fabric/simulation/alltoall.hpp"

namespace rocelab::fabric {
namespace {

bool would_move(Routing& routing, const Senders& senders, const EqualFlows& even) {
  return routing.router().observe(even.samples) &&
         !std::ranges::equal(
             link_loads(routing, senders), even.loads,
             [](double one, double other) { return std::abs(one - other) <= 1e-6 * other; });
}

/// Empty if an adaptive policy would move some flow.
std::optional<Played> by_destinations(Routing& routing, const std::vector<TrainingJob>& jobs,
                                      const Collective& alltoall, const PlayTerms& terms) {
  const std::uint32_t each = jobs.front().gpus;
  const Senders senders = [&](Gpu destination, std::vector<Gpu>& sources) {
    const Gpu first = destination / each * each;
    for (Gpu source = first; source < first + each && first < each * jobs.size(); ++source) {
      if (source != destination && (!terms.keeps || terms.keeps(source, destination)))
        sources.push_back(source);
    }
  };
  EqualFlows result =
      play_equal_flows(routing, senders, alltoall.for_each_pair(each), alltoall.repeats);
  if (would_move(routing, senders, result)) return {};
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    result.played.jobs.push_back(
        {jobs[job].name,
         jobs[job].compute + std::ranges::max(std::span(result.ends).subspan(job * each, each))});
  }
  return std::move(result.played);
}

Traffic kept_of(const Traffic& traffic, const std::function<bool(Gpu, Gpu)>& keeps) {
  Traffic kept{{}, traffic.stages, traffic.jobs};
  std::uint32_t flow = 0;
  for (Stage& stage : kept.stages) {
    for (; flow < stage.end; ++flow) {
      if (const Transfer& one = traffic.flows[flow]; keeps(one.source, one.destination))
        kept.flows.push_back(one);
    }
    stage.end = static_cast<std::uint32_t>(kept.flows.size());
  }
  return kept;
}

/// About how many links the routes of a job's largest AlltoAll have in all, since its flows run at
/// once. The flows to a few destinations stand for the rest.
std::size_t links_in_alltoall(Routing& routing, const TrainingJob& job, Gpu first,
                              const PlayTerms& terms) {
  constexpr std::size_t samples = 8;
  std::size_t most = 0;
  for (const Collective& collective : job.collectives) {
    if (collective.pattern != Pattern::alltoall) continue;
    std::size_t links = 0;
    for (const std::vector<Gpu>& group : groups_of(collective, first, job.gpus)) {
      check_flows(group.size() * (group.size() - 1));
      const std::size_t stride = std::max<std::size_t>(group.size() / samples, 64);
      for (std::size_t rank = 0; rank < group.size(); rank += stride) {
        for (const Gpu source : group) {
          if (source == group[rank] || (terms.keeps && !terms.keeps(source, group[rank]))) continue;
          links += routing.route({source, group[rank]}).uses_from(source).size() *
                   std::min(stride, group.size() - rank);
          check_links_in_use(links);
        }
      }
    }
    most = std::max(most, links);
  }
  return most;
}

/// Refuses at once what the simulation would refuse only after routing millions of flows.
void check_alltoalls_fit(Routing& routing, const Demand& demand, const PlayTerms& terms) {
  const bool start_together = lone_alltoall(demand) != nullptr;
  std::size_t links = 0;
  Gpu first = 0;
  for (const TrainingJob& job : std::get<Iterations>(demand).jobs) {
    links += links_in_alltoall(routing, job, std::exchange(first, first + job.gpus), terms);
    if (start_together) check_links_in_use(links);
  }
}

}  // namespace

const Collective* lone_alltoall(const Demand& demand) {
  const auto* const iterations = std::get_if<Iterations>(&demand);
  if (iterations == nullptr || iterations->count != 1) return nullptr;
  const TrainingJob& first = iterations->jobs.front();
  const bool are_alike = std::ranges::all_of(iterations->jobs, [&](const TrainingJob& job) {
    if (job.collectives.size() != 1 || job.gpus != first.gpus || job.compute != first.compute)
      return false;
    const Collective& own = job.collectives.front();
    return own.pattern == Pattern::alltoall && own.group == 0 && own.stride == 1 &&
           own.size == first.collectives.front().size &&
           own.repeats == first.collectives.front().repeats;
  });
  return are_alike ? first.collectives.data() : nullptr;
}

Traffic traffic_of(const Demand& demand, std::uint64_t seed) {
  if (const auto* const listed = std::get_if<Traffic>(&demand)) return *listed;
  const auto& [jobs, count, gpu_rate] = std::get<Iterations>(demand);
  return traffic_of(jobs, count, gpu_rate, seed);
}

Played play(const Topology& topology, const Demand& demand, const PlayTerms& terms) {
  const SimulationTerms& simulation = terms.simulation;
  const auto fresh_routing = [&] {
    auto routing =
        std::make_unique<Routing>(topology, RoutingTerms{terms.routing, simulation.seed});
    if (!terms.health.empty()) routing->paths().set_health(terms.health);
    return routing;
  };
  const auto* const iterations = std::get_if<Iterations>(&demand);
  if (iterations != nullptr) check_room(iterations->jobs, topology.gpus(), topology.name());
  const Collective* const alltoall = lone_alltoall(demand);
  if (alltoall != nullptr && simulation.outages.empty() && !simulation.watched &&
      terms.routing != RoutingKind::ecmp) {
    if (std::optional<Played> played =
            by_destinations(*fresh_routing(), iterations->jobs, *alltoall, terms))
      return std::move(*played);
  }
  if (iterations != nullptr) check_alltoalls_fit(*fresh_routing(), demand, terms);
  Traffic traffic = traffic_of(demand, simulation.seed);
  if (terms.keeps) traffic = kept_of(traffic, terms.keeps);
  return play_flows(*fresh_routing(), traffic, simulation);
}

}  // namespace rocelab::fabric
