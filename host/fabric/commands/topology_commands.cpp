#include "common/output_folder.hpp"
#include "fabric/built_in.hpp"
#include "fabric/commands/commands.hpp"
#include "fabric/commands/fabric_flags.hpp"
#include "fabric/commands/ston_flags.hpp"
#include "fabric/formats/formats.hpp"
#include "fabric/results/documents.hpp"
#include "fabric/results/topology_charts.hpp"

namespace rocelab::cli {
namespace {

using namespace fabric;

Status describe_topology(Invocation& invocation) {
  const Topology topology = topology_of(invocation);
  invocation.open_result();
  Document document = document_of(topology, describe(topology));
  if (invocation.wants_page()) document.charts = {topology_chart(topology)};
  return invocation.publish(std::move(document));
}

Source file_or_built_in(const Invocation& invocation, const std::string& flag) {
  if (const std::optional<std::string> path = invocation.flag(flag)) return read_source(*path);
  return {"the built-in " + flag + ".toml", std::string(built_in_templates().at(flag + ".toml"))};
}

Status compare_topologies(Invocation& invocation) {
  const std::optional<std::uint32_t> gpus = invocation.count("gpus", 8, max_gpus);
  Words names = gpus ? one_of_each_family(*gpus) : Words();
  names.insert(names.end(), invocation.operands().begin(), invocation.operands().end());
  if (names.empty())
    throw InputError(
        "fabric compare needs topologies; name some, or give --gpus 4096 for one of each family");
  ComparisonOptions options{.topology = topology_options_of(invocation),
                            .routing = routing_of(invocation),
                            .ston = policy_of(invocation),
                            .prices = read_prices(file_or_built_in(invocation, "costs"))};
  if (options.routing.policy == RoutingPolicy::load_aware)
    throw InputError("--routing: load-aware changes with time; use fabric simulate --jobs for it");
  // With Phases::apart, `best` would let each job use every optical port of the cluster, which
  // would be unfair to the other topologies.
  options.ston.phases = Phases::together;
  options.gpu_rate = invocation.parsed("gpu-rate", parse_rate).value_or(options.gpu_rate);
  const auto bisection_claim = invocation.parsed(
      "bisection-claim", [](std::string_view text) { return parse_number(text, 0, 1e6); });
  const Source jobs = file_or_built_in(invocation, "jobs");
  invocation.open_result();
  const TopologyComparison comparison =
      evaluate_topologies(names, options, [&](std::uint32_t smallest_gpus) {
        return read_training_jobs(jobs, gpus.value_or(smallest_gpus));
      });
  return invocation.publish(document_of(comparison, options, bisection_claim));
}

/// The command's operand in `format`. The operand is a file of flows or jobs, or a topology. If
/// flags give traffic for a topology, that traffic is converted instead.
FormattedFile converted(const Invocation& invocation, Format format) {
  const std::string& input = invocation.operands().front();
  // htsim's files number the GPUs by rank.
  const bool by_ranks = format == Format::htsim_flows;
  const std::optional<Source> source =
      is_topology_name(input) ? std::nullopt : std::optional(read_source(input));
  const bool is_flows = source && content_of(format_of(*source)) == Content::flows &&
                        content_of(format) != Content::topology;
  const std::optional<Topology> given_topology =
      invocation.parsed("topology", [](const std::string& text) { return open_topology(text); });
  if (is_flows)
    return write_flows(given_topology ? renumbered(read_flows(*source), *given_topology, by_ranks)
                                      : read_flows(*source),
                       format);
  if (source && content_of(format_of(*source)) == Content::jobs)
    return rewrite_jobs(*source, given_topology ? given_topology->gpus() : 0, format);
  const Topology topology = topology_of(invocation);
  if (!has_demand(invocation)) return write_topology(topology, format);
  const Traffic traffic = traffic_of(demand_of(invocation, topology), invocation.seed());
  return write_flows(renumbered(list_of(traffic, topology.gpus()), topology, by_ranks), format);
}

Status convert(Invocation& invocation) {
  const std::string path = invocation.output_path("fabric.graphml");
  const std::optional<Format> named_format = invocation.choice<Format>("to", format_names());
  const std::optional<Format> format = named_format ? named_format : format_named_like(path);
  if (!format)
    throw InputError("the extension of {} implies no format; add --to with {}", path,
                     one_of(format_names()));
  OutputFile file(path);
  invocation.open_result();
  const FormattedFile written = converted(invocation, *format);
  file.write(written.text);
  file.commit();
  return invocation.publish(document_of_file(path, name_of(*format), written.lost));
}

Status write_templates(Invocation& invocation) {
  const std::string path = invocation.output_path("templates");
  OutputFolder folder(path);
  invocation.open_result();
  for (const auto& [name, text] : built_in_templates()) folder.write(name, text);
  folder.commit();
  return invocation.publish(document_of_file(path, "templates", {}));
}

}  // namespace

std::vector<Command> fabric_topology_commands() {
  return {
      {.name = "fabric describe",
       .operands = "TOPOLOGY",
       .first_operand = "a topology",
       .summary = "Counts a topology's parts and paths, and finds its bisection.",
       .example = "rocelab fabric describe zcube:32,2",
       .flags = link_flags() + server_flags(),
       .run = describe_topology},
      {.name = "fabric compare",
       .operands = "[TOPOLOGY]...",
       .takes_more_operands = true,
       .summary = "Compares topologies by cost, power and iteration time.",
       .example = "rocelab fabric compare --gpus 4096 --bisection-claim 2.3",
       .flags =
           Options{{"gpus", "N", "add one topology of each family, for this many GPUs"},
                   {"gpu-rate", "RATE", "the total rate of a GPU's ports; 400Gbps by default"},
                   {"jobs", "FILE", "jobs in TOML, or a SimAI workload; a built-in mix by default"},
                   {"costs", "FILE", "prices and power; fabric templates writes the built-in ones"},
                   {"bisection-claim", "X", "test each for X times a fat-tree's bisection"},
                   {"routing", "POLICY", "shortest (the default) or ecmp"},
                   {"policy", "NAME",
                    "STON's policy: static, static-spread, ston (the default) or best"},
                   link_flags().back()} +
           server_flags(),
       .run = compare_topologies},
      {.name = "fabric convert",
       .operands = "INPUT -o FILE",
       .first_operand = "a topology, or a file of flows or jobs",
       .summary = "Writes a topology, flows or jobs in another format.",
       .example = "rocelab fabric convert fat-tree:8 --latency 1us -o fat.topo",
       .flags =
           Options{{"output", "FILE", "the file to write", 'o'},
                   {"to", "FORMAT", one_of(format_names())},
                   {"topology", "TOPOLOGY", "the topology that a file's flows or jobs are for"}} +
           link_flags() + server_flags() + pattern_flags(),
       .run = convert},
      {.name = "fabric templates",
       .operands = "-o FOLDER",
       .summary = "Writes the built-in templates, prices and jobs, to edit.",
       .example = "rocelab fabric templates -o templates",
       .flags = {{"output", "FOLDER", "a new folder", 'o'}},
       .run = write_templates}};
}

}  // namespace rocelab::cli
