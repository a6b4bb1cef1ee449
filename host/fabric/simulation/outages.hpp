#pragma once

#include "fabric/topology/graph.hpp"

namespace rocelab::fabric {

/// An event in which a cable or a node fails, degrades or is repaired.
struct Outage {
  /// A node or a cable, by its index.
  struct Part {
    bool is_node = false;
    std::uint32_t number = 0;
    friend auto operator<=>(const Part&, const Part&) = default;
  };

  Part part;
  Nanoseconds at{};
  /// The fraction of its rate that the part carries afterwards: 0 for a failure, and 1 for a
  /// repair.
  double share = 0;
};

/// Finds a node by its name or number, or a cable by its ends, as in "A:B". Throws InputError.
Outage::Part find_part(const Topology& topology, std::string_view text);
std::string name_of(const Topology& topology, const Outage::Part& part);
std::vector<std::uint32_t> cables_of(const Topology& topology, const Outage::Part& part);

/// The health of every cable and node. A cable's effective health is the lowest of its own and that
/// of its two ends.
class PartHealth {
 public:
  PartHealth(const Topology& topology, Health cables)
      : topology_(topology), cable_health_(std::move(cables)), node_health_(topology.nodes(), 1) {}

  double& operator[](const Outage::Part& part) {
    return (part.is_node ? node_health_ : cable_health_)[part.number];
  }
  Health health() const;

 private:
  const Topology& topology_;
  Health cable_health_;
  std::vector<double> node_health_;
};

}  // namespace rocelab::fabric
