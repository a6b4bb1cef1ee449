#include <algorithm>

#include "common/output_folder.hpp"
#include "fabric/commands/commands.hpp"
#include "fabric/commands/fabric_flags.hpp"
#include "fabric/deploy/configs.hpp"
#include "fabric/results/documents.hpp"

namespace rocelab::cli {
namespace {

using namespace fabric;

Status run_deploy(Invocation& invocation, QosReader read_qos) {
  const Topology topology = topology_of(invocation);
  DeploymentOptions options;
  options.target = invocation.choice<Target>("target", target_names()).value_or(options.target);
  options.qos = at_place(
      "--profile", [&] { return read_qos(invocation.flag("profile").value_or("reference")); });
  options.prefix = invocation.flag("prefix").value_or(options.prefix);
  options.heartbeat = invocation.parsed("heartbeat", parse_duration).value_or(options.heartbeat);
  if (options.heartbeat < 50ms || options.heartbeat > 60s)
    throw InputError("--heartbeat: is outside BFD's range; use 50ms to 60s");
  options.port_step =
      static_cast<std::uint32_t>(invocation.count("port-step", 1, 16).value_or(options.port_step));
  const std::string path = invocation.output_path("deployment");
  OutputFolder folder(path);
  invocation.open_result();

  const Deployment deployment = plan_deployment(topology, options, invocation.flag("templates"));
  ConfigRenderer configs(deployment);
  for (const PlannedNode& node : deployment.nodes) {
    configs.render(node, [&](const std::string& name, const std::string& text) {
      folder.write("configs/" + node.node + "/" + name, text);
    });
  }
  folder.write("cabling.csv", cabling_csv(deployment));
  folder.write("addresses.csv", addresses_csv(deployment));
  folder.write("plan.json", plan_text(deployment));
  folder.commit();
  return invocation.publish(document_of(deployment, path));
}

Status run_check(Invocation& invocation) {
  std::filesystem::path path = invocation.operands().front();
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) path /= "plan.json";
  const Deployment deployment = read_plan(path);
  Words names;
  std::ranges::transform(deployment.nodes, std::back_inserter(names), &PlannedNode::node);
  const Words selected = invocation.list("only");
  for (const std::string& name : selected) {
    if (!has(names, name))
      throw InputError("--only: {} is not a node in the plan; use a name from its addresses.csv",
                       name);
  }
  const std::set<std::string> nodes = selected.empty() ? std::set(names.begin(), names.end())
                                                       : std::set(selected.begin(), selected.end());
  const std::optional<std::string> lldp = invocation.flag("lldp");
  const std::optional<std::string> configs = invocation.flag("configs");
  invocation.open_result();
  CheckReport report;
  if (lldp) check_cables(deployment, nodes, *lldp, report);
  if (configs || !lldp)
    check_configs(deployment, nodes, configs.value_or(path.parent_path() / "configs"), report);
  return invocation.publish(document_of(report));
}

Status run_migrate(Invocation& invocation) {
  if (invocation.operands().size() != 2)
    throw InputError(
        "fabric migrate needs two topologies; name the current one, and then the new one");
  const Topology from = topology_of(invocation, 0);
  const Topology to = topology_of(invocation, 1);
  std::vector<double> shares;
  for (const std::string& share : invocation.list("stages"))
    shares.push_back(at_place("--stages", [&] { return parse_share(share); }));
  if (shares.empty()) shares = {0.3, 0.6};
  std::optional<OutputFile> steps_file;
  if (invocation.flag("output") || invocation.flag("out"))
    steps_file.emplace(invocation.output_path("migration.csv"));
  const Demand demand = demand_of(invocation, from);
  invocation.open_result();
  const std::vector<MigrationStage> stages =
      plan_migration(from, to, demand, shares, simulation_options_of(invocation, to));
  if (steps_file) {
    steps_file->write(migration_csv(from, to, stages));
    steps_file->commit();
  }
  return invocation.publish(document_of(from, to, stages));
}

}  // namespace

std::vector<Command> fabric_deployment_commands(QosReader read_qos) {
  return {
      {.name = "fabric deploy",
       .operands = "TOPOLOGY -o FOLDER",
       .first_operand = "a topology",
       .summary = "Writes cabling, addresses and each node's configuration.",
       .example = "rocelab fabric deploy zcube:4,2 --target sonic -o site",
       .flags =
           Options{
               {"output", "FOLDER", "a new folder", 'o'},
               {"target", "SYSTEM", "the switches' software: frr (the default), sonic or cumulus"},
               {"profile", "NAME",
                "the profile or fingerprint that sets ECN and PFC; reference by default"},
               {"templates", "FOLDER",
                "your own templates; fabric templates writes the built-in ones"},
               {"prefix", "PREFIX", "the IPv4 prefix for all addresses; 10.0.0.0/8 by default"},
               {"heartbeat", "TIME", "BFD's interval; 200ms by default"},
               {"port-step", "N", "sonic: the step between port numbers; 8 by default"},
               link_flags().front()},
       .run = [read_qos](Invocation& invocation) { return run_deploy(invocation, read_qos); }},
      {.name = "fabric check",
       .operands = "PLAN",
       .first_operand = "the folder that fabric deploy wrote",
       .summary = "Finds where configurations or cables differ from the plan.",
       .example = "rocelab fabric check site --configs collected --lldp neighbours",
       .flags = {{"configs", "FOLDER",
                  "the configurations, in a folder for each node; the plan's own by default"},
                 {"lldp", "PATH", "a folder with each node's table of neighbours, or one CSV"},
                 {"only", "NODES", "check only these nodes", 0, true}},
       .run = run_check},
      {.name = "fabric migrate",
       .operands = "FROM TO",
       .first_operand = "two topologies",
       .takes_more_operands = true,
       .summary = "Plans a migration in stages, and simulates each.",
       .example = "rocelab fabric migrate fat-tree:8 zcube:12,2 --stages 30%,60% -o steps.csv",
       .flags =
           Options{{"stages", "SHARES",
                    "the traffic moved by each stage before the last; 30%,60% by default", 0, true},
                   {"output", "FILE", "a CSV of each stage's switches and cables", 'o'},
                   routing_flag()} +
           pattern_flags() + link_flags() + server_flags(),
       .run = run_migrate}};
}

}  // namespace rocelab::cli
