#include "probing/preview.hpp"
#include "probing/probe.hpp"
#include "workflows/probe/survey_document.hpp"
#include "workflows/probe/survey_runner.hpp"

namespace rocelab::cli {
namespace {

/// The steps that `probe`, `localize` or `qualify` would take without `--dry-run`.
struct DryRun {
  /// An experiment or a scenario.
  struct Step {
    /// The traits that it measures, or the scenario's name.
    Words checks;
    std::optional<DeviceId> device;
    /// A description of the traffic that the step would send.
    std::string traffic;
    /// The reason, if the step would not be run.
    std::optional<std::string> skip_reason;
    Words commands;
  };

  TesterLimits limits;
  bool has_real_devices = false;
  /// The highest rate at which the tester, or a sender under test, would send.
  Rate peak_rate;
  std::vector<Step> steps;
  Words notes;
};

Json step_json(const DryRun::Step& step) {
  Json json{{"checks", step.checks}};
  if (step.device)
    json.update({{"role", name_of(step.device->role)}, {"device", step.device->name}});
  json.update({{"traffic", step.traffic},
               {"skipped", or_null(step.skip_reason)},
               {"commands", step.commands}});
  return json;
}

Document dry_run_document(const DryRun& run, const std::string& engine) {
  Document document;
  document.set_headline("Dry run on the {} engine. Nothing was sent.", engine);
  const TesterLimits& limits = run.limits;
  if (run.has_real_devices) {
    document.section().facts(
        {{"in place", !limits.direct_cable ? "yes" : "no, unless frames show a switch on the way"},
         {"the tester's max_rate", limits.max_rate ? to_text(*limits.max_rate) : "unlimited"},
         {"peak rate on the wire", to_text(run.peak_rate)},
         {"DSCP", limits.dscp ? std::to_string(*limits.dscp) : "26, and others as listed"},
         {"pause frames and RNR NAKs", limits.may_stall ? "allowed" : "never sent"}});
  } else {
    document.section().paragraph("The devices are simulated, and no command is run.");
  }
  document.list(run.notes);
  Json steps = Json::array();
  Words commands;
  for (const DryRun::Step& step : run.steps) {
    document.details(title_of(join(step.checks, ", "), step.device));
    document.list({step.skip_reason ? "Not run: " + *step.skip_reason + "." : step.traffic});
    for (const std::string& command : step.commands) document.note("{}", command);
    steps.push_back(step_json(step));
    commands.insert(commands.end(), step.commands.begin(), step.commands.end());
  }
  const std::optional<Rate>& max_rate = limits.max_rate;
  document.json = {{"dry_run", true},
                   {"in_place", !run.limits.direct_cable},
                   {"max_rate_bps", max_rate ? Json(max_rate->bits_per_second) : Json("unlimited")},
                   {"allow_stalls", run.limits.may_stall},
                   {"peak_rate_bps", run.peak_rate.bits_per_second},
                   {"notes", run.notes},
                   {"commands", commands},
                   {"steps", steps}};

  return document;
}

void add_experiments(const Subject& subject, const BenchTestbed& testbed, DryRun& run) {
  const Role role = subject.id.role;
  const Cabling cabling = Cabling::alone(role, subject.index);
  const Network network = testbed.network(cabling);
  BenchTestbed simulated({.engine = Engine::model}, {});

  for (const Experiment& experiment : experiments_for(subject.traits)) {
    const Preview preview =
        !network.direct_cable && role == Role::network_switch
            ? Preview{.skipped = BenchTestbed::no_switch_in_place}
            : preview_of(experiment, network, *simulated.cable(Cabling::alone(role)));
    DryRun::Step step{{}, subject.id, std::string(experiment.traffic), preview.skipped};
    for (const Trait trait : experiment.traits) step.checks.push_back(name_of(trait));
    if (preview.workload)
      step.commands = testbed.commands(cabling.seats.front(), *preview.workload, 0, false);
    run.steps.push_back(std::move(step));
    if (preview.skipped) continue;
    // max_rate limits the tester. It does not limit a sender under test.
    const Rate allowed =
        role == Role::sender ? network.rate : network.max_rate.value_or(network.rate);
    run.peak_rate = std::max(run.peak_rate, std::min(allowed, network.rate));
  }
}

void add_test_case(const TestCase& test, const Testbed& testbed, DryRun& run) {
  DryRun::Step& step = run.steps.emplace_back(DryRun::Step{{test.name}, test.device});
  if (const auto* const scenario = std::get_if<Scenario>(&test.content)) {
    const Plan plan = make_plan(*scenario, testbed);
    step.traffic =
        fmt::format("The flows run at up to {} for {} to {}.", to_text(plan.peak_rate),
                    to_text(std::min(plan.min_time, plan.max_time)), to_text(plan.max_time));
    step.commands = plan.commands;
    run.peak_rate = std::max(run.peak_rate, plan.peak_rate);
  } else if (const auto* const skipped = std::get_if<TestCase::Skipped>(&test.content)) {
    step.skip_reason = skipped->reason;
  } else {
    step.traffic = "The tester sends one valid WRITE, and then a bad one that fails the QP.";
  }
}

}  // namespace

Status report_dry_run(const Campaign& campaign, const BenchTestbed& testbed, Words notes,
                      TesterContext& tester) {
  DryRun run{.limits = testbed.bench().limits,
             .has_real_devices = testbed.bench().has_real_device(),
             .notes = std::move(notes)};
  if (const std::optional<std::string> refusal = testbed.missing_max_rate())
    run.notes.push_back("Without --dry-run this would be refused. " + *refusal);
  if (testbed.bench().has_real_host())
    run.notes.emplace_back(
        "An experiment's first command is shown. It may run more, with other sizes and counts.");

  for (const Subject& subject : campaign.subjects) {
    add_experiments(subject, testbed, run);
    for (const TestCase& test : campaign.tests) {
      if (test.device == subject.id) add_test_case(test, *campaign.isolated_testbed(subject), run);
    }
  }
  for (const TestCase& test : campaign.tests) {
    if (!test.device) add_test_case(test, testbed, run);
  }
  return tester.publish(dry_run_document(run, tester.provenance().engine));
}

}  // namespace rocelab::cli
