#include <iomanip>

#include <fmt/ostream.h>

#include "fabric/formats/topology_formats.hpp"

namespace rocelab::fabric {
namespace {

std::string in_quotes(std::string_view text) {
  return fmt::format("{}", fmt::streamed(std::quoted(text)));
}

}  // namespace

FormattedFile write_dot(const Topology& topology) {
  std::string text = fmt::format("graph {} {{\n  rankdir=BT\n", in_quotes(topology.name()));
  for (const NodeInfo& node : topology.blueprint().nodes)
    text += fmt::format("  {} [shape={}]\n", in_quotes(node.name),
                        node.kind == NodeKind::gpu ? "ellipse" : "box");
  for (const Cable& cable : topology.cables()) {
    text += fmt::format("  {} -- {} [tooltip=\"{}, {}\"{}]\n", in_quotes(topology[cable.a].name),
                        in_quotes(topology[cable.b].name), to_text(cable.spec.rate),
                        to_text(cable.spec.latency), cable.through_ocs ? " style=dashed" : "");
  }
  return {text + "}\n"};
}

}  // namespace rocelab::fabric
