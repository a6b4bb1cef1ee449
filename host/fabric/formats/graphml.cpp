#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <tinyxml2.h>

#include "fabric/formats/topology_formats.hpp"

namespace rocelab::fabric {
namespace {

using tinyxml2::XMLElement;

Words kind_names() { return {"gpu", "switch", "server-switch"}; }

std::vector<const XMLElement*> children(const XMLElement& parent, const char* name) {
  std::vector<const XMLElement*> found;
  for (const XMLElement* child = parent.FirstChildElement(name); child != nullptr;
       child = child->NextSiblingElement(name))
    found.push_back(child);
  return found;
}

std::string text_or_empty(const char* text) {
  return text == nullptr ? "" : std::string(trim(text));
}

class GraphMlReader {
 public:
  GraphMlReader(const std::string& path, const XMLElement& root) : path_(path) {
    for (const XMLElement* key : children(root, "key")) {
      const std::string name = lowercase(text_or_empty(key->Attribute("attr.name")));
      key_names_[text_or_empty(key->Attribute("id"))] = name;
      if (const XMLElement* value = key->FirstChildElement("default"))
        defaults_[name] = text_or_empty(value->GetText());
    }
  }

  Blueprint read(const XMLElement& graph, const LinkSpec& default_link) {
    if (text_or_empty(graph.Attribute("edgedefault")) == "directed")
      throw InputError(
          "{}: is directed, and cables are duplex; save it undirected, with each cable once",
          place_of(graph));
    read_nodes(children(graph, "node"));
    for (const XMLElement* edge : children(graph, "edge"))
      at_place(place_of(*edge), [&] { read_edge(*edge, default_link); });
    at_place(place_of(graph), [&] {
      if (const auto relay = data(graph, "gpus_relay")) blueprint_.gpus_relay = is_true(*relay);
      if (const auto count = data(graph, "gpus_per_server"))
        blueprint_.gpus_per_server = parse_count(*count, 1, max_gpus);
      if (const Words type = words_of(data(graph, "gpu_type").value_or("")); !type.empty())
        blueprint_.gpu_type = join(type, "_");
    });
    return std::move(blueprint_);
  }

 private:
  static bool is_true(const std::string& text) {
    return choose(text, {"false", "true", "0", "1"}) % 2 == 1;
  }
  std::string place_of(const XMLElement& element) const {
    return fmt::format("{}:{}", path_, element.GetLineNum());
  }

  /// The value of an element's attribute `name`, or else the default that the file declares for it.
  std::optional<std::string> data(const XMLElement& element, const std::string& name) const {
    for (const XMLElement* child : children(element, "data")) {
      const auto known = key_names_.find(text_or_empty(child->Attribute("key")));
      if (known != key_names_.end() && known->second == name)
        return text_or_empty(child->GetText());
    }
    const auto found = defaults_.find(name);
    return found == defaults_.end() ? std::nullopt : std::optional(found->second);
  }

  NodeInfo node_of(const XMLElement& element, bool has_kinds) {
    NodeInfo node{.name = text_or_empty(element.Attribute("id")),
                  .number = static_cast<std::uint32_t>(blueprint_.nodes.size())};
    const std::optional<std::string> kind = data(element, "kind");
    if (node.name.empty()) throw InputError("a node has no \"id\"; give it one");
    if (!nodes_by_name_.try_emplace(node.name).second)
      throw InputError("node {} is defined twice; keep one", node.name);
    if (has_kinds && !kind)
      throw InputError("node {} has no \"kind\"; give it {}", node.name, one_of(kind_names()));
    if (kind && lowercase(*kind) != "host")
      node.kind = static_cast<NodeKind>(choose(*kind, kind_names()));
    node.tier = data(element, "tier").value_or(kind_names()[static_cast<std::size_t>(node.kind)]);
    if (const auto number = data(element, "number"))
      node.number = parse_count(*number, 0, 1'000'000'000);
    if (!used_node_numbers_.insert(node.number).second)
      throw InputError("node {} repeats the number {}; make it unique", node.name, node.number);
    return node;
  }

  void read_nodes(const std::vector<const XMLElement*>& elements) {
    if (elements.size() > Blueprint::max_nodes)
      throw InputError("{}: is past the limit of {} nodes; use a smaller topology", path_,
                       Blueprint::max_nodes);
    const bool has_kinds =
        std::ranges::any_of(key_names_, [](const auto& key) { return key.second == "kind"; });
    for (const XMLElement* element : elements)
      blueprint_.nodes.push_back(
          at_place(place_of(*element), [&] { return node_of(*element, has_kinds); }));
    std::ranges::stable_partition(blueprint_.nodes,
                                  [](const NodeInfo& node) { return node.kind == NodeKind::gpu; });
    for (Node node = 0; node < blueprint_.nodes.size(); ++node)
      nodes_by_name_[blueprint_.nodes[node].name] = node;
  }

  void read_edge(const XMLElement& edge, LinkSpec spec) {
    const auto end = [&](const char* attribute) {
      const std::string name = text_or_empty(edge.Attribute(attribute));
      const auto found = nodes_by_name_.find(name);
      if (found == nodes_by_name_.end())
        throw InputError("the edge's {} \"{}\" is not a node; add or correct it", attribute, name);
      return found->second;
    };
    const Node a = end("source");
    const Node b = end("target");
    if (a == b) throw InputError("joins node {} to itself; name another", blueprint_.nodes[a].name);
    if (const auto rate = data(edge, "rate_bps"))
      spec.rate = {static_cast<std::uint64_t>(parse_number(*rate, 1, 1e14))};
    if (const auto latency = data(edge, "latency_ns"))
      spec.latency = Duration(std::llround(parse_number(*latency, 0, 1e12) * 1000));
    blueprint_.join(a, b, spec);
    blueprint_.cables.back().error_rate =
        parse_number(data(edge, "error_rate").value_or("0"), 0, 1);
    blueprint_.cables.back().through_ocs = is_true(data(edge, "through_ocs").value_or("false"));
    // GPUs come first, so this is a cable between two GPUs, which implies that GPUs relay.
    if (blueprint_.nodes[std::max(a, b)].kind == NodeKind::gpu) blueprint_.gpus_relay = true;
  }

  const std::string& path_;
  /// Each attribute's name, by the id of its <key>.
  std::map<std::string, std::string> key_names_;
  /// Each attribute's default value, by its name.
  std::map<std::string, std::string> defaults_;
  std::map<std::string, Node> nodes_by_name_;
  std::set<std::uint32_t> used_node_numbers_;
  Blueprint blueprint_;
};

class XmlWriter {
 public:
  void open(const char* name, const std::vector<std::pair<const char*, std::string>>& attributes) {
    printer_.OpenElement(name);
    for (const auto& [key, value] : attributes) printer_.PushAttribute(key, value.c_str());
  }
  void data(const char* key, const std::string& value) {
    printer_.OpenElement("data", true);
    printer_.PushAttribute("key", key);
    printer_.PushText(value.c_str());
    printer_.CloseElement(true);
  }
  void close(bool on_one_line = true) { printer_.CloseElement(on_one_line); }
  std::string text() const {
    return std::string("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n") + printer_.CStr();
  }

