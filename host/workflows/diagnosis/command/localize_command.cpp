#include <algorithm>

#include "bench/lineups.hpp"
#include "common/command/scenario_output.hpp"
#include "common/command/terminal.hpp"
#include "common/interrupt.hpp"
#include "workflows/commands.hpp"
#include "workflows/diagnosis/captured.hpp"
#include "workflows/diagnosis/command/localization_document.hpp"
#include "workflows/probe/survey_runner.hpp"
#include "workflows/reproduce/command/capture_replay.hpp"
#include "workflows/scenario/command/run_document.hpp"
#include "workflows/scenario/run.hpp"

namespace rocelab::cli {
namespace {

void show_step(const std::string& step) {
  if (shows_progress()) fmt::print(stderr, "{}\n", step);
}

Scenario read_symptom_scenario(const std::string& text, const std::string& path) {
  Scenario scenario = read_scenario(Setting::parse(text, path));
  if (const Flow& flow = scenario.flows.front(); flow.rping)
    throw InputError("{}: a twin runs no rping; use write, send or read", flow.place);
  return scenario;
}

ReproducedCapture reproduce_on(const Bench& bench, const Words& paths, TesterContext& tester) {
  std::optional<ScenarioOutput> output;
  if (tester.invocation().flag("out")) output.emplace(tester.invocation());
  show_step("fitting a scenario to the capture");
  ReproducedCapture capture = reproduce_capture(paths, bench, tester);
  if (output) {
    capture.path = output->path();
    capture.reproduction.text = output->save(capture.reproduction.text);
  }
  return capture;
}

Status dry_run_localize(Campaign campaign, const std::optional<Scenario>& scenario,
                        const BenchTestbed& testbed, TesterContext& tester) {
  Words notes;
  if (scenario) {
    campaign.tests.push_back({.name = "the scenario", .content = *scenario});
    notes.push_back(fmt::format("The scenario is played {} times, before the experiments.",
                                seeds_per_comparison));
    notes.emplace_back(
        "If it shows a symptom, it is then played on each device alone, with the tester in the "
        "other "
        "roles. A host may also be given the other host's role, and simpler forms of the "
        "scenario.");
  } else if (tester.invocation().flag("capture")) {
    notes.emplace_back(
        "First, scenarios with the capture's flows and events are played until one fits it.");
  }
  return report_dry_run(campaign, testbed, std::move(notes), tester);
}

/// Plays the scenario on the bench `seeds_per_comparison` times, with the seeds that the twins will
/// use.
Incident play_on_bench(Scenario scenario, const BenchTestbed& testbed, TesterContext& tester) {
  const Plan plan = make_plan(scenario, testbed);
  announce_rerouting(plan.rerouting);
  Incident incident{.first_seed = testbed.seed(), .network = plan.network};
  show_step("playing the scenario on the bench");
  for (std::size_t seed_index = 0; seed_index < seeds_per_comparison; ++seed_index) {
    TestbedOptions options = tester.testbed_options();
    options.tester.seed += seed_index;
    BenchTestbed seeded(testbed.bench(), options);
    incident.bench_runs.push_back(run_scenario(scenario, seeded));
  }
  incident.scenario = std::move(scenario);
  return incident;
}

/// A device that --device left out has no measurements, so its twin assumes every trait.
std::vector<DeviceUnderTest> duts_of(const Bench& bench, const Survey& survey) {
  std::vector<DeviceUnderTest> duts;
  for (const Seat& seat : bench.seats()) {
    const DeviceId id = bench.id_of(seat);
    const DeviceRecord* const record = survey.find(id);
    duts.push_back({id, seat.device, record != nullptr ? record->traits : Fingerprint(),
                    bench.expected(seat), bench.device(seat).real()});
  }
  return duts;
}

bool misses_a_wedged_device(const Explanation& explanation, const std::vector<Finding>& findings) {
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    const auto result =
        std::ranges::find(explanation.devices, finding.device, &DeviceResult::device);
    return finding.standing == Standing::wedged &&
           (result == explanation.devices.end() || result->status != DeviceResult::Status::blamed);
  });
}

