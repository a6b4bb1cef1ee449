#include "cli/dry_run.hpp"

#include "probes/rehearsal.hpp"
#include "report/dry_run.hpp"

namespace rocelab::cli {
namespace {

void add_experiments(const Subject& subject, const BenchTestbed& testbed, DryRun& run) {
  const Role role = subject.id.role;
  const Cabling cabling = Cabling::alone(role, subject.index);
  const Network network = testbed.network(cabling);
  const RigFacts facts{network, network.live && testbed.bench().reaches_devices_through_os()};
  BenchTestbed simulated({.engine = Engine::model}, {});

  for (const Experiment& experiment : experiments_for(subject.traits)) {
    const Rehearsal rehearsal =
        network.in_place && role == Role::network_switch
            ? Rehearsal{.skipped = BenchTestbed::no_switch_in_place}
            : rehearse(experiment, facts, *simulated.cable(Cabling::alone(role)));
    DryRun::Step step{{}, subject.id, std::string(experiment.traffic), rehearsal.skipped};
    for (const Trait trait : experiment.traits) step.checks.push_back(name_of(trait));
    if (rehearsal.workload)
      step.commands = testbed.commands(cabling.seats.front(), *rehearsal.workload, 0, false);
    run.steps.push_back(std::move(step));
    if (rehearsal.skipped) continue;
    // max_rate holds back the tester, and not a sender under test.
    const Rate allowed =
        role == Role::sender ? network.rate : network.max_rate.value_or(network.rate);
    run.peak_rate = std::max(run.peak_rate, std::min(allowed, network.rate));
  }
}

void add_trial(const Trial& trial, const Testbed& testbed, DryRun& run) {
  DryRun::Step& step = run.steps.emplace_back(DryRun::Step{{trial.name}, trial.device});
  if (const auto* const scenario = std::get_if<Scenario>(&trial.play)) {
    const Plan plan = make_plan(*scenario, testbed);
    step.traffic =
        fmt::format("The flows run at up to {} for {} to {}.", to_text(plan.peak_rate),
                    to_text(std::min(plan.least_time, plan.most_time)), to_text(plan.most_time));
    step.commands = plan.commands;
    run.peak_rate = std::max(run.peak_rate, plan.peak_rate);
  } else if (const auto* const skipped = std::get_if<Trial::Skipped>(&trial.play)) {
    step.skipped = skipped->reason;
  } else {
    step.traffic = "The tester sends one sound WRITE, and then a bad one that fails the QP.";
  }
}

}  // namespace

Status report_dry_run(const Campaign& campaign, const BenchTestbed& testbed, Words notes,
                      Invocation& invocation) {
  DryRun run{.limits = testbed.bench().limits, .notes = std::move(notes)};
  run.limits.live = testbed.bench().has_real_host() || testbed.bench().has_real_switch();
  if (const std::optional<std::string> refusal = testbed.missing_max_rate())
    run.notes.push_back("Without --dry-run this would be refused. " + *refusal);
  if (testbed.bench().has_real_host())
    run.notes.emplace_back(
        "An experiment's first command is shown. It may run more, with other sizes and counts.");

  for (const Subject& subject : campaign.subjects) {
    add_experiments(subject, testbed, run);
    for (const Trial& trial : campaign.trials) {
      if (trial.device == subject.id) add_trial(trial, *campaign.alone(subject), run);
    }
  }
  for (const Trial& trial : campaign.trials) {
    if (!trial.device) add_trial(trial, testbed, run);
  }
  invocation.publish(document_of(run, invocation.provenance()));
  return Status::done;
}

}  // namespace rocelab::cli
