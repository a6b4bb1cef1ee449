#include <algorithm>
#include <numeric>

#include "fabric/formats/topology_formats.hpp"

namespace rocelab::fabric {
namespace {

/// Reads the list of switches, and returns each node's kind, indexed by its number in the file.
std::vector<NodeKind> read_kinds(LineReader& lines, std::uint32_t nodes, std::uint32_t nvswitches,
                                 std::uint32_t switches) {
  std::vector<NodeKind> kinds(nodes, NodeKind::gpu);
  for (std::uint32_t listed = 0; listed < nvswitches + switches;) {
    const Words words = lines.next();
    // A word that ends in "s" is a delay, so the list of links has begun too early.
    if (words.empty() || listed + words.size() > nvswitches + switches ||
        words.back().ends_with('s'))
      lines.refuse("the first line promises {} switches; list that many numbers after it",
                   nvswitches + switches);
    for (const std::string& word : words) {
      NodeKind& kind = kinds[lines.count("switch", word, 0, nodes - 1)];
      if (kind != NodeKind::gpu) lines.refuse("switch {} is listed twice; keep one", word);
      kind = listed++ < nvswitches ? NodeKind::server_switch : NodeKind::fabric_switch;
    }
  }
  return kinds;
}

void read_link(LineReader& lines, const Words& words, const std::vector<Node>& node_by_number,
               Blueprint& blueprint) {
  if (words.size() < 4 || words.size() > 5)
    lines.refuse(
        "is not a link; write two nodes, a rate, a delay and an error rate, or correct the count "
        "in the first line");
  const Node a = node_by_number[lines.count("node", words[0], 0, node_by_number.size() - 1)];
  const Node b = node_by_number[lines.count("node", words[1], 0, node_by_number.size() - 1)];
  if (a == b) lines.refuse("joins node {} to itself; name another", words[0]);
  blueprint.join(a, b,
                 {lines.parsed("rate", words[2], parse_rate),
                  words[3] == "0" ? Duration() : lines.parsed("delay", words[3], parse_duration)});
  if (words.size() == 5)
    blueprint.cables.back().error_rate = lines.number("error rate", words[4], 1);
  // Hosts do not forward in HPCC or SimAI, but a cable between two hosts makes sense only if they
  // do.
  if (blueprint.nodes[a].kind == NodeKind::gpu && blueprint.nodes[b].kind == NodeKind::gpu)
    blueprint.gpus_relay = true;
}

/// Appends the list of switches and the list of links to the header line in `text`.
FormattedFile write_links(const Topology& topology, const std::vector<std::uint32_t>& numbers,
                          std::string text) {
  FormattedFile written{std::move(text)};
  Words switches;
  for (const NodeKind kind : {NodeKind::server_switch, NodeKind::fabric_switch}) {
    for (Node node = 0; node < topology.nodes(); ++node) {
      if (topology[node].kind == kind) switches.push_back(std::to_string(numbers[node]));
    }
  }
  written.text += "\n" + join(switches, " ") + "\n";
  bool joins_gpus = false;
  for (const Cable& cable : topology.cables()) {
    written.text +=
        fmt::format("{} {} {}Gbps {}ns {}\n", numbers[cable.a], numbers[cable.b],
                    in_gbps(cable.spec.rate), in_ns(cable.spec.latency), cable.error_rate);
    joins_gpus = joins_gpus || std::max(cable.a, cable.b) < topology.gpus();
  }
  if (joins_gpus != topology.blueprint().gpus_relay && topology.gpu_ports() > topology.gpus())
    throw InputError("this format cannot say whether the GPUs of {} relay; write GraphML",
                     topology.name());
  if (joins_gpus) written.lost.emplace_back("that GPUs relay, which ns-3's hosts do not");
  return written;
}

}  // namespace

Blueprint read_link_list(const Source& source) {
  LineReader lines(source);
  const Words header = lines.next();
  // HPCC's first line counts nodes, switches and links. SimAI's has nodes, GPUs per server,
  // NVSwitches, switches, links and the GPU type.
  const bool is_simai = header.size() == 6;
  if (header.size() != 3 && !is_simai)
    lines.refuse("must give the numbers of nodes, switches and links");
  Blueprint blueprint;
  const std::uint32_t nodes = lines.count("nodes", header[0], 2, Blueprint::max_nodes);
  const std::uint32_t nvswitches = is_simai ? lines.count("NVSwitches", header[2], 0, nodes) : 0;
  const std::uint32_t switches =
      lines.count("switches", header[is_simai ? 3 : 1], 0, nodes - nvswitches);
  const std::uint32_t links =
      lines.count("links", header[is_simai ? 4 : 2], 0, Blueprint::max_cables);
  if (nodes - nvswitches - switches > max_gpus)
    lines.refuse("is past the limit of {} GPUs; use a smaller topology", max_gpus);
  if (is_simai) {
    blueprint.gpus_per_server = lines.count("GPUs of a server", header[1], 1, max_gpus);
    blueprint.gpu_type = header[5];
  }

  const std::vector<NodeKind> kinds = read_kinds(lines, nodes, nvswitches, switches);
  std::vector<Node> node_by_number(nodes);
  for (const auto& [kind, tier] : {std::pair{NodeKind::gpu, "gpu"},
                                   {NodeKind::server_switch, "server"},
                                   {NodeKind::fabric_switch, "switch"}}) {
    for (std::uint32_t number = 0; number < nodes; ++number) {
      if (kinds[number] != kind) continue;
      node_by_number[number] = static_cast<Node>(blueprint.nodes.size());
      blueprint.nodes.push_back({kind, fmt::format("{}{}", tier, number), tier, number});
    }
  }
  // Like the simulators, ignore any lines beyond the declared count. Their own samples have some.
  for (std::uint32_t link = 0; link < links; ++link)
    read_link(lines, lines.next_record(link, links, "links"), node_by_number, blueprint);
  return blueprint;
}

FormattedFile write_hpcc_topology(const Topology& topology) {
  std::vector<std::uint32_t> numbers(topology.nodes());
  for (Node node = 0; node < topology.nodes(); ++node) {
    if (topology.is_server_switch(node))
      throw InputError("HPCC has no switches inside servers, such as {}; write SimAI's format",
                       topology[node].name);
    numbers[node] = topology[node].number;
  }
  // The format needs the numbers 0 to n - 1. If the nodes' own have gaps, number them afresh.
  if (std::ranges::max(numbers) >= numbers.size()) std::iota(numbers.begin(), numbers.end(), 0);
  return write_links(topology, numbers,
                     fmt::format("{} {} {}", topology.nodes(), topology.nodes() - topology.gpus(),
                                 topology.cables().size()));
}

FormattedFile write_simai_topology(const Topology& topology) {
  // SimAI uses a GPU's node number as its rank, so the GPUs must be numbered from 0.
  std::vector<std::uint32_t> numbers(topology.nodes());
  std::uint32_t next_number = 0;
  for (const NodeKind kind : {NodeKind::gpu, NodeKind::server_switch, NodeKind::fabric_switch}) {
    for (Node node = 0; node < topology.nodes(); ++node) {
      if (topology[node].kind != kind) continue;
      numbers[node] = next_number++;
    }
  }
  const Blueprint& blueprint = topology.blueprint();
  const auto count_of = [&](NodeKind kind) {
    return std::ranges::count(blueprint.nodes, kind, &NodeInfo::kind);
  };
  FormattedFile written =
      write_links(topology, numbers,
                  fmt::format("{} {} {} {} {} {}", topology.nodes(), blueprint.gpus_per_server,
                              count_of(NodeKind::server_switch), count_of(NodeKind::fabric_switch),
                              topology.cables().size(), blueprint.gpu_type));
  if (topology[topology.gpus() - 1].number != topology.gpus() - 1)
    written.lost.emplace_back("the GPUs' numbers, which now run from 0");
  return written;
}

}  // namespace rocelab::fabric
