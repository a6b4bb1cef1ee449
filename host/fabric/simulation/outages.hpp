#pragma once

#include "fabric/topology/graph.hpp"

namespace rocelab::fabric {

/// A cable or a node fails, degrades or is repaired.
struct Outage {
  struct Part {
    bool is_node = false;
    std::uint32_t number = 0;
    friend auto operator<=>(const Part&, const Part&) = default;
  };

  Part part;
  Nanoseconds at{};
  /// Of its rate that it carries from then on: 0 for a failure, and 1 for a repair.
  double share = 0;
};

/// From a node's name or number, or a link's two. Throws InputError.
Outage::Part find_part(const Topology& topology, std::string_view text);
std::string name_of(const Topology& topology, const Outage::Part& part);
std::vector<std::uint32_t> cables_of(const Topology& topology, const Outage::Part& part);

/// The state of every part. A cable is as good as the worst of itself and its two ends.
class Condition {
 public:
  Condition(const Topology& topology, Health cables)
      : topology_(topology), cables_(std::move(cables)), nodes_(topology.nodes(), 1) {}

  double& operator[](const Outage::Part& part) {
    return (part.is_node ? nodes_ : cables_)[part.number];
  }
  Health health() const;

 private:
  const Topology& topology_;
  Health cables_;
  std::vector<double> nodes_;
};

}  // namespace rocelab::fabric
