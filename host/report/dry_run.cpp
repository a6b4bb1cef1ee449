#include "report/dry_run.hpp"

#include "report/json.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

std::string step_text(const DryRun::Step& step) {
  std::string text = fmt::format("\n{}\n", title_of(join(step.checks, ", "), step.device));
  if (step.skipped) return text + fmt::format("  Not run: {}.\n", *step.skipped);
  text += indented({step.traffic});
  for (const std::string& command : step.commands) text += fmt::format("    {}\n", command);
  return text;
}

std::string limits_text(const DryRun& run) {
  const Network& limits = run.limits;
  if (!limits.live) return "The devices are simulated, and no command is run.\n";
  return table(
      {{"in place", limits.in_place ? "yes" : "no, unless frames show a switch on the way"},
       {"the tester's max_rate", limits.max_rate ? to_text(*limits.max_rate) : "unlimited"},
       {"peak rate on the wire", to_text(run.peak_rate)},
       {"DSCP", limits.dscp ? std::to_string(*limits.dscp) : "26, and others as listed"},
       {"pause frames and RNR NAKs", limits.may_stall ? "allowed" : "never sent"}});
}

Json step_json(const DryRun::Step& step) {
  Json json{{"checks", step.checks}};
  if (step.device)
    json.update({{"role", name_of(step.device->role)}, {"device", step.device->name}});
  json.update(
      {{"traffic", step.traffic}, {"skipped", or_null(step.skipped)}, {"commands", step.commands}});
  return json;
}

}  // namespace

Document document_of(const DryRun& run, const Provenance& provenance) {
  std::string text = fmt::format("Dry run on the {} engine. Nothing was sent.\n\n{}{}",
                                 provenance.engine, limits_text(run), indented(run.notes));
  Json steps = Json::array();
  Words commands;
  for (const DryRun::Step& step : run.steps) {
    text += step_text(step);
    steps.push_back(step_json(step));
    commands.insert(commands.end(), step.commands.begin(), step.commands.end());
  }
  const std::optional<Rate>& max_rate = run.limits.max_rate;
  Json json = header(provenance);
  json.update({{"dry_run", true},
               {"in_place", run.limits.in_place},
               {"max_rate_bps", max_rate ? Json(max_rate->bits_per_second) : Json("unlimited")},
               {"allow_stalls", run.limits.may_stall},
               {"peak_rate_bps", run.peak_rate.bits_per_second},
               {"notes", run.notes},
               {"commands", commands},
               {"steps", steps}});
  return {printable(text), dump(json)};
}

}  // namespace rocelab
