#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>

#include "fabric/lists.hpp"
#include "fabric/topology/torus.hpp"

namespace rocelab::fabric {

/// A server's switch, such as an NVSwitch, carries only traffic for that server's GPUs.
enum class NodeKind : std::uint8_t { gpu, fabric_switch, server_switch };

struct NodeInfo {
  NodeKind kind = NodeKind::gpu;
  std::string name;
  /// "gpu", "leaf", "core" and the like.
  std::string tier;
  /// What its file, and so the user, numbers it.
  std::uint32_t number = 0;
};

struct LinkTerms {
  Rate rate = gbps(200);
  /// It adds once for each link of a path, and changes no rate.
  Duration latency{};
  friend bool operator==(const LinkTerms&, const LinkTerms&) = default;
};

struct Cable {
  Node a = 0;
  Node b = 0;
  LinkTerms terms;
  /// Only kept for the formats that state it.
  double error_rate = 0;
  bool through_ocs = false;
};

/// What a topology is made from.
struct Blueprint {
  static constexpr std::size_t most_nodes = 65'536;
  static constexpr std::size_t most_cables = 1'000'000;

  std::string name;
  std::vector<NodeInfo> nodes;
  std::vector<Cable> cables;
  bool gpus_relay = false;
  /// SimAI's.
  std::uint32_t gpus_per_server = 1;
  std::string gpu_type = "A100";

  /// These two have routing rules of their own.
  std::optional<Torus> torus;
  bool is_hypercube = false;
  /// No bisection has less, by a theorem; and the GPUs of one half that is known to be good.
  std::optional<Rate> bisection_floor;
  std::vector<Gpu> narrow_half;

  /// Adds nodes named after their tier, and returns the first. GPUs must come before switches.
  /// Both throw InputError past a limit.
  Node add_nodes(NodeKind kind, const std::string& tier, std::uint64_t count);
  void join(Node a, Node b, const LinkTerms& terms);
};

/// GPUs, switches and duplex cables. Cable c is link 2c from its `a` to its `b`, and link 2c + 1
/// back.
class Topology {
 public:
  explicit Topology(Blueprint blueprint);

  const Blueprint& blueprint() const { return blueprint_; }
  const std::string& name() const { return blueprint_.name; }
  const std::vector<Cable>& cables() const { return blueprint_.cables; }
  const NodeInfo& operator[](Node node) const { return blueprint_.nodes[node]; }
  std::uint32_t gpus() const { return gpus_; }
  std::uint32_t nodes() const { return exits_.size(); }
  std::uint32_t links() const { return static_cast<std::uint32_t>(ends_.size()); }

  Node start_of(Link link) const { return ends_[link ^ 1]; }
  Node end_of(Link link) const { return ends_[link]; }
  const LinkTerms& terms_of(Link link) const { return cables()[link / 2].terms; }
  /// In the order of the node's ports.
  std::span<const Link> exits(Node node) const { return exits_[node]; }
  /// Its place among the exits of its start.
  std::uint32_t port_of(Link link) const { return ports_[link]; }

  bool is_server_switch(Node node) const { return (*this)[node].kind == NodeKind::server_switch; }
  bool is_in_server(Link link) const {
    return is_server_switch(start_of(link)) || is_server_switch(end_of(link));
  }
  /// Whether it forwards for others through the fabric.
  bool relays(Node node) const {
    return node < gpus_ ? blueprint_.gpus_relay : !is_server_switch(node);
  }
  /// Of the best-connected GPU's ports into the fabric, together.
  Rate gpu_rate() const;
  /// Of all the GPUs, into the fabric.
  std::uint64_t gpu_ports() const;

  /// "leaf0:spine1".
  std::string name_of(Link link) const;
  /// By its name or its number. Throws InputError.
  Node find_node(std::string_view text) const;
  /// From "A:B", or "A:B:2" for the second of several cables between them. Throws InputError.
  Link find_link(std::string_view text) const;
  std::optional<Gpu> gpu_numbered(std::uint64_t number) const;

 private:
  Blueprint blueprint_;
  std::uint32_t gpus_ = 0;
  std::vector<Node> ends_;
  std::vector<std::uint32_t> ports_;
  Lists exits_;
  std::unordered_map<std::uint64_t, Node> numbered_;
};

}  // namespace rocelab::fabric
