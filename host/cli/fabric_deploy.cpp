#include <algorithm>

#include "base/output_folder.hpp"
#include "cli/fabric_flags.hpp"
#include "diagnosis/standard.hpp"
#include "fabric/deploy/configs.hpp"
#include "report/fabric.hpp"

namespace rocelab::cli {
namespace {

using namespace fabric;

/// A fingerprint's twin has the reference value of whatever was not measured, and a real fabric
/// must not be configured with those unawares.
void require_switch_traits(const Standard& standard) {
  using enum Trait;
  const Survey* const survey = standard.baseline();
  if (survey == nullptr) return;
  const DeviceRecord* const measured = survey->counterpart(DeviceId::of(Role::network_switch, ""));
  const Fingerprint traits = measured != nullptr ? measured->traits : Fingerprint();
  Words lacking;
  for (const Trait trait :
       {switch_ecn_kmin, switch_ecn_kmax, switch_ecn_pmax, switch_pfc_xoff, switch_pfc_xon,
        switch_pfc_headroom, switch_pfc_watchdog, switch_lossless_dscp}) {
    const auto found = traits.find(trait);
    const bool known = found != traits.end() && !found->second.is_bound() &&
                       (found->second.value || found->second.lacks_for(Absence::hidden));
    if (!known) lacking.push_back(name_of(trait));
  }
  if (lacking.empty()) return;
  throw InputError(
      "{} lacks {}, which the switches' configuration needs; probe what was left out, or write "
      "the values in a .toml profile",
      standard.name, join(lacking, ", "));
}

/// A switch that is set up so will qualify against the same profile.
Qos qos_of(const std::string& profile) {
  using enum Trait;
  const Standard standard = read_standard(profile, "");
  require_switch_traits(standard);
  const Personality traits = standard.personality_for({Role::network_switch});
  const Personality nic =
      standard.baseline() == nullptr ? standard.personality_for({Role::receiver}) : traits;
  Qos qos{.profile = standard.name,
          .cnp_dscp =
              static_cast<unsigned>(nic.get<Count>(receiver_cnp_dscp).value_or(Count()).number)};
  for (unsigned dscp = 0; dscp < 64; ++dscp) {
    if (traits.get<Dscps>(switch_lossless_dscp).value_or(Dscps()).has(dscp))
      qos.lossless_dscps.push_back(dscp);
  }
  const auto bytes = [&](Trait trait) { return traits.get<Bytes>(trait); };
  if (const auto kmin = bytes(switch_ecn_kmin))
    qos.ecn = {*kmin, bytes(switch_ecn_kmax).value_or(*kmin),
               traits.get<rocelab::Share>(switch_ecn_pmax).value_or(rocelab::Share()).value};
  if (const auto xoff = bytes(switch_pfc_xoff))
    qos.pfc = {*xoff, bytes(switch_pfc_xon).value_or(*xoff),
               bytes(switch_pfc_headroom).value_or(Bytes()),
               traits.get<Duration>(switch_pfc_watchdog)};
  return qos;
}

Status deploy(Invocation& invocation) {
  const Topology topology = topology_of(invocation);
  DeploymentTerms terms;
  terms.target = static_cast<Target>(
      invocation
          .parsed("target", [](std::string_view name) { return choose(name, target_names()); })
          .value_or(0));
  terms.qos = at_place("--profile",
                       [&] { return qos_of(invocation.flag("profile").value_or("reference")); });
  terms.prefix = invocation.flag("prefix").value_or(terms.prefix);
  terms.heartbeat = invocation.parsed("heartbeat", parse_duration).value_or(terms.heartbeat);
  if (terms.heartbeat < 50ms || terms.heartbeat > 60s)
    throw InputError("--heartbeat: BFD cannot be set so; use 50ms to 60s");
  terms.port_step =
      static_cast<std::uint32_t>(invocation.count("port-step", 1, 16).value_or(terms.port_step));
  const std::string path = invocation.output_path("deployment");
  OutputFolder folder(path);
  invocation.open_result("");

  const Deployment deployment = plan_deployment(topology, terms, invocation.flag("templates"));
  Configs configs(deployment);
  for (const PlannedNode& node : deployment.nodes) {
    configs.render(node, [&](const std::string& name, const std::string& text) {
      folder.write("configs/" + node.node + "/" + name, text);
    });
  }
  folder.write("cabling.csv", cabling_csv(deployment));
  folder.write("addresses.csv", addresses_csv(deployment));
  folder.write("plan.json", plan_text(deployment));
  folder.commit();
  invocation.publish(document_of(deployment, path));
  return Status::done;
}

Status check(Invocation& invocation) {
  std::filesystem::path path = invocation.operands().front();
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) path /= "plan.json";
  const Deployment deployment = read_plan(path);
  Words names;
  std::ranges::transform(deployment.nodes, std::back_inserter(names), &PlannedNode::node);
  const Words only = invocation.list("only");
  for (const std::string& name : only) {
    if (std::ranges::count(names, name) == 0)
      throw InputError("--only: {} is no node of the plan; use a name from its addresses.csv",
                       name);
  }
  const std::set<std::string> nodes =
      only.empty() ? std::set(names.begin(), names.end()) : std::set(only.begin(), only.end());
  const std::optional<std::string> lldp = invocation.flag("lldp");
  const std::optional<std::string> configs = invocation.flag("configs");
  invocation.open_result("");
  fabric::Check found;
  if (lldp) check_cables(deployment, nodes, *lldp, found);
  if (configs || !lldp)
    check_configs(deployment, nodes, configs.value_or(path.parent_path() / "configs"), found);
  invocation.publish(document_of(found));
  return !found.mismatches.empty() ? Status::fault
         : found.unchecked.empty() ? Status::done
                                   : Status::inconclusive;
}

Status migrate(Invocation& invocation) {
  if (invocation.operands().size() != 2)
    throw InputError("fabric migrate needs two topologies; name today's, and then the new one");
  const Topology from = topology_of(invocation, 0);
  const Topology to = topology_of(invocation, 1);
  std::vector<double> shares;
  for (const std::string& share : invocation.list("stages"))
    shares.push_back(at_place("--stages", [&] { return parse_share(share); }));
  if (shares.empty()) shares = {0.3, 0.6};
  std::optional<OutputFile> steps;
  if (invocation.flag("output") || invocation.flag("out"))
    steps.emplace(invocation.output_path("migration.csv"));
  const Demand demand = demand_of(invocation, from);
  invocation.open_result("");
  const std::vector<MigrationStage> stages =
      plan_migration(from, to, demand, shares, play_terms_of(invocation, to));
  if (steps) {
    steps->write(migration_csv(from, to, stages));
    steps->commit();
  }
  invocation.publish(document_of(from, to, stages));
  return Status::done;
}

}  // namespace

