#include "common/command/terminal.hpp"
#include "fabric/commands/commands.hpp"
#include "fabric/commands/ston_flags.hpp"
#include "fabric/results/cluster_history.hpp"
#include "fabric/results/documents.hpp"
#include "fabric/ston/event_log.hpp"
#include "fabric/ston/state_json.hpp"

namespace rocelab::cli {
namespace {

using namespace fabric;

SyntheticMix mix_of(const Invocation& invocation, const std::string& sizes,
                    const std::string& load) {
  SyntheticMix mix{.sizes = static_cast<SyntheticMix::Sizes>(at_place(
                       "--synthetic", [&] { return choose(sizes, SyntheticMix::sizes_names()); })),
                   .load = at_place("--load", [&] { return parse_share(load); }),
                   .seed = invocation.seed()};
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
  const StonOptions options = ston_options_of(invocation);
  Policy policy = policy_of(invocation);
  policy.phases = phases_of(invocation, "planned-for").value_or(policy.phases);
  const JobList list = jobs_of(invocation, hardware);
  const std::optional<std::string> state_at = invocation.flag("state-at");
  if (state_at && std::ranges::count(list.jobs, *state_at, &Submission::id) == 0)
    throw InputError("--state-at: there is no job {}; give the job_id of one that runs", *state_at);
  if (invocation.flag("output") && !state_at)
    throw InputError("-o needs --state-at; add --state-at JOB, or remove -o");

  invocation.open_result();
  std::optional<OutputFile> state;
  if (state_at) state.emplace(invocation.output_path("state.json"), FileKind::cluster_state);
  Snapshot snapshot(state_at.value_or(""));
  std::vector<Observer*> observers{&snapshot};
  std::optional<EventLog> log;
  if (invocation.flag("events") || invocation.flag("out"))
    observers.push_back(&log.emplace(invocation.output_path("events.jsonl", "events")));
  ClusterHistory history;
  if (invocation.wants_page()) observers.push_back(&history);

  const Performance outcome = simulate(list, hardware, policy, options, observers);
  if (const std::optional<Cluster>& cluster = snapshot.cluster(); state && cluster) {
    state->write(state_text(*cluster));
    state->commit();
  }
  if (log) log->commit();
  Document document = document_of(outcome, list, policy, options);
  history.draw(document.charts);
  return invocation.publish(std::move(document));
}

Words or_else(const Words& given, const Words& defaults) {
  return given.empty() ? defaults : given;
}

Status run_comparison(Invocation& invocation) {
  const Hardware hardware = hardware_of(invocation);
  std::vector<Workload> workloads;
  for (const Words& paths : {invocation.operands(), invocation.flags("trace")}) {
    for (const std::string& path : paths) workloads.push_back({read_jobs(path)});
  }
  const std::uint64_t seeds = invocation.count("seeds", 0, 1000).value_or(5);
  for (const std::string& sizes :
       seeds > 0 ? or_else(invocation.list("synthetic"), SyntheticMix::sizes_names()) : Words()) {
    for (const std::string& load : or_else(invocation.list("load"), {"50%", "70%", "90%"})) {
      SyntheticMix mix = mix_of(invocation, sizes, load);
      for (Workload& lists = workloads.emplace_back(); lists.size() < seeds; ++mix.seed)
        lists.push_back(synthetic_jobs(mix, hardware.gpus()));
    }
  }
  if (workloads.empty())
    throw InputError("with no seeds there are no jobs; name a trace, or use more --seeds");
  const std::optional<Phases> only_phases = phases_of(invocation, "phases");
  invocation.open_result();
  return invocation.publish(
      document_of(with_progress("simulations", [&](const ProgressCallback& on_progress) {
        return compare_policies(
            workloads, hardware, ston_options_of(invocation),
            only_phases ? std::vector{*only_phases} : std::vector{Phases::apart, Phases::together},
            !invocation.flag("no-ablation"), on_progress);
      })));
}

}  // namespace

std::vector<Command> ston_simulation_commands() {
  const Options shared_flags =
      Options{
          {"jobs", "N", "the number of jobs in a synthetic mix; 200 by default"},
          {"switch-time", "TIME", "the optical switches' reconfiguration time; 10ms by default"}} +
      hardware_flags() + traffic_flags();
  return {
      {.name = "ston simulate",
       .operands = "--trace JOBS.csv",
       .summary = "Simulates jobs on tori joined by optical switches.",
       .example = "rocelab ston simulate --trace examples/jobs.csv --policy best",
       .flags =
           Options{{"trace", "FILE", "the Kalos CSV, or job_id, gpu_num, submit_time and run_s"},
                   {"synthetic", "SIZES", "or a seeded mix: uniform or powers"},
                   {"load", "SHARE", "the synthetic mix's load; 70% by default"},
                   {"events", "FILE", "write the event log, as JSON lines"},
                   {"state-at", "JOB", "keep the cluster's state at this job's start"},
                   {"output", "FILE", "where to write the state of --state-at", 'o'},
                   {"planned-for", "MODEL", "best: plan for other phases than those simulated"}} +
           policy_flags() + shared_flags,
       .run = run_simulation},
      {.name = "ston compare",
       .operands = "[JOBS.csv]...",
       .takes_more_operands = true,
       .summary = "Simulates the same jobs under every policy.",
       .example = "rocelab ston compare examples/jobs.csv --seeds 1 --jobs 50",
       .flags = Options{{"trace", "FILE", "a job trace; the same as an operand", 0, true},
                        {"synthetic", "SIZES",
                         "the synthetic mixes' job sizes; uniform,powers by default", 0, true},
                        {"load", "SHARES", "the synthetic mixes' loads; 50%,70%,90% by default", 0,
                         true},
                        {"seeds", "N",
                         "how many seeds for each mix; 5 by default, and 0 runs only the traces"},
                        {"phases", "MODEL", "only apart, or only together"},
                        {"no-ablation", "", "skip the runs of ston without each of its parts"}} +
                shared_flags,
       .run = run_comparison}};
}

}  // namespace rocelab::cli
