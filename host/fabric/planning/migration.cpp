#include "fabric/planning/migration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/error.hpp"
#include "fabric/routing/audit.hpp"

namespace rocelab::fabric {
namespace {

/// Element n is the fraction of all bytes that are sent among the first n GPUs.
std::vector<double> shares_by_count(const Demand& demand, std::uint32_t gpus, std::uint64_t seed) {
  std::vector<double> bytes(gpus + 1);
  if (single_alltoall(demand) != nullptr) {
    // Adding a GPU adds flows in proportion to the GPUs of its job that come before it.
    const std::vector<TrainingJob>& jobs = std::get<Iterations>(demand).jobs;
    for (Gpu gpu = 0; gpu < jobs.size() * jobs.front().gpus; ++gpu)
      bytes[gpu + 1] = gpu % jobs.front().gpus;
  } else {
    for (const Transfer& flow : traffic_of(demand, seed).flows)
      bytes[std::max(flow.source, flow.destination) + 1] += static_cast<double>(flow.size.count);
  }
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  if (bytes.back() == 0)
    throw InputError("the traffic has no bytes to migrate; give the flows a size");
  for (double& share : bytes) share /= bytes.back();
  return bytes;
}

/// Marks with 1 the cables of all shortest paths among the first `gpus` GPUs. The paths may not
/// pass through any other GPU.
Health cables_needed_for(const Topology& topology, std::uint32_t gpus) {
  Health health = perfect_health(topology);
  if (gpus == topology.gpus()) return health;
  for (Gpu gpu = gpus; gpu < topology.gpus(); ++gpu) {
    for (const Link link : topology.out_links(gpu)) health[link / 2] = 0;
  }
  // With no telemetry, the load-aware router uses every shortest path, even in a torus.
  Routing routing(topology, [](Paths& paths) { return load_aware_router(paths); });
  routing.paths().set_health(health);
  // From here on, `health` is the result: 1 for each cable that a route uses.
  std::ranges::fill(health, 0);
  for_each_route_dag(
      routing, all_to_all(gpus), [&](RouteDag& dag, std::span<const Gpu> sources, Gpu destination) {
        for (const Gpu source : sources) {
          if (dag.edges(source).empty()) {
            throw InputError("with {} GPUs on {}, {} cannot reach {}; use a larger first stage",
                             gpus, topology.name(), topology[source].name,
                             topology[destination].name);
          }
          dag.inject(source, 1);
        }
        dag.propagate([&](Link link, double /*flows*/) { health[link / 2] = 1; });
      });
  return health;
}

/// Adds the `needed` cables to `installed`, and lists the new parts in `stage`. `needed` and
/// `installed` are sets of cables, which hold 1 for a member and 0 for any other cable.
void add_new_parts(const Topology& topology, const Health& needed, Health& installed,
                   MigrationStage& stage) {
  const auto has_cable = [&](const Health& health, Node node) {
    return std::ranges::any_of(topology.out_links(node),
                               [&](Link link) { return health[link / 2] > 0; });
  };
  for (Node node = topology.gpus(); node < topology.nodes(); ++node) {
    if (!topology.is_server_switch(node) && has_cable(needed, node) && !has_cable(installed, node))
      stage.switches.push_back(node);
  }
  for (std::uint32_t cable = 0; cable < installed.size(); ++cable) {
    if (needed[cable] > installed[cable] && !topology.is_in_server(2 * cable))
      stage.cables.push_back(cable);
    installed[cable] = std::max(installed[cable], needed[cable]);
  }
}

/// Simulates each fabric with its part of the traffic, and records the combined results in `stage`.
void measure(const Topology& from, const Topology& to, const Health& installed,
             const Demand& demand, SimulationOptions options, MigrationStage& stage) {
  Distribution fct;
  Nanoseconds first_start(HUGE_VAL);
  Nanoseconds last_end{};
  for (const bool on_new_fabric : {false, true}) {
    options.pair_filter = [&](Gpu source, Gpu destination) {
      return (std::max(source, destination) < stage.gpus) == on_new_fabric;
    };
    if (on_new_fabric) options.health = installed;
    const SimulationResult result = simulate_demand(on_new_fabric ? to : from, demand, options);
    if (result.flows == 0) continue;
    fct.add(result.fct);
    const Nanoseconds end =
        std::ranges::max(result.jobs, {}, &JobReport::finish).finish.value_or(Nanoseconds());
    first_start = std::min(first_start, end - result.makespan);
    last_end = std::max(last_end, end);
    stage.has_buffer_cycle = stage.has_buffer_cycle || !result.buffer_cycle.empty();
  }
  stage.makespan = last_end - first_start;
  stage.mean_fct = fct.mean();
  stage.p99_fct = fct.quantile(0.99);
}

}  // namespace

std::vector<MigrationStage> plan_migration(const Topology& from, const Topology& to,
                                           const Demand& demand, std::vector<double> shares,
                                           const SimulationOptions& options) {
  if (to.gpus() < from.gpus())
    throw InputError("{} has {} GPUs, fewer than the {} of {}; move to a larger topology",
                     to.name(), to.gpus(), from.gpus(), from.name());
  // Element n is the share of the traffic that moves with the first n GPUs.
  const std::vector<double> reached = shares_by_count(demand, from.gpus(), options.simulation.seed);
  shares.insert(shares.end(), {0, 1});
  std::ranges::sort(shares);
  std::vector<MigrationStage> stages;
  Health installed(to.cables().size());
  for (const double share : shares) {
    auto gpus = static_cast<std::uint32_t>(std::ranges::lower_bound(reached, share - 1e-12) -
                                           reached.begin());
    if (share == 1 || gpus == from.gpus()) gpus = to.gpus();
    if (!stages.empty() && stages.back().gpus == gpus) continue;
    MigrationStage& stage =
        stages.emplace_back(MigrationStage{gpus, reached[std::min(gpus, from.gpus())]});
    add_new_parts(to, cables_needed_for(to, gpus), installed, stage);
    measure(from, to, installed, demand, options, stage);
  }
  return stages;
}

std::string migration_csv(const Topology& from, const Topology& to,
                          std::span<const MigrationStage> stages) {
  std::string text = "stage,action,a,a_port,b,b_port\n";
  const auto add_cable = [&](std::size_t stage, const char* action, const Topology& topology,
                             Link link) {
    text +=
        fmt::format("{},{},{},{},{},{}\n", stage, action,
                    csv_text(topology[topology.start_of(link)].name), topology.port_of(link) + 1,
                    csv_text(topology[topology.end_of(link)].name), topology.port_of(link ^ 1) + 1);
  };
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    for (const Node node : stages[stage].switches)
      text += fmt::format("{},install new switch,{},,,\n", stage, csv_text(to[node].name));
    for (const std::uint32_t cable : stages[stage].cables)
      add_cable(stage, "lay new cable", to, 2 * cable);
  }
  for (Link link = 0; link < from.links(); link += 2) {
    if (!from.is_in_server(link)) add_cable(stages.size(), "remove old cable", from, link);
  }
  for (const NodeInfo& node : from.blueprint().nodes) {
    if (node.kind == NodeKind::fabric_switch)
      text += fmt::format("{},remove old switch,{},,,\n", stages.size(), csv_text(node.name));
  }
  return text;
}

}  // namespace rocelab::fabric
