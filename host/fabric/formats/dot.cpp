#include "fabric/formats/topology_formats.hpp"

namespace rocelab::fabric {
namespace {

std::string in_quotes(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

}  // namespace

Written write_dot(const Topology& topology) {
  std::string text = fmt::format("graph {} {{\n  rankdir=BT\n", in_quotes(topology.name()));
  for (const NodeInfo& node : topology.blueprint().nodes)
    text += fmt::format("  {} [shape={}]\n", in_quotes(node.name),
                        node.kind == NodeKind::gpu ? "ellipse" : "box");
  for (const Cable& cable : topology.cables()) {
    text += fmt::format("  {} -- {} [tooltip=\"{}, {}\"{}]\n", in_quotes(topology[cable.a].name),
                        in_quotes(topology[cable.b].name), to_text(cable.terms.rate),
                        to_text(cable.terms.latency), cable.through_ocs ? " style=dashed" : "");
  }
  return {text + "}\n"};
}

}  // namespace rocelab::fabric
