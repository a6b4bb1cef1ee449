#include "report/fabric.hpp"
#include "report/fabric_figures.hpp"
#include "report/table.hpp"

namespace rocelab {

Document document_of(const fabric::Deployment& deployment, const std::string& folder) {
  std::size_t ports = 0;
  for (const fabric::PlannedNode& node : deployment.nodes) ports += node.ports.size();
  return {
      printable(
          fmt::format("{} has the plan of {} for {}, with the profile {}.\n\n", folder,
                      deployment.topology, deployment.target,
                      deployment.settings.value("profile", "")) +
          table(
              {{"cabling.csv", fmt::format("{} cables", ports / 2)},
               {"addresses.csv", fmt::format("{} addresses", ports + deployment.nodes.size())},
               {"configs/", fmt::format("a folder for each of {} nodes", deployment.nodes.size())},
               {"plan.json", "what rocelab fabric check compares with"}})),
      dump({{"format", format_version},
            {"folder", folder},
            {"topology", deployment.topology},
            {"target", deployment.target},
            {"nodes", deployment.nodes.size()},
            {"cables", ports / 2},
            {"settings", deployment.settings}})};
}

Document document_of(const fabric::Check& check) {
  constexpr std::size_t most_shown = 40;
  const char* const verdict = !check.mismatches.empty() ? "fault"
                              : check.unchecked.empty() ? "healthy"
                                                        : "inconclusive";
  Json mismatches = Json::array();
  std::string text =
      fmt::format("{} with the plan, in {} files and {} cables.\n",
                  check.mismatches.empty()
                      ? "Nothing disagrees"
                      : fmt::format("{} thing{}", check.mismatches.size(),
                                    check.mismatches.size() == 1 ? " disagrees" : "s disagree"),
                  check.files, check.cables);
  for (const auto& [kind, node, where, planned, found, cure] : check.mismatches) {
    mismatches.push_back({{"kind", kind},
                          {"node", node},
                          {"where", where},
                          {"planned", planned},
                          {"found", found},
                          {"cure", cure}});
    if (mismatches.size() > most_shown) continue;
    text += fmt::format("\n{}, {}: {}\n", node, where, kind) +
            table({{"planned", planned.empty() ? "nothing" : planned},
                   {"found", found.empty() ? "nothing" : found},
                   {"cure", cure}});
  }
  if (mismatches.size() > most_shown)
    text += fmt::format("\n--json lists the other {}.\n", mismatches.size() - most_shown);
  if (!check.unchecked.empty()) {
    text += fmt::format(
        "\n{} could not be checked, such as {}; collect them, or narrow the check with --only.\n",
        check.unchecked.size(), check.unchecked.front());
  }
  return {printable(text), dump({{"format", format_version},
                                 {"verdict", verdict},
                                 {"files_checked", check.files},
                                 {"cables_checked", check.cables},
                                 {"mismatches", mismatches},
                                 {"unchecked", check.unchecked}})};
}

Document document_of(const fabric::Topology& from, const fabric::Topology& to,
                     std::span<const fabric::MigrationStage> stages) {
  Json json{{"format", format_version}, {"from", from.name()}, {"to", to.name()}};
  std::vector<Words> rows{{"stage", "GPUs moved", "traffic moved", "new switches", "new cables",
                           "makespan", "mean FCT", "p99 FCT", ""}};
  for (const fabric::MigrationStage& stage : stages) {
    Words switches;
    for (const fabric::Node node : stage.switches) switches.push_back(to[node].name);
    json["stages"].push_back({{"gpus_moved", stage.gpus},
                              {"traffic_share", stage.share},
                              {"new_switches", switches},
                              {"new_cables", stage.cables.size()},
                              {"makespan_ns", ns(stage.makespan)},
                              {"mean_fct_ns", ns(stage.mean_fct)},
                              {"p99_fct_ns", ns(stage.p99_fct)},
                              {"has_buffer_cycle", stage.has_buffer_cycle}});
    rows.push_back({rows.size() == 1 ? "today" : std::to_string(rows.size() - 1),
                    std::to_string(stage.gpus), percent(stage.share),
                    std::to_string(switches.size()), std::to_string(stage.cables.size()),
                    text_of(stage.makespan), text_of(stage.mean_fct), text_of(stage.p99_fct),
                    stage.has_buffer_cycle ? "can deadlock PFC" : ""});
  }
  return {printable(fmt::format("From {} to {}\n\n{}\nGPUs move in their order, and need ports on "
                                "both fabrics until the last stage. Then the old one can go.\n",
                                from.name(), to.name(), table(rows))),
          dump(json)};
}

}  // namespace rocelab
