#include <algorithm>

#include "bench/twins.hpp"
#include "cli/dry_run.hpp"
#include "cli/repeating.hpp"
#include "cli/stored_files.hpp"
#include "cli/surveying.hpp"
#include "cli/terminal.hpp"
#include "diagnosis/captured.hpp"
#include "scenario/run.hpp"

namespace rocelab::cli {
namespace {

void tell(const std::string& step) {
  if (shows_progress()) fmt::print(stderr, "{}\n", step);
}

Scenario read_symptom(const std::string& path) {
  Scenario scenario = read_scenario(Setting::read(path));
  if (const Flow& flow = scenario.flows.front(); flow.rping)
    throw InputError("{}: a twin runs no rping; use write, send or read", flow.place);
  return scenario;
}

Repeat repeat_on(const Bench& bench, const Words& captures, Invocation& invocation) {
  std::optional<ScenarioOutput> output;
  if (invocation.flag("out")) output.emplace(invocation);
  tell("fitting a scenario to the capture");
  Repeat repeat = repeat_capture(captures, bench, invocation);
  if (output) {
    repeat.path = output->path();
    repeat.reproduction.text = output->save(repeat.reproduction.text);
  }
  return repeat;
}

Status dry_run(Campaign campaign, const std::optional<Scenario>& scenario,
               const BenchTestbed& testbed, Invocation& invocation) {
  Words notes;
  if (scenario) {
    campaign.trials.push_back({.name = "the scenario", .play = *scenario});
    notes.push_back(
        fmt::format("The scenario is played {} times, before the experiments.", paired_seeds));
  } else if (invocation.flag("capture")) {
    notes.emplace_back(
        "First, scenarios with the capture's flows and events are played until one fits it.");
  }
  return report_dry_run(campaign, testbed, std::move(notes), invocation);
}

/// Plays the scenario on the bench, once for each paired seed.
Incident play_on_bench(Scenario scenario, const BenchTestbed& testbed, Invocation& invocation) {
  const Plan plan = make_plan(scenario, testbed);
  if (!plan.rerouting.set.empty()) fmt::print(stderr, "{}", to_text(plan.rerouting));
  Incident incident{.first_seed = testbed.seed(), .live = plan.network.live};
  tell("playing the scenario on the bench");
  for (std::size_t pair = 0; pair < paired_seeds; ++pair) {
    TestbedOptions options = invocation.testbed_options();
    options.tester.seed += pair;
    BenchTestbed seeded(testbed.bench(), options);
    incident.seen.push_back(run_scenario(scenario, seeded));
  }
  incident.scenario = std::move(scenario);
  return incident;
}

/// A device that --device left out has nothing measured, and so is assumed.
std::vector<Patient> patients_of(const Bench& bench, const Survey& survey) {
  std::vector<Patient> patients;
  for (const auto& [role, devices] : bench.devices) {
    for (std::size_t index = 0; index < devices.size(); ++index) {
      const DeviceId id = DeviceId::of(role, devices[index].name);
      const DeviceRecord* const record = survey.find(id);
      patients.push_back({id, index, record != nullptr ? record->traits : Fingerprint(),
                          bench.expected({role, index})});
    }
  }
  return patients;
}

void explain_into(Localization& localization, Incident incident, const Bench& bench,
                  const std::optional<Repeat>& repeat) {
  tell("replaying it on the twins\n");
  incident.patients = patients_of(bench, localization.survey);
  Explanation& explanation = localization.explanation.emplace();
  if (localization.survey.interruption) {
    explanation = {
        .verdict = Verdict::inconclusive,
        .doubt = "the run was cut short before the twins could be made",
        .next = "Repeat the command; with --out and --resume it keeps what it has measured."};
  } else if (repeat) {
    explanation = explain_capture(incident, repeat->capture, repeat->reproduction,
                                  twins_of(bench, incident.patients));
  } else {
    explanation = explain(incident, twins_of(bench, incident.patients));
  }
  for (Finding& finding : localization.findings) {
    finding.unblamed = finding.standing == Standing::deviates && finding.device && finding.trait &&
                       !explanation.blames(*finding.device, *finding.trait);
  }
}

Status run_localize(Invocation& invocation) {
  const Bench bench = read_bench(invocation.operands().front());
  const Campaign campaign{.subjects = subjects_of(bench, invocation)};
  // A baseline that lacks a device is refused before the work.
  for (const Subject& subject : campaign.subjects) bench.expected({subject.id.role, subject.index});
  const Words captures = invocation.flags("capture");
  if (invocation.flag("scenario") && !captures.empty())
    throw InputError("--capture and --scenario both give the symptom; keep one");
  if (invocation.flag("play") && captures.empty())
    throw InputError("--play goes with --capture; add that, or remove this");
  std::optional<Scenario> scenario;
  if (const std::optional<std::string> path = invocation.flag("scenario"))
    scenario = read_symptom(*path);
  BenchTestbed testbed = invocation.testbed(bench);
  Surveyor surveyor(campaign, testbed, invocation);
  if (invocation.flag("dry-run")) return dry_run(campaign, scenario, testbed, invocation);

  std::optional<Repeat> repeat;
  if (!captures.empty()) {
    repeat = repeat_on(bench, captures, invocation);
    scenario = reproduce::scenario_of(repeat->reproduction.text);
  }
  std::optional<Incident> incident;
  if (scenario) incident = play_on_bench(std::move(*scenario), testbed, invocation);

  Localization localization;
  localization.survey = surveyor.survey();
  require_some_value(localization.survey);
  localization.findings = judge_subjects(campaign.subjects, localization.survey, bench);
  localization.left_out = left_out_of(localization.findings, bench);
  // A device that has stopped working is at fault whatever the scenario, and has no twin.
  if (incident &&
      std::ranges::count(localization.findings, Standing::wedged, &Finding::standing) == 0)
    explain_into(localization, std::move(*incident), testbed.bench(), repeat);
  if (const Provenance provenance = invocation.provenance(); repeat) {
    invocation.publish(to_text(localization, *repeat, provenance),
                       to_json(localization, *repeat, provenance));
  } else {
    invocation.report(localization);
  }
  surveyor.conclude(localization.survey);
  return status_of(localization.explanation ? localization.explanation->verdict
                                            : localization.verdict());
}

}  // namespace

Command localize_command() {
  std::vector<Option> flags{
      {"scenario", "FILE", "blame only the traits that cause this scenario's symptom"},
      {"capture", "FILE", "or this capture's; repeat it to merge several", 0, true},
      play_flag()};
  std::ranges::move(survey_flags(), std::back_inserter(flags));
  return {.name = "localize",
          .operands = "BENCH",
          .first_operand = "a bench file",
          .summary = "Names the role and the trait at fault.",
          .example = "rocelab localize examples/slow-cnp.toml",
          .flags = std::move(flags),
          .run = run_localize};
}

}  // namespace rocelab::cli
