#include "report/page/cluster_history.hpp"

#include <algorithm>

#include "fabric/ston/as_topology.hpp"
#include "report/page/drawing.hpp"
#include "report/page/fabric_pictures.hpp"

namespace rocelab {

using fabric::Cluster;
using fabric::TraceTime;

void ClusterHistory::connected(TraceTime /*now*/, const fabric::Circuit& /*circuit*/) {
  ++circuits_made_;
}

void ClusterHistory::started(TraceTime now, const fabric::Submission& /*job*/,
                             const Cluster& cluster) {
  if (!fullest_ || cluster.free() < fullest_->free()) fullest_ = cluster;
  look(now, cluster);
}

void ClusterHistory::finished(TraceTime now, const fabric::Submission& /*job*/,
                              const Cluster& cluster) {
  look(now, cluster);
}

void ClusterHistory::look(TraceTime now, const Cluster& cluster) {
  constexpr std::int64_t most_looks = 300;
  for (; now / step_ >= most_looks; step_ *= 2) {
    for (std::size_t index = 2; index < looks_.size(); index += 2)
      looks_[index / 2] = std::move(looks_[index]);
    looks_.resize((looks_.size() + 1) / 2);
  }
  while (step_ * static_cast<std::int64_t>(looks_.size()) < now) looks_.push_back(latest_);

  const fabric::Hardware& hardware = cluster.hardware();
  latest_ = {Words(hardware.supernodes()), std::vector<double>(hardware.ports()), circuits_made_};
  std::vector<std::uint32_t> largest(hardware.supernodes());
  for (const auto& [id, job] : cluster.jobs()) {
    for (const fabric::Piece& piece : job.placement) {
      if (piece.size() > largest[piece.supernode])
        std::tie(largest[piece.supernode], latest_.tenants[piece.supernode]) =
            std::pair{piece.size(), id};
    }
  }
  for (fabric::Supernode supernode = 0; supernode < hardware.supernodes(); ++supernode) {
    for (fabric::Ocs ocs = 0; ocs < hardware.ports(); ++ocs)
      latest_.ports[ocs] += cluster.is_used(supernode, ocs) ? 1.0 / hardware.supernodes() : 0;
  }
}

Pictures ClusterHistory::pictures() const {
  if (!fullest_ || looks_.empty()) return {};
  constexpr std::size_t most_rows = 160;
  const auto step = static_cast<double>(step_.count());
  const double span = step * static_cast<double>(looks_.size());
  HeatMap placement{"Placement over time",
                    "Each colour is a job: the one with the most GPUs in that supernode.",
                    looks_.size(),
                    {},
                    "time",
                    "supernode",
                    span};
  HeatMap circuits{"Circuits over time",
                   "The share of each optical switch's ports that running jobs use.",
                   looks_.size(),
                   {},
                   "time",
                   "switch",
                   span};
  Words& names = placement.names.emplace();
  std::map<std::string, double> places;
  for (std::size_t supernode = 0; supernode < latest_.tenants.size();
       supernode += latest_.tenants.size() / most_rows + 1) {
    for (const Look& one : looks_) {
      const std::string& id = one.tenants.at(supernode);
      if (places.try_emplace(id, names.size()).second) names.push_back("job " + id);
      placement.cells.push_back(id.empty() ? std::nullopt : std::optional(places[id]));
    }
  }
  for (std::size_t ocs = 0; ocs < latest_.ports.size(); ++ocs) {
    for (const Look& one : looks_) circuits.cells.emplace_back(one.ports.at(ocs));
  }
  Points made;
  for (const Look& one : looks_)
    made.push_back(
        {step * static_cast<double>(made.size()), static_cast<double>(one.circuits_made)});
  Pictures pictures;
  draw(placement, pictures);
  draw(circuits, pictures);
  draw(Plot{"Circuits made",
            "With those of the first wiring.",
            {"time", "ns"},
            {},
            {{"circuits", made, "steps"}}},
       pictures);
  std::ranges::move(pictures_of(*fullest_, "The cluster at its fullest"),
                    std::back_inserter(pictures));
  return pictures;
}

Pictures pictures_of(const Cluster& cluster, const std::string& title) {
  const fabric::Hardware& hardware = cluster.hardware();
  if (hardware.gpus() > fabric::most_gpus) return {};
  fabric::Blueprint blueprint = blueprint_of(hardware, cluster.wiring(), {});
  blueprint.name = title + "; circuits that jobs use are red";
  std::vector<double> uses;
  for (const fabric::Cable& cable : blueprint.cables) {
    bool is_used = false;
    for (fabric::Ocs ocs = 0; ocs < hardware.ports() && cable.through_ocs; ++ocs) {
      const fabric::Supernode own = hardware.supernode_of(cable.a);
      is_used = is_used || (hardware.gpu_at(own, ocs) == cable.a && cluster.is_used(own, ocs));
    }
    uses.insert(uses.end(), 2, is_used ? 1 : 0);
  }
  return pictures_of(fabric::Topology(std::move(blueprint)), uses);
}

}  // namespace rocelab
