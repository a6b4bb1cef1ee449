#include "common/command/scenario_output.hpp"
#include "common/command/terminal.hpp"
#include "fabric/commands/commands.hpp"
#include "fabric/commands/fabric_flags.hpp"
#include "fabric/planning/hot_link.hpp"
#include "fabric/results/documents.hpp"
#include "fabric/results/topology_charts.hpp"

namespace rocelab::cli {
namespace {

using namespace fabric;

Status simulate_and_report(Invocation& invocation) {
  const Topology topology = topology_of(invocation);
  const Demand demand = demand_of(invocation, topology);
  const SimulationOptions options = simulation_options_of(invocation, topology);
  invocation.open_result();
  SimulationResult simulated = simulate_demand(topology, demand, options);
  Document document =
      document_of(topology, simulated, options, invocation.flag("flows").has_value());
  if (invocation.wants_page()) document.charts = traffic_charts(topology, simulated);
  return invocation.publish(std::move(document));
}

void require_demand(const Invocation& invocation) {
  if (!has_demand(invocation))
    throw InputError("there is no traffic; add --traffic PATTERN, --flows FILE or --jobs FILE");
}

Status simulate_traffic(Invocation& invocation) {
  require_demand(invocation);
  return simulate_and_report(invocation);
}

Status export_hot_link(Invocation& invocation) {
  require_demand(invocation);
  const Topology topology = topology_of(invocation);
  const Demand demand = demand_of(invocation, topology);
  const SimulationOptions options = simulation_options_of(invocation, topology);
  const Rate tester_rate = invocation.parsed("tester-rate", parse_rate).value_or(gbps(100));
  const auto named_link =
      invocation.parsed("link", [&](std::string_view text) { return topology.find_link(text); });
  ScenarioOutput output(invocation);
  invocation.open_result();
  const Link link =
      named_link ? *named_link : simulate_demand(topology, demand, options).hottest_link(topology);
  const ExportedScenario exported = export_link(topology, demand, options, link, tester_rate);
  output.save(exported.scenario);
  return invocation.publish(document_of(exported, output.path(), topology.name_of(link)));
}

Status show_routes(Invocation& invocation) {
  const Topology topology = topology_of(invocation);
  const RoutingOptions options = routing_of(invocation);
  PartHealth part_health(topology, perfect_health(topology));
  for (const std::string& part : invocation.list("without"))
    part_health[at_place("--without", [&] { return find_part(topology, part); })] = 0;
  Routing routing(topology, options);
  routing.paths().set_health(part_health.health());
  const auto find_gpu = [&](std::string_view text) {
    const Node node = topology.find_node(text);
    if (node >= topology.gpus()) throw InputError("{} is a switch; name a GPU", text);
    return node;
  };
  const std::optional<Gpu> from = invocation.parsed("from", find_gpu);
  const std::optional<Gpu> to = invocation.parsed("to", find_gpu);
  if (from.has_value() != to.has_value() || (from && from == to))
    throw InputError("a route has two ends; give --from and --to two GPUs");
  invocation.open_result();
  if (from && to)
    return invocation.publish(
        document_of(topology, routing.route({*from, *to}).link_shares(*from)));
  return invocation.publish(document_of(topology, audit_routes(routing), options.policy));
}

Status run_failure_sweep(Invocation& invocation) {
  const Topology topology = topology_of(invocation);
  const RoutingOptions routing = routing_of(invocation);
  const RecoveryOptions recovery = recovery_of(invocation);
  const auto max_trials = invocation.parsed("sample", [](std::string_view text) {
    constexpr std::uint64_t all = Blueprint::max_cables + Blueprint::max_nodes;
    return lowercase(text) == "all" ? all : parse_whole(text, 1, all);
  });
  invocation.open_result();
  const FailureSweep result = with_progress("failures", [&](const ProgressCallback& on_progress) {
    return sweep_failures(topology, routing, recovery, max_trials.value_or(200), on_progress);
  });
  return invocation.publish(document_of(topology, result));
}

}  // namespace

std::vector<Command> fabric_traffic_commands() {
  const Options topology_flags = link_flags() + server_flags();
  return {
      {.name = "fabric alltoall",
       .operands = "TOPOLOGY",
       .first_operand = "a topology",
       .summary = "Simulates an AlltoAll among all the GPUs.",
       .example = "rocelab fabric alltoall torus:5x5 --bytes 1MB --rate 100Gbps",
       .flags = Options{{"bytes", "SIZE", "what each GPU sends to each other; 1MB by default"},
                        routing_flag()} +
                topology_flags,
       .run = simulate_and_report},
      {.name = "fabric simulate",
       .operands = "TOPOLOGY",
       .first_operand = "a topology",
       .summary = "Simulates traffic under a routing policy and failures.",
       .example = "rocelab fabric simulate fat-tree:8 --traffic permutation --routing ecmp --fail "
                  "core0@1ms",
       .flags = demand_flags() + simulation_flags() + topology_flags,
       .run = simulate_traffic},
      {.name = "fabric routes",
       .operands = "TOPOLOGY",
       .first_operand = "a topology",
       .summary = "Checks all routes for loops and for PFC deadlock.",
       .example = "rocelab fabric routes zcube:8,2 --without level0-3",
       .flags = Options{routing_flag(),
                        {"without", "PARTS", "these nodes, or links as A:B, are dead", 0, true},
                        {"from", "GPU", "with --to, show only this route"},
                        {"to", "GPU", "the route's destination"}} +
                server_flags(),
       .run = show_routes},
      {.name = "fabric break",
       .operands = "TOPOLOGY",
       .first_operand = "a topology",
       .summary = "Fails each cable and node in turn, and checks the recovery.",
       .example = "rocelab fabric break zcube:8,2 --sample all",
       .flags = Options{{"sample", "N", "how many parts to fail, or all; 200 by default"},
                        routing_flag()} +
                recovery_flags() + server_flags(),
       .run = run_failure_sweep},
      {.name = "fabric export",
       .operands = "TOPOLOGY -o SCENARIO",
       .first_operand = "a topology",
       .summary = "Writes the hottest link's traffic as a scenario.",
       .example = "rocelab fabric export fat-tree:4 --traffic incast --bytes 1MB -o hot.toml",
       .flags =
           Options{{"output", "SCENARIO", "the file to write", 'o'},
                   {"link", "FROM:TO", "export this link, and not the hottest"},
                   {"tester-rate", "RATE", "the rate of the tester's link; 100Gbps by default"}} +
           demand_flags() + simulation_flags() + topology_flags,
       .run = export_hot_link}};
}

}  // namespace rocelab::cli
