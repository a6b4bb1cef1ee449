#include "cli/fabric_flags.hpp"

#include "fabric/formats/formats.hpp"

namespace rocelab::cli {

using namespace fabric;

namespace {

std::optional<std::uint32_t> small_count(const Invocation& invocation, const std::string& name,
                                         std::uint32_t least, std::uint32_t most) {
  return invocation.count(name, least, most);
}

Nanoseconds period_of(const Invocation& invocation, const std::string& name, Nanoseconds usual,
                      Duration least) {
  return invocation
      .parsed(name,
              [&](std::string_view text) {
                const Duration time = parse_duration(text);
                if (time < least)
                  throw InputError("{} is too short; use {} or more", text, to_text(least));
                return Nanoseconds(time);
              })
      .value_or(usual);
}

void refuse_beside(const Invocation& invocation, const Words& flags, const std::string& what) {
  for (const std::string& flag : flags) {
    if (invocation.flag(flag))
      throw InputError("--{} does not apply to {}; leave it out", flag, what);
  }
}

std::vector<TrainingJob> pattern_jobs(const Invocation& invocation, std::uint32_t gpus) {
  const auto kind =
      invocation
          .parsed("traffic", [](std::string_view name) { return choose(name, pattern_names()); })
          .value_or(0);
  Collective step{static_cast<Pattern>(kind)};
  if (!is_arrivals(step.pattern))
    refuse_beside(invocation,
                  step.pattern == Pattern::incast ? Words{"load"} : Words{"load", "count"},
                  pattern_names()[kind]);
  const bool is_small = step.pattern == Pattern::alltoall || step.pattern == Pattern::uniform;
  const Bytes size =
      invocation.parsed("bytes", parse_bytes).value_or(Bytes{is_small ? 1'000'000U : 100'000'000U});
  step.count = small_count(invocation, "count", 1, fabric::Traffic::most_flows);
  step.load = invocation.parsed("load", parse_share).value_or(step.load);
  if (step.load == 0) throw InputError("--load: is zero; offer some traffic");
  const std::uint32_t each = small_count(invocation, "job-gpus", 2, gpus).value_or(gpus);
  step.size = {size.count * (step.pattern == Pattern::alltoall ? each : 1)};
  std::vector<TrainingJob> jobs(gpus / each,
                                {"", each, period_of(invocation, "compute", {}, {}), {step}});
  for (std::size_t job = 0; job < jobs.size(); ++job) jobs[job].name = fmt::format("job{}", job);
  return jobs;
}

/// From "leaf0:spine1@10ms", and for a degraded part "...=25%".
Outage outage_of(const Topology& topology, const std::string& flag, const std::string& text) {
  const bool degrades = flag == "degrade";
  const Words parts = split(text, '=');
  const Words timed = split(parts[0], '@');
  if (parts.size() != (degrades ? 2 : 1) || timed.size() > 2)
    throw InputError("\"{}\" will not do; write a node or a link and its time, as in {}@10ms{}",
                     text, topology.name_of(0), degrades ? "=25%" : "");
  const double share = degrades ? parse_share(parts[1]) : flag == "repair" ? 1 : 0;
  if (degrades && (share < 1e-6 || share == 1))
    throw InputError("{} is no degrading; use --fail or --repair", parts[1]);
  return {find_part(topology, timed[0]), timed.size() > 1 ? parse_duration(timed[1]) : Duration(),
          share};
}

}  // namespace

std::vector<Option> link_flags() {
  return {{"rate", "RATE", "of each link, each way; a file's own, or 200Gbps, by default"},
          {"latency", "TIME", "of each link; a file's own, or 0ns, by default"}};
}

std::vector<Option> server_flags() {
  return {{"server-gpus", "N", "join each N GPUs by fast links inside a server"},
          {"server-rate", "RATE", "of those links; 3.6Tbps by default"}};
}

TopologyTerms topology_terms_of(const Invocation& invocation) {
  TopologyTerms terms{invocation.parsed("rate", parse_rate),
                      invocation.parsed("latency", parse_duration),
                      small_count(invocation, "server-gpus", 2, 1024).value_or(0)};
  if (terms.server_gpus == 0)
    refuse_beside(invocation, {"server-rate"}, "a fabric without --server-gpus");
  terms.server_rate = invocation.parsed("server-rate", parse_rate).value_or(terms.server_rate);
  return terms;
}

Topology topology_of(const Invocation& invocation, std::size_t operand) {
  return open_topology(invocation.operands().at(operand), topology_terms_of(invocation));
}

std::vector<Option> pattern_flags() {
  return {{"traffic", "PATTERN", one_of(pattern_names())},
          {"bytes", "SIZE",
           "of a flow, a reduced buffer or a request; 100MB, but 1MB for alltoall and uniform"},
          {"count", "N", "an incast's senders, or the arrivals of uniform and inference"},
          {"load", "SHARE", "of the senders' rate that those arrivals offer; 50% by default"},
          {"job-gpus", "N", "each N GPUs are a job that runs the pattern; all by default"},
          {"flows", "FILE", "instead, flows from a CSV, or from HPCC's or htsim's file"}};
}

std::vector<Option> demand_flags() {
  return pattern_flags() +
         std::vector<Option>{
             {"jobs", "FILE", "instead, jobs in TOML, or a SimAI workload"},
             {"iterations", "N", "of each job; 1 by default"},
             {"compute", "TIME", "before each iteration of a pattern; 0ns by default"}};
}

bool has_demand(const Invocation& invocation) {
  return invocation.flag("traffic") || invocation.flag("flows") || invocation.flag("jobs");
}

Demand demand_of(const Invocation& invocation, const Topology& topology) {
  const Words of_patterns{"traffic", "bytes", "count", "load", "job-gpus", "compute"};
  if (const std::optional<std::string> path = invocation.flag("flows")) {
    refuse_beside(invocation, of_patterns, "--flows");
    refuse_beside(invocation, {"jobs", "iterations"}, "--flows");
    return traffic_of(read_flows(read_source(*path)), topology);
  }
  const std::optional<std::string> path = invocation.flag("jobs");
  if (path) refuse_beside(invocation, of_patterns, "--jobs");
  Iterations iterations{path ? read_training_jobs(read_source(*path), topology.gpus())
                             : pattern_jobs(invocation, topology.gpus()),
                        small_count(invocation, "iterations", 1, 100'000).value_or(1),
                        topology.gpu_rate()};
  check_room(iterations.jobs, topology.gpus(), topology.name());
  return iterations;
}

Option routing_flag() {
  return {"routing", "POLICY", "shortest (the default), ecmp or load-aware"};
}

RoutingTerms routing_of(const Invocation& invocation) {
  const auto kind = invocation.parsed(
      "routing", [](std::string_view name) { return choose(name, routing_names()); });
  return {static_cast<RoutingKind>(kind.value_or(0)), invocation.provenance().seed};
}

std::vector<Option> recovery_flags() {
  return {{"heartbeat", "TIME", "between heartbeats; 200ms by default"},
          {"misses", "N", "heartbeats in a row that declare a failure; 3 by default"},
          {"carrier", "TIME", "loss of signal shows a failure this soon; by default it is silent"},
          {"gossip-round", "TIME", "5ms by default"},
          {"fanout", "N", "random nodes that each tells in a round; 3 by default"},
          {"rebuild", "TIME", "for a node to install new routes; 10ms by default"}};
}

RecoveryTerms recovery_of(const Invocation& invocation) {
  const RecoveryTerms usual;
  return {period_of(invocation, "heartbeat", usual.heartbeat, 100us),
          small_count(invocation, "misses", 1, 1000).value_or(usual.misses),
          invocation.parsed("carrier", parse_duration),
          period_of(invocation, "gossip-round", usual.gossip_round, 1us),
          small_count(invocation, "fanout", 0, 64).value_or(usual.fanout),
          period_of(invocation, "rebuild", usual.rebuild, {})};
}

std::vector<Option> play_flags() {
  return std::vector<Option>{
             routing_flag(),
             {"sample-period", "TIME", "of load-aware routing; 100us by default"},
             {"fail", "PART@TIME", "a node, or a link as A:B, dies then", 0, true},
             {"degrade", "PART@TIME=SHARE", "it keeps only this share of its rate", 0, true},
             {"repair", "PART@TIME", "it is whole again", 0, true}} +
         recovery_flags();
}

PlayTerms play_terms_of(const Invocation& invocation, const Topology& topology) {
  const auto [kind, seed] = routing_of(invocation);
  PlayTerms terms{kind, {.recovery = recovery_of(invocation), .seed = seed}};
  terms.simulation.sample_period =
      period_of(invocation, "sample-period", terms.simulation.sample_period, 1us);
  for (const std::string flag : {"fail", "degrade", "repair"}) {
    for (const std::string& text : invocation.list(flag))
      terms.simulation.outages.push_back(
          at_place("--" + flag, [&] { return outage_of(topology, flag, text); }));
  }
  return terms;
}

}  // namespace rocelab::cli
