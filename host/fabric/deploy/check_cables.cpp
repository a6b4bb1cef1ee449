#include <algorithm>

#include "base/error.hpp"
#include "fabric/deploy/check.hpp"
#include "fabric/deploy/lldp.hpp"

namespace rocelab::fabric {
namespace {

/// A node and a port.
using End = std::pair<std::string, std::string>;

std::string text_of(const End& end) { return end.first + ":" + end.second; }

class Cabling {
 public:
  Cabling(const Deployment& deployment, const std::string& path) : tables_(read_lldp(path)) {
    for (const PlannedNode& node : deployment.nodes) {
      names_[short_name(node.node)] = node.node;
      for (const PlannedPort& port : node.ports)
        planned_[{node.node, port.port}] = {port.peer, port.peer_port};
    }
    for (const auto& [node, table] : tables_) {
      if (!names_.contains(node))
        throw InputError(
            "{}: has a table of {}, which is not in the plan; remove it, or correct its name", path,
            node);
      for (const LldpNeighbour& neighbour : table) hear({names_[node], neighbour.port}, neighbour);
    }
    // What one end sees holds for the other, which may have no table.
    for (const auto& [near, far] : std::map(seen_)) seen_.try_emplace(far, near);
  }

  void check(const std::set<std::string>& nodes, Check& check) {
    for (const auto& [near, far] : planned_) {
      if (far < near || (!nodes.contains(near.first) && !nodes.contains(far.first))) continue;
      const auto has_table = [&](const End& end) {
        return tables_.contains(short_name(end.first));
      };
      if (!has_table(near) && !has_table(far) && !seen_.contains(near) && !seen_.contains(far)) {
        check.unchecked.push_back(text_of(near) + " to " + text_of(far));
        continue;
      }
      ++check.cables;
      if (explained_.contains(near)) continue;
      if (const std::optional<Mismatch> mismatch = fault_of(near, far))
        check.mismatches.push_back(*mismatch);
    }
  }

 private:
  /// A port may hear several, such as a host and its NIC's firmware. The planned one counts first.
  void hear(const End& near, const LldpNeighbour& neighbour) {
    const auto known = names_.find(short_name(neighbour.peer));
    const auto plan = planned_.find(near);
    if (known == names_.end() && plan == planned_.end()) return;
    End far{known == names_.end() ? neighbour.peer : known->second, neighbour.peer_port_id};
    const bool is_mac = std::ranges::count(far.second, ':') == 5;
    if (!planned_.contains(far) &&
        (planned_.contains({far.first, neighbour.peer_port_description}) || is_mac))
      far.second = neighbour.peer_port_description;
    if (far.second.empty() && plan != planned_.end() && plan->second.first == far.first)
      far = plan->second;
    const auto had = seen_.find(near);
    if (had == seen_.end() ||
        (known != names_.end() && (plan == planned_.end() || had->second != plan->second)))
      seen_[near] = far;
  }

  std::optional<Mismatch> fault_of(const End& near, const End& far) {
    if (!seen_.contains(near) && !seen_.contains(far))
      return Mismatch{"missing-cable", near.first, near.second,
                      text_of(far),    "",         "plug it in, or start LLDP at both ends"};
    for (const auto& [one, other] : {std::pair{near, far}, {far, near}}) {
      const auto found = seen_.find(one);
      if (found == seen_.end() || found->second == other) continue;
      const End& stranger = found->second;
      Mismatch mismatch{
          "wrong-cable",
          one.first,
          one.second,
          text_of(other),
          text_of(stranger),
          fmt::format("move the plug in {} to {}", text_of(stranger), text_of(other))};
      const auto partner = planned_.find(stranger);
      if (partner != planned_.end() && seen_.contains(partner->second) &&
          seen_[partner->second] == other) {
        // Either pair of plugs would do, and those on one node are side by side.
        const auto [first, second] = one.first == partner->second.first
                                         ? std::pair{one, partner->second}
                                         : std::pair{other, stranger};
        mismatch.kind = "swapped-cables";
        mismatch.cure =
            fmt::format("exchange the plugs in {} and {}", text_of(first), text_of(second));
        explained_.insert({stranger, partner->second});
      }
      return mismatch;
    }
    return {};
  }

  std::map<std::string, std::vector<LldpNeighbour>> tables_;
  /// As the plan spells them, by their short names.
  std::map<std::string, std::string> names_;
  std::map<End, End> planned_;
  std::map<End, End> seen_;
  std::set<End> explained_;
};

}  // namespace

void check_cables(const Deployment& deployment, const std::set<std::string>& nodes,
                  const std::string& path, Check& check) {
  Cabling(deployment, path).check(nodes, check);
}

}  // namespace rocelab::fabric
