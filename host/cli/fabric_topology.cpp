#include "base/output_folder.hpp"
#include "cli/fabric_flags.hpp"
#include "cli/ston_flags.hpp"
#include "fabric/built_in.hpp"
#include "fabric/formats/formats.hpp"
#include "report/fabric.hpp"
#include "report/page/fabric_pictures.hpp"

namespace rocelab::cli {
namespace {

using namespace fabric;

Status describe_topology(Invocation& invocation) {
  const Topology topology = topology_of(invocation);
  invocation.open_result("");
  if (invocation.wants_page()) invocation.illustrate(pictures_of(topology));
  invocation.publish(document_of(topology, describe(topology)));
  return Status::done;
}

Source file_or_built_in(const Invocation& invocation, const std::string& flag) {
  if (const std::optional<std::string> path = invocation.flag(flag)) return read_source(*path);
  return {"the built-in " + flag + ".toml", std::string(built_in_templates().at(flag + ".toml"))};
}

Status compare_topologies(Invocation& invocation) {
  const std::optional<std::uint32_t> gpus = invocation.count("gpus", 8, most_gpus);
  Words names = gpus ? one_of_each(*gpus) : Words();
  names.insert(names.end(), invocation.operands().begin(), invocation.operands().end());
  if (names.empty())
    throw InputError(
        "fabric compare needs topologies; name some, or give --gpus 4096 for one of each family");
  ContestTerms terms{.topology = topology_terms_of(invocation),
                     .routing = routing_of(invocation),
                     .ston = policy_of(invocation),
                     .prices = read_prices(file_or_built_in(invocation, "costs"))};
  if (terms.routing.kind == RoutingKind::load_aware)
    throw InputError("--routing: load-aware changes with time; use fabric simulate --jobs for it");
  // One job at a time must not take the ports of all the others.
  terms.ston.phases = Phases::together;
  terms.gpu_rate = invocation.parsed("gpu-rate", parse_rate).value_or(terms.gpu_rate);
  const auto claim = invocation.parsed(
      "bisection-claim", [](std::string_view text) { return parse_number(text, 0, 1e6); });
  const Source jobs = file_or_built_in(invocation, "jobs");
  invocation.open_result("");
  const Contest contest = hold_contest(names, terms, [&](std::uint32_t room) {
    return read_training_jobs(jobs, gpus.value_or(room));
  });
  invocation.publish(document_of(contest, terms, claim));
  return Status::done;
}

Written converted(const Invocation& invocation, Format format) {
  const std::string& input = invocation.operands().front();
  const bool by_ranks = format == Format::htsim_flows;
  const std::optional<Source> source =
      is_topology_name(input) ? std::nullopt : std::optional(read_source(input));
  const bool is_flows = source && content_of(format_of(*source)) == Content::flows &&
                        content_of(format) != Content::topology;
  const std::optional<Topology> beside =
      invocation.parsed("topology", [](const std::string& text) { return open_topology(text); });
  if (is_flows)
    return write_flows(
        beside ? renumbered(read_flows(*source), *beside, by_ranks) : read_flows(*source), format);
  if (source && content_of(format_of(*source)) == Content::jobs)
    return rewrite_jobs(*source, beside ? beside->gpus() : 0, format);
  const Topology topology = topology_of(invocation);
  if (!has_demand(invocation)) return write_topology(topology, format);
  const fabric::Traffic traffic =
      traffic_of(demand_of(invocation, topology), invocation.provenance().seed);
  return write_flows(renumbered(list_of(traffic, topology.gpus()), topology, by_ranks), format);
}

Status convert(Invocation& invocation) {
  const std::string path = invocation.output_path("fabric.graphml");
  const auto named = invocation.parsed("to", [](std::string_view name) {
    return static_cast<Format>(choose(name, format_names()));
  });
  const std::optional<Format> format = named ? named : format_named_like(path);
  if (!format)
    throw InputError("the name {} tells no format; add --to with {}", path, one_of(format_names()));
  OutputFile file(path);
  invocation.open_result("");
  const Written written = converted(invocation, *format);
  file.write(written.text);
  file.commit();
  invocation.publish(document_of_file(path, name_of(*format), written.lost));
  return Status::done;
}

Status write_templates(Invocation& invocation) {
  const std::string path = invocation.output_path("templates");
  OutputFolder folder(path);
  invocation.open_result("");
  for (const auto& [name, text] : built_in_templates()) folder.write(name, text);
  folder.commit();
  invocation.publish(document_of_file(path, "templates", {}));
  return Status::done;
}

}  // namespace

std::vector<Command> fabric_topology_commands() {
  using Flags = std::vector<Option>;
  return {
      {.name = "fabric describe",
       .operands = "TOPOLOGY",
       .first_operand = "a topology",
       .summary = "Counts its parts and paths, and finds its bisection.",
       .example = "rocelab fabric describe zcube:32,2",
       .flags = link_flags() + server_flags(),
       .run = describe_topology},
      {.name = "fabric compare",
       .operands = "[TOPOLOGY]...",
       .takes_more_operands = true,
       .summary = "Sets topologies side by side: cost, power and iteration time.",
       .example = "rocelab fabric compare --gpus 4096 --bisection-claim 2.3",
       .flags =
           Flags{{"gpus", "N", "add one of each family, for this many GPUs"},
                 {"gpu-rate", "RATE", "of all a GPU's ports together; 400Gbps by default"},
                 {"jobs", "FILE", "in TOML, or a SimAI workload; a built-in mix by default"},
                 {"costs", "FILE", "prices and power; fabric templates writes the built-in ones"},
                 {"bisection-claim", "X", "test each for X times a fat-tree's bisection"},
                 {"routing", "POLICY", "shortest (the default) or ecmp"},
                 {"policy", "NAME", "of STON: static, static-spread, ston (the default) or best"},
                 link_flags().back()} +
           server_flags(),
       .run = compare_topologies},
      {.name = "fabric convert",
       .operands = "INPUT -o FILE",
       .first_operand = "a topology, or a file of flows or jobs",
       .summary = "Writes a topology, flows or jobs in another format.",
       .example = "rocelab fabric convert fat-tree:8 --latency 1us -o fat.topo",
       .flags = Flags{{"output", "FILE", "the file to write", 'o'},
                      {"to", "FORMAT", one_of(format_names())},
                      {"topology", "TOPOLOGY", "that a file's flows or jobs are for"}} +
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
