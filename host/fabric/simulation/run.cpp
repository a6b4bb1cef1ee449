#include "fabric/simulation/run.hpp"

#include <algorithm>
#include <cmath>

#include "fabric/simulation/alltoall.hpp"

namespace rocelab::fabric {
namespace {

/// Shows the router the telemetry of `initial`, and returns whether that changes any link's load.
bool would_reroute(Routing& routing, const Senders& senders, const EqualFlows& initial) {
  return routing.router().observe(initial.samples) &&
         !std::ranges::equal(
             link_loads(routing, senders), initial.loads,
             [](double now, double before) { return std::abs(now - before) <= 1e-6 * before; });
}

/// The fast path for a single AlltoAll. Returns nothing if an adaptive router would reroute a flow.
std::optional<SimulationResult> simulate_alltoall(Routing& routing,
                                                  const std::vector<TrainingJob>& jobs,
                                                  const Collective& alltoall,
                                                  const SimulationOptions& options) {
  const std::uint32_t job_gpus = jobs.front().gpus;
  // The jobs take consecutive GPUs from 0. A GPU receives from those of its own job, if it has one.
  const Senders senders = [&](Gpu destination, std::vector<Gpu>& sources) {
    const Gpu first = destination / job_gpus * job_gpus;
    for (Gpu source = first; source < first + job_gpus && first < job_gpus * jobs.size();
         ++source) {
      if (options.selects(source, destination)) sources.push_back(source);
    }
  };
  EqualFlows flows =
      simulate_equal_flows(routing, senders, alltoall.bytes_per_pair(job_gpus), alltoall.repeats);
  if (would_reroute(routing, senders, flows)) return {};
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    flows.summary.jobs.push_back(
        {jobs[job].name,
         jobs[job].compute +
             std::ranges::max(std::span(flows.ends).subspan(job * job_gpus, job_gpus))});
  }
  return std::move(flows.summary);
}

Traffic filtered(const Traffic& traffic, const std::function<bool(Gpu, Gpu)>& pair_filter) {
  Traffic kept{{}, traffic.stages, traffic.jobs};
  std::uint32_t flow = 0;
  for (Stage& stage : kept.stages) {
    for (; flow < stage.end; ++flow) {
      const Transfer& transfer = traffic.flows[flow];
      if (pair_filter(transfer.source, transfer.destination)) kept.flows.push_back(transfer);
    }
    stage.end = static_cast<std::uint32_t>(kept.flows.size());
  }
  return kept;
}

/// Estimates the total number of links in the routes of a job's largest AlltoAll, by routing the
/// flows to a sample of destinations.
std::size_t estimate_links(Routing& routing, const TrainingJob& job, Gpu first_gpu,
                           const SimulationOptions& options) {
  constexpr std::size_t samples = 8;
  std::size_t largest = 0;
  for (const Collective& collective : job.collectives) {
    if (collective.pattern != Pattern::alltoall) continue;
    std::size_t links = 0;
    for (const std::vector<Gpu>& group : groups_of(collective, first_gpu, job.gpus)) {
      check_flow_count(group.size() * (group.size() - 1));
      // Each sampled destination stands for `stride` ranks.
      const std::size_t stride = std::max<std::size_t>(group.size() / samples, 64);
      for (std::size_t rank = 0; rank < group.size(); rank += stride) {
        for (const Gpu source : group) {
          if (!options.selects(source, group[rank])) continue;
          links += routing.route({source, group[rank]}).link_shares(source).size() *
                   std::min(stride, group.size() - rank);
          check_route_memory(links);
        }
      }
    }
    largest = std::max(largest, links);
  }
  return largest;
}

/// Applies the limit on route memory up front. The simulation would hit it only after routing
/// millions of flows.
void check_alltoalls_fit(Routing& routing, const Demand& demand, const SimulationOptions& options) {
  const bool start_together = single_alltoall(demand) != nullptr;
  std::size_t links = 0;
  Gpu first_gpu = 0;
  for (const TrainingJob& job : std::get<Iterations>(demand).jobs) {
    links += estimate_links(routing, job, std::exchange(first_gpu, first_gpu + job.gpus), options);
    if (start_together) check_route_memory(links);
  }
}

}  // namespace

const Collective* single_alltoall(const Demand& demand) {
  const auto* const iterations = std::get_if<Iterations>(&demand);
  if (iterations == nullptr || iterations->count != 1) return nullptr;
  const TrainingJob& first = iterations->jobs.front();
  const bool are_identical = std::ranges::all_of(iterations->jobs, [&](const TrainingJob& job) {
    if (job.collectives.size() != 1 || job.gpus != first.gpus || job.compute != first.compute)
      return false;
    const Collective& collective = job.collectives.front();
    return collective.pattern == Pattern::alltoall && collective.group == 0 &&
           collective.stride == 1 && collective.size == first.collectives.front().size &&
           collective.repeats == first.collectives.front().repeats;
  });
  return are_identical ? first.collectives.data() : nullptr;
}

Traffic traffic_of(const Demand& demand, std::uint64_t seed) {
  if (const auto* const listed = std::get_if<Traffic>(&demand)) return *listed;
  const auto& [jobs, count, gpu_rate] = std::get<Iterations>(demand);
  return traffic_of(jobs, count, gpu_rate, seed);
}

SimulationResult simulate_demand(const Topology& topology, const Demand& demand,
                                 const SimulationOptions& options) {
  const FlowOptions& simulation = options.simulation;
  const auto fresh_routing = [&] {
    auto routing =
        std::make_unique<Routing>(topology, RoutingOptions{options.routing, simulation.seed});
    if (!options.health.empty()) routing->paths().set_health(options.health);
    return routing;
  };
  const auto* const iterations = std::get_if<Iterations>(&demand);
  if (iterations != nullptr) check_enough_gpus(iterations->jobs, topology.gpus(), topology.name());
  const Collective* const alltoall = single_alltoall(demand);
  if (alltoall != nullptr && simulation.outages.empty() && !simulation.watched_link &&
      options.routing != RoutingPolicy::ecmp) {
    if (auto result = simulate_alltoall(*fresh_routing(), iterations->jobs, *alltoall, options))
      return std::move(*result);
  }
  if (iterations != nullptr) check_alltoalls_fit(*fresh_routing(), demand, options);
  Traffic traffic = traffic_of(demand, simulation.seed);
  if (options.pair_filter) traffic = filtered(traffic, options.pair_filter);
  return simulate_flows(*fresh_routing(), traffic, simulation);
}

}  // namespace rocelab::fabric
