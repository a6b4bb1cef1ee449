#include "fabric/deploy/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "fabric/built_in.hpp"
#include "fabric/deploy/host_name.hpp"
#include "wire/address.hpp"

namespace rocelab::fabric {
namespace {

/// The first of those that are private.
constexpr std::uint64_t first_asn = 4'200'000'000;

/// Loopbacks first, and then the cables.
class Addresses {
 public:
  Addresses(const std::string& prefix, const Topology& topology)
      : first_cable_(std::bit_ceil(topology.nodes() + 1)) {
    const Words parts = split(prefix, '/');
    const IpAddress start = IpAddress::parse(parts[0]);
    if (parts.size() != 2 || start.version() != IpVersion::v4)
      throw InputError("\"{}\" is not an IPv4 prefix; write one such as 10.0.0.0/8", prefix);
    for (const std::uint8_t octet : start.octets()) base_ = base_ << 8 | octet;
    const std::uint64_t size = std::uint64_t{1} << (32 - parse_whole(parts[1], 1, 32));
    const std::uint32_t needed = first_cable_ + topology.links();
    if (base_ % size != 0) throw InputError("{} has bits set past its length; clear them", prefix);
    if (size < needed)
      throw InputError("{} is too small for {} addresses; use a /{}", prefix, needed,
                       32 - std::bit_width(needed - 1));
  }

  std::string of_node(Node node) const { return text_of(node + 1); }
  std::string of_start(Link link) const { return text_of(first_cable_ + link); }

 private:
  std::string text_of(std::uint32_t offset) const {
    const std::uint32_t bits = base_ + offset;
    return fmt::format("{}.{}.{}.{}", bits >> 24, bits >> 16 & 0xff, bits >> 8 & 0xff, bits & 0xff);
  }

  std::uint32_t base_ = 0;
  std::uint32_t first_cable_;
};

std::vector<std::string> port_names(const Topology& topology, const DeploymentTerms& terms) {
  std::vector<std::string> names(topology.links());
  for (Node node = 0; node < topology.nodes(); ++node) {
    const Target target = node < topology.gpus() ? Target::frr : terms.target;
    std::uint32_t count = 0;
    for (const Link link : topology.exits(node)) {
      if (topology.is_in_server(link)) continue;
      names[link] = target == Target::sonic
                        ? fmt::format("Ethernet{}", count * terms.port_step)
                        : fmt::format("{}{}", target == Target::frr ? "eth" : "swp", count + 1);
      ++count;
    }
  }
  return names;
}

Json settings_of(const DeploymentTerms& terms) {
  const Qos& qos = terms.qos;
  Json settings{{"profile", qos.profile},
                {"mtu", 9000},
                {"heartbeat_ms", terms.heartbeat / 1ms},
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
    settings["dscps"].push_back({{"dscp", dscp}, {"priority", dscp / 8}});
  // With nothing lossless, RoCE travels at the lowest priority, and is marked there.
  if (priorities.empty()) priorities.insert(0);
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
    std::error_code absent;
    for (const fs::path& path : fs::directory_iterator(fs::path(*folder) / system, absent)) {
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

Deployment plan_deployment(const Topology& topology, const DeploymentTerms& terms,
                           const std::optional<std::string>& folder) {
  const Addresses addresses =
      at_place("--prefix", [&] { return Addresses(terms.prefix, topology); });
  const std::vector<std::string> ports = port_names(topology, terms);
  const std::string target = target_names()[static_cast<std::size_t>(terms.target)];
  Deployment deployment{topology.name(), target, settings_of(terms), templates_for(target, folder)};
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
    for (const Link link : topology.exits(node)) {
      if (topology.is_in_server(link)) continue;
      const Node peer = topology.end_of(link);
      planned.ports.push_back(
          {ports[link], topology.terms_of(link).rate.bits_per_second / 1'000'000,
           addresses.of_start(link), addresses.of_start(link & ~1U), topology[peer].name,
           ports[link ^ 1], addresses.of_start(link ^ 1), first_asn + peer});
    }
  }
  return deployment;
}

std::string cabling_csv(const Deployment& deployment) {
  std::string text = "a,a_port,b,b_port,speed_mbps\n";
  for (const PlannedNode& node : deployment.nodes) {
    for (const PlannedPort& port : node.ports) {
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