void explain_into(Localization& localization, Incident incident, const Bench& bench,
                  TesterContext& tester) {
  show_step("trying each device alone, and then the twins\n");
  incident.duts = duts_of(bench, localization.survey);
  const MakeLineup lineups = lineups_of(bench, tester.testbed_options());
  Explanation& explanation = localization.explanation.emplace();
  // A host that has failed the probes can still be blamed by substitution.
  if (!is_interrupted()) {
    const std::optional<ReproducedCapture>& capture = localization.capture;
    explanation = capture
                      ? explain_capture(incident, capture->analysis, capture->reproduction, lineups)
                      : explain(incident, lineups);
  }
  const bool blames =
      explanation.verdict == Verdict::fault || explanation.verdict == Verdict::interaction;
  if (localization.survey.interruption && !blames) {
    explanation = {
        .verdict = Verdict::inconclusive,
        .reason = "the run was cut short before the twins could be made",
        .next = "Repeat the command; with --out and --resume it keeps what it has measured."};
  }
  // A device that has stopped working is at fault whatever the scenario shows.
  if (misses_a_wedged_device(explanation, localization.findings)) {
    localization.explanation.reset();
    return;
  }
  for (Finding& finding : localization.findings) {
    finding.unblamed = finding.standing == Standing::deviates && finding.device && finding.trait &&
                       !explanation.blames(*finding.device, *finding.trait);
  }
}

Status run_localize(Invocation& invocation) {
  TesterContext tester(invocation);
  const Bench bench = read_bench(invocation.operands().front());
  const Campaign campaign{.subjects = subjects_of(bench, invocation)};
  // This throws if the baseline lacks a device, which is better found before any measuring.
  for (const Subject& subject : campaign.subjects) bench.expected(subject.seat());
  const Words captures = invocation.flags("capture");
  if (invocation.flag("scenario") && !captures.empty())
    throw InputError("--capture and --scenario both give the symptom; keep one");
  if (invocation.flag("play") && captures.empty())
    throw InputError("--play goes with --capture; add that, or remove this");
  std::optional<Scenario> scenario;
  std::string scenario_text;
  if (const std::optional<std::string> path = invocation.flag("scenario")) {
    scenario_text = read_text_file(*path);
    scenario = read_symptom_scenario(scenario_text, *path);
  }
  BenchTestbed testbed = tester.testbed(bench);
  SurveyRunner runner(campaign, testbed, tester);
  if (invocation.flag("dry-run")) return dry_run_localize(campaign, scenario, testbed, tester);

  Localization localization;
  if (!captures.empty()) {
    localization.capture = reproduce_on(bench, captures, tester);
    scenario_text = localization.capture->reproduction.text;
    scenario = reproduce::scenario_of(scenario_text);
  }
  std::optional<Incident> incident;
  if (scenario) {
    incident = play_on_bench(std::move(*scenario), testbed, tester);
    incident->scenario_text = scenario_text;
  }

  localization.survey = runner.survey();
  require_some_value(localization.survey);
  localization.findings = judge_subjects(campaign.subjects, localization.survey, bench);
  localization.left_out = left_out_of(localization.findings, bench);
  if (incident) explain_into(localization, std::move(*incident), testbed.bench(), tester);
  if (!incident && !is_interrupted()) {
    localization.impacts = impacts_of(duts_of(bench, localization.survey),
                                      twins_from(lineups_of(bench, {})), invocation.seed());
  }
  if (localization.explanation)
    localization.evidence = save_evidence(localization.explanation->misbehaviours, invocation);
  return runner.publish(document_of(localization, invocation.seed()), localization.survey);
}

}  // namespace

Command localize_command() {
  const Options flags{
      {"scenario", "FILE", "blame only the traits that cause this scenario's symptom"},
      {"capture", "FILE", "take the symptom from a capture; repeat it to merge several", 0, true},
      play_flag()};
  return {.name = "localize",
          .operands = "BENCH",
          .first_operand = "a bench file",
          .summary = "Names the role and the trait at fault.",
          .example = "rocelab localize examples/slow-cnp.toml",
          .flags = flags + survey_flags(),
          .run = run_localize};
}

}  // namespace rocelab::cli