 private:
  tinyxml2::XMLPrinter printer_;
};

}  // namespace

Blueprint read_graphml(const Source& source, const LinkSpec& default_link) {
  tinyxml2::XMLDocument document;
  if (document.Parse(source.text.data(), source.text.size()) != tinyxml2::XML_SUCCESS)
    throw InputError("{}:{}: is not XML: {}; correct it", source.path, document.ErrorLineNum(),
                     document.ErrorName());
  const XMLElement* const root = document.FirstChildElement("graphml");
  const XMLElement* const graph = root == nullptr ? nullptr : root->FirstChildElement("graph");
  if (graph == nullptr)
    throw InputError("{}: has no <graph> in a <graphml>; save it as GraphML", source.path);
  return GraphMlReader(source.path, *root).read(*graph, default_link);
}

FormattedFile write_graphml(const Topology& topology) {
  constexpr auto keys =
      std::to_array<std::array<const char*, 3>>({{"graph", "gpus_relay", "boolean"},
                                                 {"graph", "gpus_per_server", "int"},
                                                 {"graph", "gpu_type", "string"},
                                                 {"node", "kind", "string"},
                                                 {"node", "tier", "string"},
                                                 {"node", "number", "int"},
                                                 {"edge", "rate_bps", "long"},
                                                 {"edge", "latency_ns", "double"},
                                                 {"edge", "error_rate", "double"},
                                                 {"edge", "through_ocs", "boolean"}});
  const Blueprint& blueprint = topology.blueprint();
  XmlWriter out;
  out.open("graphml", {{"xmlns", "http://graphml.graphdrawing.org/xmlns"}});
  for (const auto& [owner, name, type] : keys) {
    out.open("key", {{"id", name}, {"for", owner}, {"attr.name", name}, {"attr.type", type}});
    out.close();
  }
  out.open("graph", {{"edgedefault", "undirected"}});
  out.data("gpus_relay", fmt::format("{}", blueprint.gpus_relay));
  out.data("gpus_per_server", std::to_string(blueprint.gpus_per_server));
  out.data("gpu_type", blueprint.gpu_type);
  for (const NodeInfo& node : blueprint.nodes) {
    out.open("node", {{"id", node.name}});
    out.data("kind", kind_names()[static_cast<std::size_t>(node.kind)]);
    out.data("tier", node.tier);
    out.data("number", std::to_string(node.number));
    out.close();
  }
  for (const Cable& cable : blueprint.cables) {
    out.open("edge", {{"source", topology[cable.a].name}, {"target", topology[cable.b].name}});
    out.data("rate_bps", std::to_string(cable.spec.rate.bits_per_second));
    out.data("latency_ns", in_ns(cable.spec.latency));
    if (cable.error_rate > 0) out.data("error_rate", fmt::format("{}", cable.error_rate));
    if (cable.through_ocs) out.data("through_ocs", "true");
    out.close();
  }
  out.close(false);
  out.close(false);
  return {out.text()};
}

}  // namespace rocelab::fabric
