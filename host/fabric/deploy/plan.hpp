#pragma once

#include <map>

#include "base/text.hpp"
#include "config/json.hpp"
#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// The switches' system. GPUs' hosts are always plain Linux with FRR.
enum class Target : std::uint8_t { frr, sonic, cumulus };

inline Words target_names() { return {"frr", "sonic", "cumulus"}; }

/// A DSCP's priority is its top three bits.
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

  std::string profile;
  std::vector<unsigned> lossless_dscps;
  unsigned cnp_dscp = 0;
  std::optional<Ecn> ecn;
  std::optional<Pfc> pfc;
};

struct DeploymentTerms {
  Target target = Target::frr;
  Qos qos;
  /// All addresses come from it.
  std::string prefix = "10.0.0.0/8";
  Duration heartbeat = 200ms;
  /// Between the numbers of SONiC's ports, which is the platform's lanes for each.
  std::uint32_t port_step = 8;
};

struct PlannedPort {
  std::string port;
  std::uint64_t speed_mbps = 0;
  std::string address;
  std::string subnet;
  std::string peer;
  std::string peer_port;
  std::string peer_address;
  std::uint64_t peer_asn = 0;
};

struct PlannedNode {
  std::string node;
  bool is_gpu = false;
  bool relays = false;
  std::string loopback;
  std::uint64_t asn = 0;
  std::vector<PlannedPort> ports;
};

/// All that configurations are made from, so that a later release checks them against the same.
struct Deployment {
  std::string topology;
  std::string target;
  /// What every template may use, besides its node's own values.
  Json settings;
  /// By a path such as "frr/frr.conf.mustache".
  std::map<std::string, std::string> templates;
  std::vector<PlannedNode> nodes;
};

/// A /31 for each cable, and a loopback address and an AS for each node. What lies inside servers
/// is left out. `folder` has templates that replace or add to the built-in ones. Throws InputError.
Deployment plan_deployment(const Topology& topology, const DeploymentTerms& terms,
                           const std::optional<std::string>& folder);

Json json_of(const PlannedNode& node);
std::string plan_text(const Deployment& deployment);
/// Throws InputError.
Deployment read_plan(const std::string& path);

std::string cabling_csv(const Deployment& deployment);
std::string addresses_csv(const Deployment& deployment);

}  // namespace rocelab::fabric
