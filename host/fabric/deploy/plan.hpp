#pragma once

#include <map>

#include "common/config/json.hpp"
#include "common/text.hpp"
#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// The operating system of the switches. GPU hosts always run plain Linux with FRR.
enum class Target : std::uint8_t { frr, sonic, cumulus };

inline Words target_names() { return {"frr", "sonic", "cumulus"}; }

/// The fabric's RoCE quality-of-service settings. A DSCP maps to the priority in its top three
/// bits.
struct Qos {
  struct Ecn {
    Bytes kmin;
    Bytes kmax;
    double pmax = 0;
  };
  struct Pfc {
    Bytes xoff;
    Bytes xon;
    Bytes headroom;
    std::optional<Duration> watchdog;
  };

  /// The name of the profile or fingerprint that gave these settings.
  std::string profile;
  std::vector<unsigned> lossless_dscps;
  unsigned cnp_dscp = 0;
  std::optional<Ecn> ecn;
  std::optional<Pfc> pfc;
};

struct DeploymentOptions {
  Target target = Target::frr;
  Qos qos;
  /// The IPv4 prefix from which all addresses are allocated.
  std::string prefix = "10.0.0.0/8";
  /// The interval between BFD packets.
  Duration heartbeat = 200ms;
  /// SONiC numbers ports by their first lane. With 8 lanes per port, they are Ethernet0, Ethernet8
  /// and so on.
  std::uint32_t port_step = 8;
};

struct PlannedPort {
  std::string port;
  std::uint64_t speed_mbps = 0;
  std::string address;
  /// The lower address of the cable's /31.
  std::string subnet;
  std::string peer;
  std::string peer_port;
  std::string peer_address;
  std::uint64_t peer_asn = 0;
};

struct PlannedNode {
  std::string node;
  bool is_gpu = false;
  /// Whether the node forwards the traffic of other nodes.
  bool relays = false;
  std::string loopback;
  std::uint64_t asn = 0;
  std::vector<PlannedPort> ports;
};

/// Everything that the configurations are rendered from. It includes the templates, so that a later
/// release checks the network against the same ones.
struct Deployment {
  std::string topology;
  std::string target;
  /// The values that all templates can use, in addition to those of the node.
  Json settings;
  /// The text of each template, keyed by a path such as "frr/frr.conf.mustache".
  std::map<std::string, std::string> templates;
  std::vector<PlannedNode> nodes;
};

/// Whether `name` is a simple host name, and so is safe in a path, a shell command and a
/// spreadsheet.
bool is_host_name(const std::string& name);

/// Assigns a /31 subnet to each cable, and a loopback address and an AS number to each node.
/// Switches and cables inside servers are left out. Templates in `folder` replace or extend the
/// built-in ones. Throws InputError.
Deployment plan_deployment(const Topology& topology, const DeploymentOptions& options,
                           const std::optional<std::string>& folder);

Json json_of(const PlannedNode& node);
std::string plan_text(const Deployment& deployment);
/// Loads a file that `plan_text` wrote. Throws InputError.
Deployment read_plan(const std::string& path);

std::string cabling_csv(const Deployment& deployment);
std::string addresses_csv(const Deployment& deployment);

}  // namespace rocelab::fabric
