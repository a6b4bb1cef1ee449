#include "fabric/ston/cluster.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace rocelab::fabric {
namespace {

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

std::vector<std::uint32_t> Passage::flows_by_route(const Placement& placement) const {
  const std::uint32_t all = placement[from].size() * placement[to].size();
  const auto count = static_cast<std::uint32_t>(routes.size());
  std::vector<std::uint32_t> flows(count);
  for (std::uint32_t route = 0; deal == Deal::in_turn && route < count; ++route)
    flows[route] = (all + count - 1 - route) / count;
  for (const std::uint8_t route : choices)
    flows[route] += all / static_cast<std::uint32_t>(choices.size());
  return flows;
}

Cluster::Cluster(Hardware hardware, const Policy& policy)
    : hardware_(std::move(hardware)),
      policy_(policy),
      wiring_(hardware_),
      taken_(hardware_.gpus()),
      taken_in_(hardware_.supernodes()),
      free_(hardware_.supernodes()),
      numbers_(wiring_.port(hardware_.supernodes(), 0)),
      users_(numbers_.size()),
      loads_(numbers_.size()) {
  replace_hardware(hardware_);
}

void Cluster::replace_hardware(Hardware hardware) {
  hardware_ = std::move(hardware);
  for (Supernode supernode = 0; supernode < free_.size(); ++supernode)
    free_[supernode] = static_cast<std::uint32_t>(free_gpus(supernode).size());
}

std::vector<Gpu> Cluster::free_gpus(Supernode supernode) const {
  std::vector<Gpu> gpus;
  for (Gpu gpu = supernode * hardware_.gpus_each(); gpu < (supernode + 1) * hardware_.gpus_each();
       ++gpu) {
    if (taken_[gpu] == 0 && hardware_.works(gpu)) gpus.push_back(gpu);
  }
  return gpus;
}

std::uint32_t Cluster::free() const { return std::reduce(free_.begin(), free_.end()); }

double Cluster::load_on(Supernode supernode, Ocs ocs) const {
  return static_cast<double>(loads_[wiring_.port(supernode, ocs)]) / load_unit;
}

template <typename Visit>
void Cluster::for_each_hop(const Job& job, Visit visit) const {
  for (const Passage& passage : job.passages) {
    const std::vector<std::uint32_t> flows = passage.flows_by_route(job.placement);
    for (std::size_t route = 0; route < flows.size(); ++route) {
      Supernode at = job.placement[passage.from].supernode;
      for (const Ocs ocs : passage.routes[route]) {
        visit(at, ocs, flows[route]);
        at = wiring_.peer(at, ocs);
      }
    }
  }
}

Circuit Cluster::circuit_at(Supernode supernode, Ocs ocs) const {
  const Supernode peer = wiring_.peer(supernode, ocs);
  return {numbers_[wiring_.port(supernode, ocs)], ocs, std::min(supernode, peer),
          std::max(supernode, peer)};
}

std::vector<Circuit> Cluster::circuits() const {
  std::vector<Circuit> all;
  for (Ocs ocs = 0; ocs < hardware_.ports(); ++ocs) {
    for (Supernode supernode = 0; supernode < hardware_.supernodes(); ++supernode) {
      const Supernode peer = wiring_.peer(supernode, ocs);
      if (peer != Wiring::loose && supernode < peer) all.push_back(circuit_at(supernode, ocs));
    }
  }
  return all;
}

std::vector<Circuit> Cluster::circuits_of(const Job& job) const {
  std::vector<Circuit> used;
  std::vector<bool> seen(job.passages.empty() ? 0 : numbers_.size());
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
    if (is_used(circuit.a, circuit.ocs)) throw std::logic_error("a circuit in use was to be cut");
    changes.broken.push_back(circuit);
  }
  for (const Circuit& circuit : changes.broken) wiring_.cut(circuit.a, circuit.ocs);
  for (Ocs ocs = 0; ocs < hardware_.ports(); ++ocs) {
    for (Supernode supernode = 0; supernode < hardware_.supernodes(); ++supernode) {
      if (const Supernode peer = wiring.peer(supernode, ocs); peer != wiring_.peer(supernode, ocs))
        restore(changes.made.emplace_back(Circuit{next_circuit++, ocs, supernode, peer}));
    }
  }
  return changes;
}

void Cluster::restore(const Circuit& circuit) {
  wiring_.join(circuit.a, circuit.b, circuit.ocs);
  numbers_[wiring_.port(circuit.a, circuit.ocs)] = numbers_[wiring_.port(circuit.b, circuit.ocs)] =
      circuit.number;
}

void Cluster::account(const Job& job, int sign) {
  for (const auto& [supernode, gpus] : job.placement) {
    for (const Gpu gpu : gpus) taken_[gpu] = sign > 0 ? 1 : 0;
    taken_in_[supernode] += sign * static_cast<int>(gpus.size());
    free_[supernode] = static_cast<std::uint32_t>(free_gpus(supernode).size());
  }
  const std::int64_t each = load_unit / size_of(job.placement);
  for_each_hop(job, [&](Supernode at, Ocs ocs, std::uint32_t flows) {
    users_[wiring_.port(at, ocs)] += sign;
    users_[wiring_.port(wiring_.peer(at, ocs), ocs)] += sign;
    loads_[wiring_.port(at, ocs)] += sign * each * flows;
  });
}

void Cluster::add(const std::string& id, Job job) { account(jobs_[id] = std::move(job), 1); }

Job Cluster::remove(const std::string& id) {
  Job job = std::move(jobs_.extract(id).mapped());
  account(job, -1);
  return job;
}

}  // namespace rocelab::fabric
