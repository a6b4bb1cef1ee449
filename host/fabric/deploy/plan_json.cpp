#include "common/error.hpp"
#include "fabric/deploy/plan.hpp"

namespace rocelab::fabric {

Json json_of(const PlannedNode& node) {
  Json ports = Json::array();
  for (const PlannedPort& port : node.ports) {
    ports.push_back({{"port", port.port},
                     {"index", ports.size() + 1},
                     {"speed_mbps", port.speed_mbps},
                     {"address", port.address},
                     {"subnet", port.subnet},
                     {"peer", port.peer},
                     {"peer_port", port.peer_port},
                     {"peer_address", port.peer_address},
                     {"peer_asn", port.peer_asn}});
  }
  return {{"node", node.node},         {"is_gpu", node.is_gpu}, {"relays", node.relays},
          {"loopback", node.loopback}, {"asn", node.asn},       {"ports", std::move(ports)}};
}

std::string plan_text(const Deployment& deployment) {
  Json json{{"format", format_version},
            {"topology", deployment.topology},
            {"target", deployment.target},
            {"settings", deployment.settings},
            {"templates", deployment.templates}};
  for (const PlannedNode& node : deployment.nodes) json["nodes"].push_back(json_of(node));
  return dump(json);
}

Deployment read_plan(const std::string& path) {
  constexpr const char* cure = "use the plan.json that rocelab fabric deploy wrote";
  const Json json = read_json_file(path, cure);
  try {
    if (json.at("format") != format_version)
      throw InputError("{}: has format {:.40}, and this release reads 1; upgrade rocelab", path,
                       json.at("format").dump());
    Deployment deployment{json.at("topology"), json.at("target"), json.at("settings"),
                          json.at("templates")};
    if (!deployment.settings.is_object()) throw InputError("{}: has no settings; {}", path, cure);
    for (const Json& entry : json.at("nodes")) {
      PlannedNode& node = deployment.nodes.emplace_back(
          PlannedNode{entry.at("node"), entry.at("is_gpu"), entry.at("relays"),
                      entry.at("loopback"), entry.at("asn")});
      if (!is_host_name(node.node))
        throw InputError("{}: \"{}\" is not a host name; {}", path, node.node, cure);
      for (const Json& port : entry.at("ports")) {
        node.ports.push_back({port.at("port"), port.at("speed_mbps"), port.at("address"),
                              port.at("subnet"), port.at("peer"), port.at("peer_port"),
                              port.at("peer_address"), port.at("peer_asn")});
      }
    }
    return deployment;
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw InputError("{}: is not a deployment's plan: {}; {}", path,
                     what.substr(what.find(' ') + 1), cure);
  }
}

}  // namespace rocelab::fabric
