#include "fabric/results/documents.hpp"
#include "fabric/results/figures.hpp"

namespace rocelab::fabric {

Document document_of(const Deployment& deployment, const std::string& folder) {
  std::size_t ports = 0;
  for (const PlannedNode& node : deployment.nodes) ports += node.ports.size();
  const Json json{{"folder", folder},
                  {"topology", deployment.topology},
                  {"target", deployment.target},
                  {"nodes", deployment.nodes.size()},
                  {"cables", ports / 2},
                  {"settings", deployment.settings}};
  Document document{.json = json};
  document.set_headline("{} has the plan of {} for {}, with the profile {}.", folder,
                        deployment.topology, deployment.target,
                        deployment.settings.value("profile", ""));
  return document.section().facts(
      {{"cabling.csv", fmt::format("{} cables", ports / 2)},
       {"addresses.csv", fmt::format("{} addresses", ports + deployment.nodes.size())},
       {"configs/", fmt::format("a folder for each of {} nodes", deployment.nodes.size())},
       {"plan.json", "what rocelab fabric check compares with"}});
}

Document document_of(const CheckReport& check) {
  constexpr std::size_t max_shown = 40;
  const std::size_t count = check.mismatches.size();
  const char* const verdict = count > 0                 ? "fault"
                              : check.unchecked.empty() ? "healthy"
                                                        : "inconclusive";
  Document document{.tone = check.unchecked.empty() ? Tone::good : Tone::warning};
  std::string disagreeing = "Nothing disagrees";
  if (count > 0) {
    document.tone = Tone::bad;
    disagreeing = count == 1 ? "1 thing disagrees" : fmt::format("{} things disagree", count);
  }
  document.set_headline("{} with the plan, in {} files and {} cables.", disagreeing, check.files,
                        check.cables);
  Json mismatches = Json::array();
  for (const auto& [kind, node, where, planned, found, cure] : check.mismatches) {
    mismatches.push_back({{"kind", kind},
                          {"node", node},
                          {"where", where},
                          {"planned", planned},
                          {"found", found},
                          {"cure", cure}});
    if (mismatches.size() > max_shown) continue;
    document.details(fmt::format("{}, {}: {}", node, where, kind))
        .facts({{"planned", planned.empty() ? "nothing" : planned},
                {"found", found.empty() ? "nothing" : found},
                {"cure", cure}});
  }
  if (count > max_shown)
    document.section().paragraph("--json lists the other {}.", count - max_shown);
  if (!check.unchecked.empty()) {
    document.section().paragraph(
        "{} files or cables could not be checked, such as {}; collect them, or narrow the check "
        "with --only.",
        check.unchecked.size(), check.unchecked.front());
  }
  document.json = {{"verdict", verdict},
                   {"files_checked", check.files},
                   {"cables_checked", check.cables},
                   {"mismatches", mismatches},
                   {"unchecked", check.unchecked}};
  return document;
}

Document document_of(const Topology& from, const Topology& to,
                     std::span<const MigrationStage> stages) {
  Json json{{"from", from.name()}, {"to", to.name()}};
  Bars bars{"Completion time at each stage",
            "By the share of the traffic that is on the new fabric.",
            {"", "ns"}};
  Table table{{"stage", "GPUs moved", "traffic moved", "new switches", "new cables", "makespan",
               "mean FCT", "p99 FCT", ""}};
  for (const MigrationStage& stage : stages) {
    Words switches;
    for (const Node node : stage.switches) switches.push_back(to[node].name);
    json["stages"].push_back({{"gpus_moved", stage.gpus},
                              {"traffic_share", stage.share},
                              {"new_switches", switches},
                              {"new_cables", stage.cables.size()},
                              {"makespan_ns", ns(stage.makespan)},
                              {"mean_fct_ns", ns(stage.mean_fct)},
                              {"p99_fct_ns", ns(stage.p99_fct)},
                              {"has_buffer_cycle", stage.has_buffer_cycle}});
    bars.rows.push_back(percent(stage.share));
    bars.add_value("mean", ns(stage.mean_fct));
    bars.add_value("p99", ns(stage.p99_fct));
    table.add({table.rows.empty() ? "today" : std::to_string(table.rows.size()),
               std::to_string(stage.gpus), percent(stage.share), std::to_string(switches.size()),
               std::to_string(stage.cables.size()), text_of(stage.makespan),
               text_of(stage.mean_fct), text_of(stage.p99_fct),
               stage.has_buffer_cycle ? "can deadlock PFC" : ""});
  }
  Document document{.json = json, .charts = {bars}};
  document.set_headline("From {} to {}", from.name(), to.name());
  document.section().table(table);
  return document.section().paragraph(
      "GPUs move in rank order, and need ports on both fabrics until the last stage. The old "
      "fabric can then be removed.");
}

}  // namespace rocelab::fabric
