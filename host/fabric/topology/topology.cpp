#include "fabric/topology/topology.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/text.hpp"

namespace rocelab::fabric {

Node Blueprint::add_nodes(NodeKind kind, const std::string& tier, std::uint64_t count) {
  const auto first = static_cast<Node>(nodes.size());
  if (kind == NodeKind::gpu && count > most_gpus - first)
    throw InputError("is past the limit of {} GPUs; use a smaller topology", most_gpus);
  if (count > most_nodes - first)
    throw InputError("is past the limit of {} GPUs and switches; use a smaller topology",
                     most_nodes);
  const char* const joint = std::isdigit(tier.back()) != 0 ? "-" : "";
  const std::uint32_t number =
      nodes.empty() ? 0 : std::ranges::max(nodes, {}, &NodeInfo::number).number + 1;
  for (std::uint32_t index = 0; index < count; ++index)
    nodes.push_back({kind, fmt::format("{}{}{}", tier, joint, index), tier, number + index});
  return first;
}

void Blueprint::join(Node a, Node b, const LinkTerms& terms) {
  if (cables.size() == most_cables)
    throw InputError("is past the limit of {} cables; use a smaller topology", most_cables);
  cables.push_back({a, b, terms});
}

Topology::Topology(Blueprint blueprint) : blueprint_(std::move(blueprint)) {
  const std::vector<NodeInfo>& all = blueprint_.nodes;
  gpus_ = static_cast<std::uint32_t>(std::ranges::count(all, NodeKind::gpu, &NodeInfo::kind));
  for (Node node = 0; node < all.size(); ++node) numbered_[all[node].number] = node;
  for (const Cable& cable : cables()) ends_.insert(ends_.end(), {cable.b, cable.a});
  exits_.assign(all.size(), [this](auto put) {
    for (Link link = 0; link < links(); ++link) put(start_of(link), link);
  });
  ports_.resize(links());
  for (Node node = 0; node < nodes(); ++node) {
    std::uint32_t port = 0;
    for (const Link link : exits(node)) ports_[link] = port++;
  }
}

Rate Topology::gpu_rate() const {
  std::uint64_t in_fabric = 0;
  std::uint64_t in_server = 0;
  for (Gpu gpu = 0; gpu < gpus_; ++gpu) {
    std::array<std::uint64_t, 2> sums{};
    for (const Link link : exits(gpu))
      sums.at(is_in_server(link) ? 1 : 0) += terms_of(link).rate.bits_per_second;
    in_fabric = std::max(in_fabric, sums[0]);
    in_server = std::max(in_server, sums[1]);
  }
  // One server alone has no other ports.
  return {in_fabric > 0 ? in_fabric : in_server};
}

std::uint64_t Topology::gpu_ports() const {
  std::uint64_t ports = 0;
  for (Link link = 0; link < links(); ++link)
    ports += start_of(link) < gpus_ && !is_in_server(link) ? 1 : 0;
  return ports;
}

std::string Topology::name_of(Link link) const {
  const auto earlier = exits(start_of(link)).first(port_of(link));
  const auto twins =
      std::ranges::count(earlier, end_of(link), [this](Link other) { return end_of(other); });
  return fmt::format("{}:{}{}", (*this)[start_of(link)].name, (*this)[end_of(link)].name,
                     twins > 0 ? fmt::format(":{}", twins + 1) : "");
}

Node Topology::find_node(std::string_view text) const {
  const std::string wanted = lowercase(trim(text));
  for (Node node = 0; node < nodes(); ++node) {
    if (lowercase((*this)[node].name) == wanted) return node;
  }
  Words firsts;
  for (Node node = 0; node < nodes(); ++node) {
    if (std::to_string((*this)[node].number) == wanted) return node;
    if (firsts.size() < 8 && (node == 0 || (*this)[node].tier != (*this)[node - 1].tier))
      firsts.push_back((*this)[node].name);
  }
  throw InputError("{} has no node \"{}\"; give a number, or a name such as {}", name(), text,
                   one_of(firsts));
}

Link Topology::find_link(std::string_view text) const {
  const Words parts = split(text, ':');
  if (parts.size() < 2 || parts.size() > 3)
    throw InputError("\"{}\" is not a link; name its two ends, as in {}", text, name_of(0));
  const Node from = find_node(parts[0]);
  const Node to = find_node(parts[1]);
  std::uint64_t left = parts.size() == 3 ? parse_whole(parts[2], 1, Blueprint::most_cables) : 1;
  Words others;
  for (const Link link : exits(from)) {
    if (end_of(link) == to && --left == 0) return link;
    if (others.size() < 8) others.push_back(name_of(link));
  }
  throw InputError("{} has no cable {}; choose one such as {}", name(), text, one_of(others));
}

std::optional<Gpu> Topology::gpu_numbered(std::uint64_t number) const {
  const auto found = numbered_.find(number);
  if (found == numbered_.end() || found->second >= gpus_) return {};
  return found->second;
}

}  // namespace rocelab::fabric
