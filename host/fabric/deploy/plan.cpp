#include "fabric/deploy/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>
#include <regex>
#include <set>

#include <arpa/inet.h>
#include <fmt/format.h>

#include "common/error.hpp"
#include "common/files.hpp"
#include "fabric/built_in.hpp"

namespace rocelab::fabric {
namespace {

/// The start of the private range of 32-bit AS numbers.
constexpr std::uint64_t first_asn = 4'200'000'000;

/// Allocates addresses from a prefix: the nodes' loopbacks first, and then a /31 for each cable.
class Addresses {
 public:
  Addresses(const std::string& prefix, const Topology& topology)
      : cables_offset_(std::bit_ceil(topology.nodes() + 1)) {
    const Words parts = split(prefix, '/');
    in_addr start{};
    if (parts.size() != 2 || ::inet_pton(AF_INET, parts[0].c_str(), &start) != 1)
      throw InputError("\"{}\" is not an IPv4 prefix; write one such as 10.0.0.0/8", prefix);
    base_ = ntohl(start.s_addr);
    const std::uint64_t size = std::uint64_t{1} << (32 - parse_whole(parts[1], 1, 32));
    const std::uint32_t needed = cables_offset_ + topology.links();
    if (base_ % size != 0) throw InputError("{} has bits set past its length; clear them", prefix);
    if (size < needed)
      throw InputError("{} is too small for {} addresses; use a /{}", prefix, needed,
                       32 - std::bit_width(needed - 1));
  }

  std::string of_node(Node node) const { return text_of(node + 1); }
  /// The address of the port at which `link` starts.
  std::string of_port(Link link) const { return text_of(cables_offset_ + link); }

 private:
  std::string text_of(std::uint32_t offset) const {
    const std::uint32_t bits = base_ + offset;
    return fmt::format("{}.{}.{}.{}", bits >> 24, bits >> 16 & 0xff, bits >> 8 & 0xff, bits & 0xff);
  }

