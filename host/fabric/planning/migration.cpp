#include "fabric/planning/migration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "fabric/routing/audit.hpp"

namespace rocelab::fabric {
namespace {

/// For each count of first GPUs, the share of the bytes that stay among them.
std::vector<double> shares_by_count(const Demand& demand, std::uint32_t gpus, std::uint64_t seed) {
  std::vector<double> bytes(gpus + 1);
  if (lone_alltoall(demand) != nullptr) {
    const std::vector<TrainingJob>& jobs = std::get<Iterations>(demand).jobs;
    for (Gpu gpu = 0; gpu < jobs.size() * jobs.front().gpus; ++gpu)
      bytes[gpu + 1] = gpu % jobs.front().gpus;
  } else {
    for (const Transfer& flow : traffic_of(demand, seed).flows)
      bytes[std::max(flow.source, flow.destination) + 1] += static_cast<double>(flow.size.count);
  }
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  if (bytes.back() == 0)
    throw InputError("the traffic has no bytes, and so no share to move; give it some");
  for (double& share : bytes) share /= bytes.back();
  return bytes;
}

/// The cables of every shortest path among the first GPUs, through none of the others.
Health needed_for(const Topology& topology, std::uint32_t gpus) {
  Health health = perfect_health(topology);
  if (gpus == topology.gpus()) return health;
  for (Gpu gpu = gpus; gpu < topology.gpus(); ++gpu) {
    for (const Link link : topology.exits(gpu)) health[link / 2] = 0;
  }
  Routing routing(topology, [](Paths& paths) { return load_aware_router(paths); });
  routing.paths().set_health(health);
  std::ranges::fill(health, 0);
  for_each_funnel(routing, all_of_first(gpus),
                  [&](Funnel& funnel, std::span<const Gpu> sources, Gpu destination) {
                    for (const Gpu source : sources) {
                      if (funnel.steps(source).empty()) {
                        throw InputError(
                            "with {} GPUs on {}, {} cannot reach {}; use a larger first stage",
                            gpus, topology.name(), topology[source].name,
                            topology[destination].name);
                      }
                      funnel.feed(source, 1);
                    }
                    funnel.pour([&](Link link, double /*flows*/) { health[link / 2] = 1; });
                  });
  return health;
}

/// Takes into `built` what is new of `needed`.
void build(const Topology& topology, const Health& needed, Health& built, MigrationStage& stage) {
  const auto is_in = [&](const Health& health, Node node) {
    return std::ranges::any_of(topology.exits(node),
                               [&](Link link) { return health[link / 2] > 0; });
  };
  for (Node node = topology.gpus(); node < topology.nodes(); ++node) {
    if (!topology.is_server_switch(node) && is_in(needed, node) && !is_in(built, node))
      stage.switches.push_back(node);
  }
  for (std::uint32_t cable = 0; cable < built.size(); ++cable) {
    if (needed[cable] > built[cable] && !topology.is_in_server(2 * cable))
      stage.cables.push_back(cable);
    built[cable] = std::max(built[cable], needed[cable]);
  }
}

void measure(const Topology& from, const Topology& to, const Health& built, const Demand& demand,
             PlayTerms terms, MigrationStage& stage) {
  Distribution times;
  Nanoseconds first_start(HUGE_VAL);
  Nanoseconds last_end{};
  for (const bool is_new : {false, true}) {
    terms.keeps = [&](Gpu source, Gpu destination) {
      return (std::max(source, destination) < stage.gpus) == is_new;
    };
    if (is_new) terms.health = built;
    const Played played = play(is_new ? to : from, demand, terms);
    if (played.flows == 0) continue;
    times.add(played.times);
    const Nanoseconds end =
        std::ranges::max(played.jobs, {}, &JobReport::finish).finish.value_or(Nanoseconds());
    first_start = std::min(first_start, end - played.makespan);
    last_end = std::max(last_end, end);
    stage.has_buffer_cycle = stage.has_buffer_cycle || !played.buffer_cycle.empty();
  }
  stage.makespan = last_end - first_start;
  stage.mean_fct = times.mean();
  stage.p99_fct = times.quantile(0.99);
}

}  // namespace

std::vector<MigrationStage> plan_migration(const Topology& from, const Topology& to,
                                           const Demand& demand, std::vector<double> shares,
                                           const PlayTerms& terms) {
  if (to.gpus() < from.gpus())
    throw InputError("{} has room for {} GPUs of the {} on {}; move to a larger topology",
                     to.name(), to.gpus(), from.gpus(), from.name());
  const std::vector<double> reached = shares_by_count(demand, from.gpus(), terms.simulation.seed);
  shares.insert(shares.end(), {0, 1});
  std::ranges::sort(shares);
  std::vector<MigrationStage> stages;
  Health built(to.cables().size());
  for (const double share : shares) {
    auto gpus = static_cast<std::uint32_t>(std::ranges::lower_bound(reached, share - 1e-12) -
                                           reached.begin());
    if (share == 1 || gpus == from.gpus()) gpus = to.gpus();
    if (!stages.empty() && stages.back().gpus == gpus) continue;
    MigrationStage& stage =
        stages.emplace_back(MigrationStage{gpus, reached[std::min(gpus, from.gpus())]});
    build(to, needed_for(to, gpus), built, stage);
    measure(from, to, built, demand, terms, stage);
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
