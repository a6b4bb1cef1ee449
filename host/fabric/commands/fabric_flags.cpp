#include "fabric/commands/fabric_flags.hpp"

#include "fabric/formats/formats.hpp"

namespace rocelab::cli {

using namespace fabric;

namespace {

/// As Invocation::count, for a value that fits 32 bits.
std::optional<std::uint32_t> small_count(const Invocation& invocation, const std::string& name,
                                         std::uint32_t min, std::uint32_t max) {
  return invocation.count(name, min, max);
}

Nanoseconds time_flag(const Invocation& invocation, const std::string& name, Nanoseconds fallback,
                      Duration min) {
  return invocation
      .parsed(name,
              [&](std::string_view text) {
                const Duration time = parse_duration(text);
                if (time < min)
                  throw InputError("{} is too short; use {} or more", text, to_text(min));
                return Nanoseconds(time);
              })
      .value_or(fallback);
}

/// Throws InputError if one of `flags` was given, saying that it does not apply to `what`.
void refuse_flags(const Invocation& invocation, const Words& flags, const std::string& what) {
  for (const std::string& flag : flags) {
    if (invocation.flag(flag))
      throw InputError("--{} does not apply to {}; leave it out", flag, what);
  }
}

std::vector<TrainingJob> pattern_jobs(const Invocation& invocation, std::uint32_t gpus) {
  Collective collective{
      invocation.choice<Pattern>("traffic", pattern_names()).value_or(Pattern::alltoall)};
  if (!has_random_arrivals(collective.pattern))
    refuse_flags(invocation,
                 collective.pattern == Pattern::incast ? Words{"load"} : Words{"load", "count"},
                 pattern_names()[static_cast<std::size_t>(collective.pattern)]);
  const bool has_small_default =
      collective.pattern == Pattern::alltoall || collective.pattern == Pattern::uniform;
  const Bytes size = invocation.parsed("bytes", parse_bytes)
                         .value_or(Bytes{has_small_default ? 1'000'000U : 100'000'000U});
  collective.count = small_count(invocation, "count", 1, Traffic::max_flows);
  collective.load = invocation.parsed("load", parse_share).value_or(collective.load);
  if (collective.load == 0) throw InputError("--load: is zero; offer some traffic");
  const std::uint32_t job_gpus = small_count(invocation, "job-gpus", 2, gpus).value_or(gpus);
  // For an AlltoAll, --bytes is the size of one flow, but Collective::size is a GPU's whole buffer.
  collective.size = {size.count * (collective.pattern == Pattern::alltoall ? job_gpus : 1)};
  std::vector<TrainingJob> jobs(
      gpus / job_gpus, {"", job_gpus, time_flag(invocation, "compute", {}, {}), {collective}});
  for (std::size_t job = 0; job < jobs.size(); ++job) jobs[job].name = fmt::format("job{}", job);
  return jobs;
}

/// Parses "leaf0:spine1@10ms". For --degrade, a share follows, as in "leaf0:spine1@10ms=25%".
Outage outage_of(const Topology& topology, const std::string& flag, const std::string& text) {
  const bool degrades = flag == "degrade";
  const Words fields = split(text, '=');
  const Words part_and_time = split(fields[0], '@');
  if (fields.size() != (degrades ? 2 : 1) || part_and_time.size() > 2)
    throw InputError(
        "\"{}\" is not an outage; write a node or a link and its time, as in {}@10ms{}", text,
        topology.name_of(0), degrades ? "=25%" : "");
  const double share = degrades ? parse_share(fields[1]) : flag == "repair" ? 1 : 0;
  if (degrades && (share < 1e-6 || share == 1))
    throw InputError("a share of {} is a failure or a repair; use --fail or --repair", fields[1]);
  return {find_part(topology, part_and_time[0]),
          part_and_time.size() > 1 ? parse_duration(part_and_time[1]) : Duration(), share};
}

}  // namespace

Options link_flags() {
  return {{"rate", "RATE", "each link's rate, each way; a file's own, or 200Gbps, by default"},
          {"latency", "TIME", "each link's latency; a file's own, or 0ns, by default"}};
}

Options server_flags() {
  return {{"server-gpus", "N", "join each N GPUs by fast links inside a server"},
          {"server-rate", "RATE", "the rate of links inside a server; 3.6Tbps by default"}};
}

TopologyOptions topology_options_of(const Invocation& invocation) {
  TopologyOptions options{invocation.parsed("rate", parse_rate),
                          invocation.parsed("latency", parse_duration),
                          small_count(invocation, "server-gpus", 2, 1024).value_or(0)};
  if (options.server_gpus == 0)
    refuse_flags(invocation, {"server-rate"}, "a fabric without --server-gpus");
  options.server_rate = invocation.parsed("server-rate", parse_rate).value_or(options.server_rate);
  return options;
}

Topology topology_of(const Invocation& invocation, std::size_t operand) {
  return open_topology(invocation.operands().at(operand), topology_options_of(invocation));
}

Options pattern_flags() {
  return {{"traffic", "PATTERN", one_of(pattern_names())},
          {"bytes", "SIZE",
           "a flow's, buffer's or request's size; 100MB, but 1MB for alltoall and uniform"},
          {"count", "N", "an incast's senders, or the arrivals of uniform and inference"},
          {"load", "SHARE", "the arrivals' share of the senders' rate; 50% by default"},
          {"job-gpus", "N", "each N GPUs are a job that runs the pattern; all by default"},
          {"flows", "FILE", "instead, flows from a CSV, or from HPCC's or htsim's file"}};
}

Options demand_flags() {
  return pattern_flags() +
         Options{{"jobs", "FILE", "instead, jobs in TOML, or a SimAI workload"},
                 {"iterations", "N", "how many iterations each job runs; 1 by default"},
                 {"compute", "TIME",
                  "the compute time before each iteration of a pattern; 0ns by default"}};
}

bool has_demand(const Invocation& invocation) {
  return invocation.flag("traffic") || invocation.flag("flows") || invocation.flag("jobs");
}

Demand demand_of(const Invocation& invocation, const Topology& topology) {
  const Words pattern_only_flags{"traffic", "bytes", "count", "load", "job-gpus", "compute"};
  if (const std::optional<std::string> path = invocation.flag("flows")) {
    refuse_flags(invocation, pattern_only_flags, "--flows");
    refuse_flags(invocation, {"jobs", "iterations"}, "--flows");
    return traffic_of(read_flows(read_source(*path)), topology);
  }
  const std::optional<std::string> path = invocation.flag("jobs");
  if (path) refuse_flags(invocation, pattern_only_flags, "--jobs");
  Iterations iterations{path ? read_training_jobs(read_source(*path), topology.gpus())
                             : pattern_jobs(invocation, topology.gpus()),
                        small_count(invocation, "iterations", 1, 100'000).value_or(1),
                        topology.gpu_rate()};
  check_enough_gpus(iterations.jobs, topology.gpus(), topology.name());
  return iterations;
}

Option routing_flag() {
  return {"routing", "POLICY", "shortest (the default), ecmp or load-aware"};
}

RoutingOptions routing_of(const Invocation& invocation) {
  const auto policy = invocation.choice<RoutingPolicy>("routing", routing_names());
  return {policy.value_or(RoutingPolicy::shortest), invocation.seed()};
}

Options recovery_flags() {
  return {{"heartbeat", "TIME", "the time between heartbeats; 200ms by default"},
          {"misses", "N", "how many missed heartbeats mean a failure; 3 by default"},
          {"carrier", "TIME",
           "loss of signal shows a failure after this time; by default it never does"},
          {"gossip-round", "TIME", "the length of a round of gossip; 5ms by default"},
          {"fanout", "N", "how many random nodes each node tells in a round; 3 by default"},
          {"rebuild", "TIME", "the time for a node to install new routes; 10ms by default"}};
}

RecoveryOptions recovery_of(const Invocation& invocation) {
  const RecoveryOptions defaults;
  return {time_flag(invocation, "heartbeat", defaults.heartbeat, 100us),
          small_count(invocation, "misses", 1, 1000).value_or(defaults.misses),
          invocation.parsed("carrier", parse_duration),
          time_flag(invocation, "gossip-round", defaults.gossip_round, 1us),
          small_count(invocation, "fanout", 0, 64).value_or(defaults.fanout),
          time_flag(invocation, "rebuild", defaults.rebuild, {})};
}

Options simulation_flags() {
  return Options{routing_flag(),
                 {"sample-period", "TIME",
                  "how often load-aware routing samples the load; 100us by default"},
                 {"fail", "PART@TIME", "fail a node, or a link written A:B, at this time", 0, true},
                 {"degrade", "PART@TIME=SHARE", "slow a part to this share of its rate", 0, true},
                 {"repair", "PART@TIME", "restore a part at this time", 0, true}} +
         recovery_flags();
}

SimulationOptions simulation_options_of(const Invocation& invocation, const Topology& topology) {
  const auto [policy, seed] = routing_of(invocation);
  SimulationOptions options{policy, {.recovery = recovery_of(invocation), .seed = seed}};
  options.simulation.sample_period =
      time_flag(invocation, "sample-period", options.simulation.sample_period, 1us);
  for (const std::string flag : {"fail", "degrade", "repair"}) {
    for (const std::string& text : invocation.list(flag))
      options.simulation.outages.push_back(
          at_place("--" + flag, [&] { return outage_of(topology, flag, text); }));
  }
  return options;
}

}  // namespace rocelab::cli
