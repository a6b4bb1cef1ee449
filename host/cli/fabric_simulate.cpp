#include <algorithm>

#include "cli/fabric_flags.hpp"
#include "cli/stored_files.hpp"
#include "cli/terminal.hpp"
#include "fabric/planning/hot_link.hpp"
#include "report/fabric.hpp"
#include "report/page/fabric_pictures.hpp"

namespace rocelab::cli {
namespace {

using namespace fabric;

Status play_and_report(Invocation& invocation) {
  const Topology topology = topology_of(invocation);
  const Demand demand = demand_of(invocation, topology);
  const PlayTerms terms = play_terms_of(invocation, topology);
  invocation.open_result("");
  Played played = play(topology, demand, terms);
  if (invocation.wants_page()) invocation.illustrate(pictures_of(topology, played));
  invocation.publish(document_of(topology, played, terms, invocation.flag("flows").has_value()));
  return played.unfinished > 0 ? Status::fault : Status::done;
}

void require_demand(const Invocation& invocation) {
  if (!has_demand(invocation))
    throw InputError("there is no traffic; add --traffic PATTERN, --flows FILE or --jobs FILE");
}

Status simulate_traffic(Invocation& invocation) {
  require_demand(invocation);
  return play_and_report(invocation);
}

Status export_hot_link(Invocation& invocation) {
  require_demand(invocation);
  const Topology topology = topology_of(invocation);
  const Demand demand = demand_of(invocation, topology);
  const PlayTerms terms = play_terms_of(invocation, topology);
  const Rate tester = invocation.parsed("tester-rate", parse_rate).value_or(gbps(100));
  const auto named =
      invocation.parsed("link", [&](std::string_view text) { return topology.find_link(text); });
  ScenarioOutput output(invocation);
  invocation.open_result("");
  const fabric::Link link = named ? *named : play(topology, demand, terms).hottest(topology);
  const Exported exported = export_link(topology, demand, terms, link, tester);
  output.save(exported.scenario);
  invocation.publish(document_of(exported, output.path(), topology.name_of(link)));
  return Status::done;
}

Status show_routes(Invocation& invocation) {
  const Topology topology = topology_of(invocation);
  const RoutingTerms terms = routing_of(invocation);
  Condition condition(topology, perfect_health(topology));
  for (const std::string& part : invocation.list("without"))
    condition[at_place("--without", [&] { return find_part(topology, part); })] = 0;
  Routing routing(topology, terms);
  routing.paths().set_health(condition.health());
  const auto find_gpu = [&](std::string_view text) {
    const Node node = topology.find_node(text);
    if (node >= topology.gpus()) throw InputError("{} is a switch; name a GPU", text);
    return node;
  };
  const std::optional<Gpu> from = invocation.parsed("from", find_gpu);
  const std::optional<Gpu> to = invocation.parsed("to", find_gpu);
  if (from.has_value() != to.has_value() || (from && from == to))
    throw InputError("a route has two ends; give --from and --to two GPUs");
  invocation.open_result("");
  if (from && to) {
    const std::vector<fabric::Use> route = routing.route({*from, *to}).uses_from(*from);
    invocation.publish(document_of(topology, route));
    return route.empty() ? Status::fault : Status::done;
  }
  const RouteAudit audit = audit_routes(routing);
  invocation.publish(document_of(topology, audit, terms.kind));
  return audit.buffer_cycle.empty() && audit.cut_off + audit.stranded == 0 ? Status::done
                                                                           : Status::fault;
}

Status break_each(Invocation& invocation) {
  const Topology topology = topology_of(invocation);
  const RoutingTerms routing = routing_of(invocation);
  const RecoveryTerms recovery = recovery_of(invocation);
  const auto most = invocation.parsed("sample", [](std::string_view text) {
    constexpr std::uint64_t all = Blueprint::most_cables + Blueprint::most_nodes;
    return lowercase(text) == "all" ? all : parse_whole(text, 1, all);
  });
  invocation.open_result("");
  const Drill result = with_progress("failures", [&](const Headway& headway) {
    return drill(topology, routing, recovery, most.value_or(200), headway);
  });
  invocation.publish(document_of(topology, result));
  return std::ranges::any_of(result.trials,
                             [](const fabric::Trial& trial) { return trial.audit.stranded > 0; })
             ? Status::fault
             : Status::done;
}

}  // namespace

std::vector<Command> fabric_simulation_commands() {
  using Flags = std::vector<Option>;
  const Flags of_topology = link_flags() + server_flags();
  return {
      {.name = "fabric alltoall",
       .operands = "TOPOLOGY",
       .first_operand = "a topology",
       .summary = "Times an AlltoAll among all its GPUs.",
       .example = "rocelab fabric alltoall torus:5x5 --bytes 1MB --rate 100Gbps",
       .flags = Flags{{"bytes", "SIZE", "for each ordered pair; 1MB by default"}, routing_flag()} +
                of_topology,
       .run = play_and_report},
      {.name = "fabric simulate",
       .operands = "TOPOLOGY",
       .first_operand = "a topology",
       .summary = "Times traffic under a routing policy, and under failures.",
       .example = "rocelab fabric simulate fat-tree:8 --traffic permutation --routing ecmp --fail "
                  "core0@1ms",
       .flags = demand_flags() + play_flags() + of_topology,
       .run = simulate_traffic},
      {.name = "fabric routes",
       .operands = "TOPOLOGY",
       .first_operand = "a topology",
       .summary = "Checks all routes for loops and for PFC deadlock.",
       .example = "rocelab fabric routes zcube:8,2 --without level0-3",
       .flags = Flags{routing_flag(),
                      {"without", "PARTS", "these nodes, or links as A:B, are dead", 0, true},
                      {"from", "GPU", "with --to, show only this route"},
                      {"to", "GPU", "its other end"}} +
                server_flags(),
       .run = show_routes},
      {.name = "fabric break",
       .operands = "TOPOLOGY",
       .first_operand = "a topology",
       .summary = "Fails each part in turn, and checks the recovery.",
       .example = "rocelab fabric break zcube:8,2 --sample all",
       .flags = Flags{{"sample", "N", "how many parts to fail, or all; 200 by default"},
                      routing_flag()} +
                recovery_flags() + server_flags(),
       .run = break_each},
      {.name = "fabric export",
       .operands = "TOPOLOGY -o SCENARIO",
       .first_operand = "a topology",
       .summary = "Writes the hottest link's traffic as a scenario.",
       .example = "rocelab fabric export fat-tree:4 --traffic incast --bytes 1MB -o hot.toml",
       .flags =
           Flags{{"output", "SCENARIO", "the file to write", 'o'},
                 {"link", "FROM:TO", "this link instead"},
                 {"tester-rate", "RATE", "of the link that is to play it; 100Gbps by default"}} +
           demand_flags() + play_flags() + of_topology,
       .run = export_hot_link}};
}

}  // namespace rocelab::cli