std::vector<Command> fabric_deployment_commands() {
  using Flags = std::vector<Option>;
  return {{.name = "fabric deploy",
           .operands = "TOPOLOGY -o FOLDER",
           .first_operand = "a topology",
           .summary = "Writes cabling, addresses and each node's configuration.",
           .example = "rocelab fabric deploy zcube:4,2 --target sonic -o site",
           .flags =
               Flags{{"output", "FOLDER", "a new folder", 'o'},
                     {"target", "SYSTEM", "of the switches: frr (the default), sonic or cumulus"},
                     {"profile", "NAME",
                      "for ECN and PFC: built in, a file, or a fingerprint; reference by default"},
                     {"templates", "FOLDER", "your own; fabric templates writes the built-in ones"},
                     {"prefix", "PREFIX", "for all addresses; 10.0.0.0/8 by default"},
                     {"heartbeat", "TIME", "of BFD; 200ms by default"},
                     {"port-step", "N", "sonic: between the numbers of ports; 8 by default"},
                     link_flags().front()},
           .run = deploy},
          {.name = "fabric check",
           .operands = "PLAN",
           .first_operand = "the folder that fabric deploy wrote",
           .summary = "Finds where configurations or cables differ from the plan.",
           .example = "rocelab fabric check site --configs collected --lldp neighbours",
           .flags = {{"configs", "FOLDER",
                      "with a folder for each node; without either flag, the plan's own"},
                     {"lldp", "PATH", "a folder with each node's table of neighbours, or one CSV"},
                     {"only", "NODES", "check only these", 0, true}},
           .run = check},
          {.name = "fabric migrate",
           .operands = "FROM TO",
           .first_operand = "two topologies",
           .takes_more_operands = true,
           .summary = "Plans a move in stages, and simulates each.",
           .example = "rocelab fabric migrate fat-tree:8 zcube:12,2 --stages 30%,60% -o steps.csv",
           .flags = Flags{{"stages", "SHARES",
                           "of the traffic on the new fabric; 30%,60% by default, and then all", 0,
                           true},
                          {"output", "FILE", "a CSV of each stage's switches and cables", 'o'},
                          routing_flag()} +
                    pattern_flags() + link_flags() + server_flags(),
           .run = migrate}};
}

}  // namespace rocelab::cli
