#include "fabric/ston/cluster.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace rocelab::fabric {
namespace {

/// The fixed-point value of a load of 1, which is all that one GPU sends.
constexpr std::int64_t load_unit = std::int64_t{1} << 30;

}  // namespace

std::vector<Supernode> supernodes_of(const Placement& placement) {
  std::vector<Supernode> supernodes;
  std::ranges::transform(placement, std::back_inserter(supernodes), &Piece::supernode);
  return supernodes;
}

std::uint32_t size_of(const Placement& placement) {
  std::uint32_t size = 0;
  for (const Piece& piece : placement) size += piece.size();
  return size;
}

Placement placement_of(std::span<const Gpu> gpus, const Hardware& hardware) {
  Placement placement;
  for (const Gpu gpu : gpus) {
    if (placement.empty() || placement.back().supernode != hardware.supernode_of(gpu))
      placement.push_back({hardware.supernode_of(gpu)});
    placement.back().gpus.push_back(gpu);
  }
  return placement;
}

std::vector<std::uint32_t> RouteGroup::flows_by_route(const Placement& placement) const {
  const std::uint32_t total_flows = placement[from].size() * placement[to].size();
  const auto count = static_cast<std::uint32_t>(routes.size());
  std::vector<std::uint32_t> flows(count);
  // Only one of these loops runs, since round robin has no `choices`. Under round robin, the first
  // routes take the remainder. Otherwise each choice stands for the flows of one GPU.
  for (std::uint32_t route = 0; assignment == Assignment::round_robin && route < count; ++route)
    flows[route] = (total_flows + count - 1 - route) / count;
  for (const std::uint8_t route : choices)
    flows[route] += total_flows / static_cast<std::uint32_t>(choices.size());
  return flows;
}

Cluster::Cluster(Hardware hardware, const Policy& policy)
    : hardware_(std::move(hardware)),
      policy_(policy),
      wiring_(hardware_),
      is_allocated_(hardware_.gpus()),
      busy_counts_(hardware_.supernodes()),
      free_(hardware_.supernodes()),
      circuit_numbers_(wiring_.port(hardware_.supernodes(), 0)),
      route_counts_(circuit_numbers_.size()),
      loads_(circuit_numbers_.size()) {
  replace_hardware(hardware_);
}

void Cluster::replace_hardware(Hardware hardware) {
  hardware_ = std::move(hardware);
  for (Supernode supernode = 0; supernode < free_.size(); ++supernode)
    free_[supernode] = static_cast<std::uint32_t>(free_gpus(supernode).size());
}

std::vector<Gpu> Cluster::free_gpus(Supernode supernode) const {
  std::vector<Gpu> gpus;
  for (Gpu gpu = supernode * hardware_.supernode_gpus();
       gpu < (supernode + 1) * hardware_.supernode_gpus(); ++gpu) {
    if (is_allocated_[gpu] == 0 && hardware_.works(gpu)) gpus.push_back(gpu);
  }
  return gpus;
}

std::uint32_t Cluster::free() const { return std::reduce(free_.begin(), free_.end()); }

std::vector<Supernode> Cluster::emptiest_first() const {
  std::vector<Supernode> order(free_.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](Supernode supernode) { return free_[supernode] == 0; });
  std::ranges::stable_sort(order, std::greater(), [&](Supernode each) { return free_[each]; });
  return order;
}

double Cluster::load_on(Supernode supernode, Ocs ocs) const {
  return static_cast<double>(loads_[wiring_.port(supernode, ocs)]) / load_unit;
}

template <typename Visit>
void Cluster::for_each_hop(const Job& job, Visit visit) const {
  for (const RouteGroup& group : job.route_groups) {
    const std::vector<std::uint32_t> flows = group.flows_by_route(job.placement);
    for (std::size_t route = 0; route < flows.size(); ++route) {
      Supernode at = job.placement[group.from].supernode;
      for (const Ocs ocs : group.routes[route]) {
        visit(at, ocs, flows[route]);
        at = wiring_.peer(at, ocs);
      }
    }
  }
}

Circuit Cluster::circuit_at(Supernode supernode, Ocs ocs) const {
  const Supernode peer = wiring_.peer(supernode, ocs);
  return {circuit_numbers_[wiring_.port(supernode, ocs)], ocs, std::min(supernode, peer),
          std::max(supernode, peer)};
}

std::vector<Circuit> Cluster::circuits() const {
  std::vector<Circuit> all;
  for (const auto& [supernode, ocs] : hardware_.all_ports()) {
    const Supernode peer = wiring_.peer(supernode, ocs);
    if (peer != Wiring::no_peer && supernode < peer) all.push_back(circuit_at(supernode, ocs));
  }
  return all;
}

std::vector<Circuit> Cluster::circuits_of(const Job& job) const {
  std::vector<Circuit> used;
  std::vector<bool> seen(job.route_groups.empty() ? 0 : circuit_numbers_.size());
  for_each_hop(job, [&](Supernode at, Ocs ocs, std::uint32_t /*flows*/) {
    const Circuit circuit = circuit_at(at, ocs);
    if (!seen[wiring_.port(circuit.a, ocs)]) used.push_back(circuit);
    seen[wiring_.port(circuit.a, ocs)] = true;
  });
  std::ranges::sort(used, {}, &Circuit::number);
  return used;
}

Cluster::Rewiring Cluster::rewire(const Wiring& wiring) {
  Rewiring changes;
  for (const Circuit& circuit : circuits()) {
    if (wiring.peer(circuit.a, circuit.ocs) == circuit.b) continue;
    if (is_used(circuit.a, circuit.ocs)) throw std::logic_error("tried to cut a circuit in use");
    changes.broken.push_back(circuit);
  }
  for (const Circuit& circuit : changes.broken) wiring_.cut(circuit.a, circuit.ocs);
  for (const auto& [supernode, ocs] : hardware_.all_ports()) {
    if (const Supernode peer = wiring.peer(supernode, ocs); peer != wiring_.peer(supernode, ocs))
      restore(changes.made.emplace_back(Circuit{next_circuit++, ocs, supernode, peer}));
  }
  return changes;
}

void Cluster::restore(const Circuit& circuit) {
  wiring_.join(circuit.a, circuit.b, circuit.ocs);
  circuit_numbers_[wiring_.port(circuit.a, circuit.ocs)] =
      circuit_numbers_[wiring_.port(circuit.b, circuit.ocs)] = circuit.number;
}

void Cluster::update_usage(const Job& job, int sign) {
  for (const auto& [supernode, gpus] : job.placement) {
    for (const Gpu gpu : gpus) is_allocated_[gpu] = sign > 0 ? 1 : 0;
    busy_counts_[supernode] += sign * static_cast<int>(gpus.size());
    free_[supernode] = static_cast<std::uint32_t>(free_gpus(supernode).size());
  }
  const std::int64_t load_per_flow = load_unit / size_of(job.placement);
  for_each_hop(job, [&](Supernode at, Ocs ocs, std::uint32_t flows) {
    route_counts_[wiring_.port(at, ocs)] += sign;
    route_counts_[wiring_.port(wiring_.peer(at, ocs), ocs)] += sign;
    loads_[wiring_.port(at, ocs)] += sign * load_per_flow * flows;
  });
}

void Cluster::add(const std::string& id, Job job) { update_usage(jobs_[id] = std::move(job), 1); }

Job Cluster::remove(const std::string& id) {
  Job job = std::move(jobs_.extract(id).mapped());
  update_usage(job, -1);
  return job;
}

}  // namespace rocelab::fabric
