#include "cli/ston_flags.hpp"
#include "cli/terminal.hpp"
#include "fabric/ston/event_log.hpp"
#include "fabric/ston/state_json.hpp"
#include "report/page/cluster_history.hpp"
#include "report/page/fabric_pictures.hpp"
#include "report/ston.hpp"

namespace rocelab::cli {
namespace {

using namespace fabric;

Mix mix_of(const Invocation& invocation, const std::string& sizes, const std::string& load) {
  Mix mix{.sizes = static_cast<Mix::Sizes>(
              at_place("--synthetic", [&] { return choose(sizes, Mix::sizes_names()); })),
          .load = at_place("--load", [&] { return parse_share(load); }),
          .seed = invocation.provenance().seed};
  if (mix.load < 0.01) throw InputError("--load: is under 1%; use more");
  mix.jobs = invocation.count("jobs", 1, 1'000'000).value_or(mix.jobs);
  return mix;
}

JobList jobs_of(const Invocation& invocation, const Hardware& hardware) {
  const std::optional<std::string> trace = invocation.flag("trace");
  const std::optional<std::string> sizes = invocation.flag("synthetic");
  if (trace.has_value() == sizes.has_value())
    throw InputError(
        "ston simulate needs one source of jobs; give --trace JOBS.csv or --synthetic uniform");
  if (trace && (invocation.flag("load") || invocation.flag("jobs")))
    throw InputError("--load and --jobs are for --synthetic; remove them");
  return trace ? read_jobs(*trace)
               : synthetic_jobs(mix_of(invocation, sizes.value_or(""),
                                       invocation.flag("load").value_or("70%")),
                                hardware.gpus());
}

Status run_simulation(Invocation& invocation) {
  const Hardware hardware = hardware_of(invocation);
  const Terms terms = terms_of(invocation);
  Policy policy = policy_of(invocation);
  policy.phases = phases_of(invocation, "planned-for").value_or(policy.phases);
  const JobList list = jobs_of(invocation, hardware);
  const std::optional<std::string> state_at = invocation.flag("state-at");
  if (state_at && std::ranges::count(list.jobs, *state_at, &Submission::id) == 0)
    throw InputError("--state-at: there is no job {}; give the job_id of one that runs", *state_at);
  if (invocation.flag("output") && !state_at)
    throw InputError("-o goes with --state-at; add that, or remove this");

  invocation.open_result("");
  std::optional<OutputFile> state;
  if (state_at) state.emplace(invocation.output_path("state.json"), FileKind::cluster_state);
  Snapshot snapshot(state_at.value_or(""));
  std::vector<Observer*> observers{&snapshot};
  std::optional<EventLog> log;
  if (invocation.flag("events") || invocation.flag("out"))
    observers.push_back(&log.emplace(invocation.output_path("events.jsonl", "events")));
  ClusterHistory history;
  if (invocation.wants_page()) observers.push_back(&history);

  const fabric::Performance outcome = simulate(list, hardware, policy, terms, observers);
  invocation.illustrate(history.pictures());
  invocation.illustrate(completion_curve(outcome.fct_quantiles));
  if (const std::optional<Cluster>& cluster = snapshot.cluster(); state && cluster) {
    state->write(state_text(*cluster));
    state->commit();
  }
  if (log) log->commit();
  invocation.publish(document_of(outcome, list, policy, terms));
  return Status::done;
}

Words or_else(const Words& given, const Words& usual) { return given.empty() ? usual : given; }

Status run_comparison(Invocation& invocation) {
  const Hardware hardware = hardware_of(invocation);
  std::vector<fabric::Workload> workloads;
  for (const Words& paths : {invocation.operands(), invocation.flags("trace")}) {
    for (const std::string& path : paths) workloads.push_back({read_jobs(path)});
  }
  const std::uint64_t seeds = invocation.count("seeds", 0, 1000).value_or(5);
  for (const std::string& sizes :
       seeds > 0 ? or_else(invocation.list("synthetic"), Mix::sizes_names()) : Words()) {
    for (const std::string& load : or_else(invocation.list("load"), {"50%", "70%", "90%"})) {
      Mix mix = mix_of(invocation, sizes, load);
      for (fabric::Workload& lists = workloads.emplace_back(); lists.size() < seeds; ++mix.seed)
        lists.push_back(synthetic_jobs(mix, hardware.gpus()));
    }
  }
  if (workloads.empty())
    throw InputError("with no seeds there are no jobs; name a trace, or use more --seeds");
  const std::optional<Phases> only = phases_of(invocation, "phases");
  invocation.open_result("");
  invocation.publish(document_of(with_progress("simulations", [&](const Headway& headway) {
    return compare_policies(
        workloads, hardware, terms_of(invocation),
        only ? std::vector{*only} : std::vector{Phases::apart, Phases::together},
        !invocation.flag("no-ablation"), headway);
  })));
  return Status::done;
}

}  // namespace

std::vector<Command> ston_simulation_commands() {
  const std::vector<Option> shared =
      std::vector<Option>{
          {"jobs", "N", "of a synthetic mix; 200 by default"},
          {"switch-time", "TIME", "that the optical switches take to move; 10ms by default"}} +
      hardware_flags() + traffic_flags();
  return {
      {.name = "ston simulate",
       .operands = "--trace JOBS.csv",
       .summary = "Plays jobs on tori that optical switches join.",
       .example = "rocelab ston simulate --trace examples/jobs.csv --policy best",
       .flags =
           std::vector<Option>{
               {"trace", "FILE", "the Kalos CSV, or job_id, gpu_num, submit_time and run_s"},
               {"synthetic", "SIZES", "or a seeded mix: uniform or powers"},
               {"load", "SHARE", "of that mix; 70% by default"},
               {"events", "FILE", "write the event log, as JSON lines"},
               {"state-at", "JOB", "keep the cluster's state at this job's start"},
               {"output", "FILE", "where to keep it", 'o'},
               {"planned-for", "MODEL", "best: plan for other phases than those played"}} +
           policy_flags() + shared,
       .run = run_simulation},
      {.name = "ston compare",
       .operands = "[JOBS.csv]...",
       .takes_more_operands = true,
       .summary = "Plays the same jobs under every policy.",
       .example = "rocelab ston compare examples/jobs.csv --seeds 1 --jobs 50",
       .flags =
           std::vector<Option>{
               {"trace", "FILE", "the same as naming it", 0, true},
               {"synthetic", "SIZES", "uniform,powers by default", 0, true},
               {"load", "SHARES", "50%,70%,90% by default", 0, true},
               {"seeds", "N", "for each mix, from --seed on; 5 by default, and 0 for traces alone"},
               {"phases", "MODEL", "only apart, or only together"},
               {"no-ablation", "", "do not also play ston without each of its parts"}} +
           shared,
       .run = run_comparison}};
}

}  // namespace rocelab::cli
