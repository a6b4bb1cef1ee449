#include <algorithm>

#include "common/error.hpp"
#include "fabric/deploy/check.hpp"
#include "fabric/deploy/lldp.hpp"

namespace rocelab::fabric {
namespace {

/// The names of a node and of one of its ports.
using CableEnd = std::pair<std::string, std::string>;

std::string text_of(const CableEnd& end) { return end.first + ":" + end.second; }

/// Compares the cables that LLDP reports with the planned ones.
class CableChecker {
 public:
  CableChecker(const Deployment& deployment, const std::string& path) : tables_(read_lldp(path)) {
    for (const PlannedNode& node : deployment.nodes) {
      plan_names_[short_name(node.node)] = node.node;
      for (const PlannedPort& port : node.ports)
        planned_[{node.node, port.port}] = {port.peer, port.peer_port};
    }
    for (const auto& [node, table] : tables_) {
      if (!plan_names_.contains(node))
        throw InputError(
            "{}: has a table of {}, which is not in the plan; remove it, or correct its name", path,
            node);
      for (const LldpNeighbour& neighbour : table)
        add_neighbour({plan_names_[node], neighbour.port}, neighbour);
    }
    // A neighbour report describes both ends of a cable, which covers nodes that have no table.
    for (const auto& [near, far] : std::map(seen_)) seen_.try_emplace(far, near);
  }

  void check(const std::set<std::string>& nodes, CheckReport& check) {
    for (const auto& [near, far] : planned_) {
      // Each cable is listed from both of its ends, and is checked from the lesser one.
      if (far < near || (!nodes.contains(near.first) && !nodes.contains(far.first))) continue;
      const auto has_table = [&](const CableEnd& end) {
        return tables_.contains(short_name(end.first));
      };
      if (!has_table(near) && !has_table(far) && !seen_.contains(near) && !seen_.contains(far)) {
        check.unchecked.push_back(text_of(near) + " to " + text_of(far));
        continue;
      }
      ++check.cables;
      if (reported_swaps_.contains(near)) continue;
      if (const std::optional<Mismatch> mismatch = mismatch_of(near, far))
        check.mismatches.push_back(*mismatch);
    }
  }

 private:
  /// Records the far end of a cable. A port may have several LLDP neighbours, such as a host and
  /// its NIC's firmware; the planned neighbour takes precedence.
  void add_neighbour(const CableEnd& near, const LldpNeighbour& neighbour) {
    const auto peer = plan_names_.find(short_name(neighbour.peer));
    const auto plan = planned_.find(near);
    if (peer == plan_names_.end() && plan == planned_.end()) return;
    CableEnd far{peer == plan_names_.end() ? neighbour.peer : peer->second, neighbour.peer_port_id};
    // The peer's port name may be in the port description instead of the port id.
    const bool is_mac = std::ranges::count(far.second, ':') == 5;
    if (!planned_.contains(far) &&
        (planned_.contains({far.first, neighbour.peer_port_description}) || is_mac))
      far.second = neighbour.peer_port_description;
    // If LLDP names the planned peer but none of its ports, assume the planned port.
    if (far.second.empty() && plan != planned_.end() && plan->second.first == far.first)
      far = plan->second;
    const auto previous = seen_.find(near);
    // A later neighbour replaces an earlier one only if it is a node of the plan, and the earlier
    // one is not the planned far end.
    if (previous == seen_.end() ||
        (peer != plan_names_.end() && (plan == planned_.end() || previous->second != plan->second)))
      seen_[near] = far;
  }

  std::optional<Mismatch> mismatch_of(const CableEnd& near, const CableEnd& far) {
    if (!seen_.contains(near) && !seen_.contains(far))
      return Mismatch{"missing-cable", near.first, near.second,
                      text_of(far),    "",         "plug it in, or start LLDP at both ends"};
    for (const auto& [one, other] : {std::pair{near, far}, {far, near}}) {
      const auto found = seen_.find(one);
      if (found == seen_.end() || found->second == other) continue;
      const CableEnd& actual = found->second;
      Mismatch mismatch{"wrong-cable",
                        one.first,
                        one.second,
                        text_of(other),
                        text_of(actual),
                        fmt::format("move the plug in {} to {}", text_of(actual), text_of(other))};
      // `crossed->second` is the end that the plan connects to `actual`.
      const auto crossed = planned_.find(actual);
      if (crossed != planned_.end() && seen_.contains(crossed->second) &&
          seen_[crossed->second] == other) {
        // Two cables are crossed. Swapping the plugs at either end would fix that, so prefer two
        // plugs on the same node.
        const auto [first, second] = one.first == crossed->second.first
                                         ? std::pair{one, crossed->second}
                                         : std::pair{other, actual};
        mismatch.kind = "swapped-cables";
        mismatch.cure =
            fmt::format("exchange the plugs in {} and {}", text_of(first), text_of(second));
        reported_swaps_.insert({actual, crossed->second});
      }
      return mismatch;
    }
    return {};
  }

  /// Each node's LLDP neighbours, keyed by its short name.
  std::map<std::string, std::vector<LldpNeighbour>> tables_;
  /// Each node's name as the plan spells it, keyed by its short name.
  std::map<std::string, std::string> plan_names_;
  /// The far end of each cable end, as planned.
  std::map<CableEnd, CableEnd> planned_;
  /// The far end of each cable end, as LLDP reports it.
  std::map<CableEnd, CableEnd> seen_;
  /// The ends of cables that were already reported as the other half of a swap.
  std::set<CableEnd> reported_swaps_;
};

}  // namespace

void check_cables(const Deployment& deployment, const std::set<std::string>& nodes,
                  const std::string& path, CheckReport& check) {
  CableChecker(deployment, path).check(nodes, check);
}

}  // namespace rocelab::fabric
