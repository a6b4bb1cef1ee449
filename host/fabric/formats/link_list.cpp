#include <algorithm>
#include <numeric>

#include "fabric/formats/topology_formats.hpp"

namespace rocelab::fabric {
namespace {

/// The kind of each node, by its number.
std::vector<NodeKind> read_kinds(Lines& lines, std::uint32_t nodes, std::uint32_t in_servers,
                                 std::uint32_t switches) {
  std::vector<NodeKind> kinds(nodes, NodeKind::gpu);
  for (std::uint32_t listed = 0; listed < in_servers + switches;) {
    const Words words = lines.next();
    if (words.empty() || listed + words.size() > in_servers + switches ||
        words.back().ends_with('s'))
      lines.refuse("the first line promises {} switches; list that many numbers after it",
                   in_servers + switches);
    for (const std::string& word : words) {
      NodeKind& kind = kinds[lines.count("switch", word, 0, nodes - 1)];
      if (kind != NodeKind::gpu) lines.refuse("switch {} is listed twice; keep one", word);
      kind = listed++ < in_servers ? NodeKind::server_switch : NodeKind::fabric_switch;
    }
  }
  return kinds;
}

void read_link(Lines& lines, const Words& words, const std::vector<Node>& places,
               Blueprint& blueprint) {
  if (words.size() < 4 || words.size() > 5)
    lines.refuse(
        "is not a link; write two nodes, a rate, a delay and an error rate, or correct the count "
        "in the first line");
  const Node a = places[lines.count("node", words[0], 0, places.size() - 1)];
  const Node b = places[lines.count("node", words[1], 0, places.size() - 1)];
  if (a == b) lines.refuse("joins node {} to itself; name another", words[0]);
  blueprint.join(a, b,
                 {lines.parsed("rate", words[2], parse_rate),
                  words[3] == "0" ? Duration() : lines.parsed("delay", words[3], parse_duration)});
  if (words.size() == 5)
    blueprint.cables.back().error_rate = lines.number("error rate", words[4], 1);
  // Hosts do not forward in these simulators, but a cable between two could mean nothing else.
  if (blueprint.nodes[a].kind == NodeKind::gpu && blueprint.nodes[b].kind == NodeKind::gpu)
    blueprint.gpus_relay = true;
}

Written write_links(const Topology& topology, const std::vector<std::uint32_t>& numbers,
                    std::string text) {
  Written written{std::move(text)};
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
                    in_gbps(cable.terms.rate), in_ns(cable.terms.latency), cable.error_rate);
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
  Lines lines(source);
  const Words head = lines.next();
  const bool is_simai = head.size() == 6;
  if (head.size() != 3 && !is_simai)
    lines.refuse("must count the nodes, the switches and the links");
  Blueprint blueprint;
  const std::uint32_t nodes = lines.count("nodes", head[0], 2, Blueprint::most_nodes);
  const std::uint32_t in_servers = is_simai ? lines.count("NVSwitches", head[2], 0, nodes) : 0;
  const std::uint32_t switches =
      lines.count("switches", head[is_simai ? 3 : 1], 0, nodes - in_servers);
  const std::uint32_t links =
      lines.count("links", head[is_simai ? 4 : 2], 0, Blueprint::most_cables);
  if (nodes - in_servers - switches > most_gpus)
    lines.refuse("is past the limit of {} GPUs; use a smaller topology", most_gpus);
  if (is_simai) {
    blueprint.gpus_per_server = lines.count("GPUs of a server", head[1], 1, most_gpus);
    blueprint.gpu_type = head[5];
  }

  const std::vector<NodeKind> kinds = read_kinds(lines, nodes, in_servers, switches);
  std::vector<Node> places(nodes);
  for (const auto& [kind, tier] : {std::pair{NodeKind::gpu, "gpu"},
                                   {NodeKind::server_switch, "server"},
                                   {NodeKind::fabric_switch, "switch"}}) {
    for (std::uint32_t number = 0; number < nodes; ++number) {
      if (kinds[number] != kind) continue;
      places[number] = static_cast<Node>(blueprint.nodes.size());
      blueprint.nodes.push_back({kind, fmt::format("{}{}", tier, number), tier, number});
    }
  }
  // The simulators stop at the count, and their own samples go on past it.
  for (std::uint32_t link = 0; link < links; ++link) {
    const Words words = lines.next();
    if (words.empty())
      lines.refuse("the file ends after {} links of {}; add the rest, or correct the first line",
                   link, links);
    read_link(lines, words, places, blueprint);
  }
  return blueprint;
}

Written write_hpcc_topology(const Topology& topology) {
  std::vector<std::uint32_t> numbers(topology.nodes());
  for (Node node = 0; node < topology.nodes(); ++node) {
    if (topology.is_server_switch(node))
      throw InputError("HPCC has no switches inside servers, such as {}; write SimAI's format",
                       topology[node].name);
    numbers[node] = topology[node].number;
  }
  if (std::ranges::max(numbers) >= numbers.size()) std::iota(numbers.begin(), numbers.end(), 0);
  return write_links(topology, numbers,
                     fmt::format("{} {} {}", topology.nodes(), topology.nodes() - topology.gpus(),
                                 topology.cables().size()));
}

Written write_simai_topology(const Topology& topology) {
  // SimAI takes a GPU's number for its rank.
  std::vector<std::uint32_t> numbers(topology.nodes());
  std::uint32_t next = 0;
  std::array<std::uint32_t, 3> counts{};
  for (const NodeKind kind : {NodeKind::gpu, NodeKind::server_switch, NodeKind::fabric_switch}) {
    for (Node node = 0; node < topology.nodes(); ++node) {
      if (topology[node].kind != kind) continue;
      numbers[node] = next++;
      ++counts.at(static_cast<std::size_t>(kind));
    }
  }
  const Blueprint& blueprint = topology.blueprint();
  Written written =
      write_links(topology, numbers,
                  fmt::format("{} {} {} {} {} {}", topology.nodes(), blueprint.gpus_per_server,
                              counts[2], counts[1], topology.cables().size(), blueprint.gpu_type));
  if (topology[topology.gpus() - 1].number != topology.gpus() - 1)
    written.lost.emplace_back("the GPUs' numbers, which now run from 0");
  return written;
}

}  // namespace rocelab::fabric
