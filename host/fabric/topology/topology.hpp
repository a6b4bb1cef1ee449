#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "fabric/packed_lists.hpp"
#include "fabric/topology/torus.hpp"

namespace rocelab::fabric {

/// A `server_switch`, such as an NVSwitch, carries traffic only between the GPUs of its server.
enum class NodeKind : std::uint8_t { gpu, fabric_switch, server_switch };

struct NodeInfo {
  NodeKind kind = NodeKind::gpu;
  std::string name;
  /// "gpu", "leaf", "core" and the like.
  std::string tier;
  /// The node's number in its topology file, which is the number that users see.
  std::uint32_t number = 0;
};

/// The rate and latency of a cable, in each direction.
struct LinkSpec {
  Rate rate = gbps(200);
  /// Adds to a flow's completion time once for each link of its path. It does not affect rates.
  Duration latency{};
  friend bool operator==(const LinkSpec&, const LinkSpec&) = default;
};

struct Cable {
  Node a = 0;
  Node b = 0;
  LinkSpec spec;
  /// Not simulated. It is kept only so that converting between file formats does not lose it.
  double error_rate = 0;
  /// Whether the cable is a circuit through an optical circuit switch.
  bool through_ocs = false;
};

/// Parses a whole number from `min` to `max`. Throws InputError.
std::uint32_t parse_count(std::string_view text, std::uint32_t min, std::uint32_t max = max_gpus);

/// The editable list of nodes and cables from which a Topology is built.
struct Blueprint {
  static constexpr std::size_t max_nodes = 65'536;
  static constexpr std::size_t max_cables = 1'000'000;

  std::string name;
  std::vector<NodeInfo> nodes;
  std::vector<Cable> cables;
  /// Whether GPUs forward traffic for other GPUs, as they do in a torus.
  bool gpus_relay = false;
  /// These two fields are only for SimAI's file format.
  std::uint32_t gpus_per_server = 1;
  std::string gpu_type = "A100";

  /// Set for a torus or a hypercube, which use dimension-order routing.
  std::optional<Torus> torus;
  bool is_hypercube = false;
  /// A proven lower bound on the bisection bandwidth, if the topology's family has a formula for
  /// one.
  std::optional<Rate> bisection_bound;
  /// The GPUs on one side of a bisection that is known to be small. May be empty.
  std::vector<Gpu> known_half;

  /// Adds `count` nodes, named after their tier, and returns the first. All GPUs must be added
  /// before any switch. Throws InputError for too many nodes.
  Node add_nodes(NodeKind kind, const std::string& tier, std::uint64_t count);
  /// Adds a cable. Throws InputError for too many cables.
  void join(Node a, Node b, const LinkSpec& spec);
};

/// An immutable network of GPUs, switches and full-duplex cables. Cable c consists of link 2c, from
/// its end `a` to its end `b`, and link 2c + 1 in the opposite direction.
class Topology {
 public:
  explicit Topology(Blueprint blueprint);

  const Blueprint& blueprint() const { return blueprint_; }
  const std::string& name() const { return blueprint_.name; }
  const std::vector<Cable>& cables() const { return blueprint_.cables; }
  const NodeInfo& operator[](Node node) const { return blueprint_.nodes[node]; }
  std::uint32_t gpus() const { return gpus_; }
  std::uint32_t nodes() const { return out_links_.size(); }
  std::uint32_t links() const { return static_cast<std::uint32_t>(ends_.size()); }

  Node start_of(Link link) const { return ends_[link ^ 1]; }
  Node end_of(Link link) const { return ends_[link]; }
  const LinkSpec& spec_of(Link link) const { return cables()[link / 2].spec; }
  /// The link's nominal rate, in bytes per nanosecond.
  double capacity_of(Link link) const { return bytes_per_ns(spec_of(link).rate); }
  /// A node's outgoing links, in the order of its ports.
  std::span<const Link> out_links(Node node) const { return out_links_[node]; }
  /// The link's index in `out_links(start_of(link))`.
  std::uint32_t port_of(Link link) const { return ports_[link]; }

  bool is_server_switch(Node node) const { return (*this)[node].kind == NodeKind::server_switch; }
  bool is_in_server(Link link) const {
    return is_server_switch(start_of(link)) || is_server_switch(end_of(link));
  }
  /// Whether the node forwards other nodes' traffic through the fabric.
  bool relays(Node node) const {
    return node < gpus_ ? blueprint_.gpus_relay : !is_server_switch(node);
  }
  /// The highest total rate that any one GPU has into the fabric.
  Rate gpu_rate() const;
  /// The number of GPU ports that connect to the fabric, over all GPUs.
  std::uint64_t gpu_ports() const;

  /// A name such as "leaf0:spine1", which `find_link` accepts.
  std::string name_of(Link link) const;
  /// Finds a node by its name or its number. Throws InputError if there is none.
  Node find_node(std::string_view text) const;
  /// Finds the link "A:B". "A:B:2" is the second of several parallel links. Throws InputError if
  /// there is none.
  Link find_link(std::string_view text) const;
  /// The GPU with this NodeInfo::number.
  std::optional<Gpu> gpu_numbered(std::uint64_t number) const;

 private:
  Blueprint blueprint_;
  std::uint32_t gpus_ = 0;
  /// For each link, the node at which it ends.
  std::vector<Node> ends_;
  /// For each link, its `port_of`.
  std::vector<std::uint32_t> ports_;
  PackedLists out_links_;
  std::unordered_map<std::uint64_t, Node> nodes_by_number_;
};

}  // namespace rocelab::fabric