  /// The prefix's first address.
  std::uint32_t base_ = 0;
  /// The offset from `base_` at which the cables' subnets begin.
  std::uint32_t cables_offset_;
};

std::vector<std::string> port_names(const Topology& topology, const DeploymentOptions& options) {
  std::vector<std::string> names(topology.links());
  for (Node node = 0; node < topology.nodes(); ++node) {
    const Target target = node < topology.gpus() ? Target::frr : options.target;
    std::uint32_t count = 0;
    for (const Link link : topology.out_links(node)) {
      if (topology.is_in_server(link)) continue;
      names[link] = target == Target::sonic
                        ? fmt::format("Ethernet{}", count * options.port_step)
                        : fmt::format("{}{}", target == Target::frr ? "eth" : "swp", count + 1);
      ++count;
    }
  }
  return names;
}

Json settings_of(const DeploymentOptions& options) {
  const Qos& qos = options.qos;
  Json settings{{"profile", qos.profile},
                {"mtu", 9000},
                {"heartbeat_ms", options.heartbeat / 1ms},
                {"dscps", Json::array()},
                {"priorities", Json::array()},
                {"ecn", false},
                {"pfc", false},
                {"watchdog", false}};
  std::set<unsigned> dscps(qos.lossless_dscps.begin(), qos.lossless_dscps.end());
  std::set<unsigned> priorities;
  for (const unsigned dscp : dscps) priorities.insert(dscp / 8);
  dscps.insert(qos.cnp_dscp);
  for (const unsigned dscp : dscps)
    // A DSCP's priority is its top three bits.
    settings["dscps"].push_back({{"dscp", dscp}, {"priority", dscp / 8}});
  // If no DSCP is lossless, RoCE traffic uses priority 0, so ECN marking is configured there.
  if (priorities.empty()) priorities.insert(0);
  // The bands of tc count from 1, and band 1 has the highest priority.
  for (const unsigned priority : priorities)
    settings["priorities"].push_back({{"priority", priority}, {"band", 8 - priority}});
  settings["priority_list"] = fmt::format("{}", fmt::join(priorities, ","));
  if (qos.ecn) {
    settings["ecn"] = {{"kmin_bytes", qos.ecn->kmin.count},
                       {"kmax_bytes", qos.ecn->kmax.count},
                       {"pmax", qos.ecn->pmax},
                       {"pmax_percent", std::lround(100 * qos.ecn->pmax)},
                       {"queue_bytes", 8 * qos.ecn->kmax.count}};
  }
  if (!qos.pfc || qos.lossless_dscps.empty()) return settings;
  const auto& [xoff, xon, headroom, watchdog] = *qos.pfc;
  settings["pfc"] = {{"xoff_bytes", xoff.count},
                     {"xon_bytes", xon.count},
                     {"xon_offset_bytes", xoff.count - std::min(xon, xoff).count},
                     {"headroom_bytes", headroom.count},
                     {"buffer_bytes", xoff.count + headroom.count}};
  if (watchdog)
    settings["watchdog"] = {{"watchdog_ms", *watchdog / 1ms},
                            {"watchdog_tenths", (*watchdog + 99ms) / 100ms}};
  return settings;
}

std::map<std::string, std::string> templates_for(const std::string& target,
                                                 const std::optional<std::string>& folder) {
  namespace fs = std::filesystem;
  std::map<std::string, std::string> templates;
  for (const auto& [path, text] : built_in_templates()) {
    if (path.starts_with("frr/") || path.starts_with(target + "/")) templates[path] = text;
  }
  if (!folder) return templates;
  bool has_any = false;
  for (const std::string& system : std::set<std::string>{"frr", target}) {
    std::error_code ignored;
    for (const fs::path& path : fs::directory_iterator(fs::path(*folder) / system, ignored)) {
      if (path.extension() != ".mustache") continue;
      std::string& text = templates[system + "/" + path.filename().string()] = read_text_file(path);
      std::erase(text, '\r');
      has_any = true;
    }
  }
  if (!has_any)
    throw InputError("{} has no {}/FILE.mustache; start from what rocelab fabric templates writes",
                     *folder, target);
  return templates;
}

}  // namespace

bool is_host_name(const std::string& name) {
  static const std::regex pattern("[A-Za-z0-9][A-Za-z0-9_-]{0,62}");
  return std::regex_match(name, pattern);
}

Deployment plan_deployment(const Topology& topology, const DeploymentOptions& options,
                           const std::optional<std::string>& folder) {
  const Addresses addresses =
      at_place("--prefix", [&] { return Addresses(options.prefix, topology); });
  const std::vector<std::string> ports = port_names(topology, options);
  const std::string target = target_names()[static_cast<std::size_t>(options.target)];
  Deployment deployment{topology.name(), target, settings_of(options),
                        templates_for(target, folder)};
  std::set<std::string> names;
  for (Node node = 0; node < topology.nodes(); ++node) {
    if (topology.is_server_switch(node)) continue;
    const std::string& name = topology[node].name;
    if (!is_host_name(name) || !names.insert(lowercase(name)).second)
      throw InputError(
          "{}: \"{}\" cannot be a host's name; use letters, digits, - and _, and no two that "
          "differ only in case",
          topology.name(), name);
    PlannedNode& planned = deployment.nodes.emplace_back(
        PlannedNode{name, node < topology.gpus(), topology.relays(node), addresses.of_node(node),
                    first_asn + node});
    for (const Link link : topology.out_links(node)) {
      if (topology.is_in_server(link)) continue;
      const Node peer = topology.end_of(link);
      planned.ports.push_back({ports[link], topology.spec_of(link).rate.bits_per_second / 1'000'000,
                               addresses.of_port(link), addresses.of_port(link & ~1U),
                               topology[peer].name, ports[link ^ 1], addresses.of_port(link ^ 1),
                               first_asn + peer});
    }
  }
  return deployment;
}

std::string cabling_csv(const Deployment& deployment) {
  std::string text = "a,a_port,b,b_port,speed_mbps\n";
  for (const PlannedNode& node : deployment.nodes) {
    for (const PlannedPort& port : node.ports) {
      // List each cable once, from the end that has the lower address of its /31.
      if (port.address == port.subnet)
        text += fmt::format("{},{},{},{},{}\n", node.node, port.port, port.peer, port.peer_port,
                            port.speed_mbps);
    }
  }
  return text;
}

std::string addresses_csv(const Deployment& deployment) {
  std::string text = "node,port,address,asn\n";
  for (const PlannedNode& node : deployment.nodes) {
    text += fmt::format("{},lo,{}/32,{}\n", node.node, node.loopback, node.asn);
    for (const PlannedPort& port : node.ports)
      text += fmt::format("{},{},{}/31,{}\n", node.node, port.port, port.address, node.asn);
  }
  return text;
}

}  // namespace rocelab::fabric
