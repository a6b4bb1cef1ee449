#include "fabric/topology/topology.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "common/error.hpp"
#include "common/text.hpp"

namespace rocelab::fabric {

std::uint32_t parse_count(std::string_view text, std::uint32_t min, std::uint32_t max) {
  return static_cast<std::uint32_t>(parse_whole(text, min, max));
}

Node Blueprint::add_nodes(NodeKind kind, const std::string& tier, std::uint64_t count) {
  const auto first = static_cast<Node>(nodes.size());
  if (kind == NodeKind::gpu && count > max_gpus - first)
    throw InputError("is past the limit of {} GPUs; use a smaller topology", max_gpus);
  if (count > max_nodes - first)
    throw InputError("is past the limit of {} GPUs and switches; use a smaller topology",
                     max_nodes);
  const char* const separator = std::isdigit(tier.back()) != 0 ? "-" : "";
  // The first new node's number follows the highest number in use.
  const std::uint32_t number =
      nodes.empty() ? 0 : std::ranges::max(nodes, {}, &NodeInfo::number).number + 1;
  for (std::uint32_t index = 0; index < count; ++index)
    nodes.push_back({kind, fmt::format("{}{}{}", tier, separator, index), tier, number + index});
  return first;
}

void Blueprint::join(Node a, Node b, const LinkSpec& spec) {
  if (cables.size() == max_cables)
    throw InputError("is past the limit of {} cables; use a smaller topology", max_cables);
  cables.push_back({a, b, spec});
}

Topology::Topology(Blueprint blueprint) : blueprint_(std::move(blueprint)) {
  const std::vector<NodeInfo>& all = blueprint_.nodes;
  gpus_ = static_cast<std::uint32_t>(std::ranges::count(all, NodeKind::gpu, &NodeInfo::kind));
  for (Node node = 0; node < all.size(); ++node) nodes_by_number_[all[node].number] = node;
  for (const Cable& cable : cables()) ends_.insert(ends_.end(), {cable.b, cable.a});
  out_links_.assign(all.size(), [this](auto put) {
    for (Link link = 0; link < links(); ++link) put(start_of(link), link);
  });
  ports_.resize(links());
  for (Node node = 0; node < nodes(); ++node) {
    std::uint32_t port = 0;
    for (const Link link : out_links(node)) ports_[link] = port++;
  }
}

Rate Topology::gpu_rate() const {
  std::uint64_t max_fabric_bps = 0;
  std::uint64_t max_server_bps = 0;
  for (Gpu gpu = 0; gpu < gpus_; ++gpu) {
    // This GPU's total rate into the fabric, and inside its server.
    std::array<std::uint64_t, 2> sums{};
    for (const Link link : out_links(gpu))
      sums.at(is_in_server(link) ? 1 : 0) += spec_of(link).rate.bits_per_second;
    max_fabric_bps = std::max(max_fabric_bps, sums[0]);
    max_server_bps = std::max(max_server_bps, sums[1]);
  }
  // A topology that is a single server has no fabric ports, so its internal rate is used.
  return {max_fabric_bps > 0 ? max_fabric_bps : max_server_bps};
}

std::uint64_t Topology::gpu_ports() const {
  std::uint64_t ports = 0;
  for (Link link = 0; link < links(); ++link)
    ports += start_of(link) < gpus_ && !is_in_server(link) ? 1 : 0;
  return ports;
}

std::string Topology::name_of(Link link) const {
  const auto earlier_links = out_links(start_of(link)).first(port_of(link));
  const auto parallel =
      std::ranges::count(earlier_links, end_of(link), [this](Link other) { return end_of(other); });
  return fmt::format("{}:{}{}", (*this)[start_of(link)].name, (*this)[end_of(link)].name,
                     parallel > 0 ? fmt::format(":{}", parallel + 1) : "");
}

Node Topology::find_node(std::string_view text) const {
  const std::string wanted = lowercase(trim(text));
  for (Node node = 0; node < nodes(); ++node) {
    if (lowercase((*this)[node].name) == wanted) return node;
  }
  Words examples;
  for (Node node = 0; node < nodes(); ++node) {
    if (std::to_string((*this)[node].number) == wanted) return node;
    if (examples.size() < 8 && (node == 0 || (*this)[node].tier != (*this)[node - 1].tier))
      examples.push_back((*this)[node].name);
  }
  throw InputError("{} has no node \"{}\"; give a number, or a name such as {}", name(), text,
                   one_of(examples));
}

Link Topology::find_link(std::string_view text) const {
  const Words parts = split(text, ':');
  if (parts.size() < 2 || parts.size() > 3)
    throw InputError("\"{}\" is not a link; name its two ends, as in {}", text, name_of(0));
  const Node from = find_node(parts[0]);
  const Node to = find_node(parts[1]);
  // Counts down the parallel links from `from` to `to`, and reaches 0 at the wanted one.
  std::uint64_t left = parts.size() == 3 ? parse_whole(parts[2], 1, Blueprint::max_cables) : 1;
  Words examples;
  for (const Link link : out_links(from)) {
    if (end_of(link) == to && --left == 0) return link;
    if (examples.size() < 8) examples.push_back(name_of(link));
  }
  throw InputError("{} has no cable {}; choose one such as {}", name(), text, one_of(examples));
}

std::optional<Gpu> Topology::gpu_numbered(std::uint64_t number) const {
  const auto found = nodes_by_number_.find(number);
  if (found == nodes_by_number_.end() || found->second >= gpus_) return {};
  return found->second;
}

}  // namespace rocelab::fabric
