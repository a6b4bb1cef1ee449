#include "fabric/results/cluster_history.hpp"

#include "fabric/results/topology_charts.hpp"
#include "fabric/ston/as_topology.hpp"

namespace rocelab::fabric {

void ClusterHistory::connected(TraceTime /*now*/, const Circuit& /*circuit*/) { ++circuits_made_; }

void ClusterHistory::started(TraceTime now, const Submission& /*job*/, const Cluster& cluster) {
  if (!fullest_ || cluster.free() < fullest_->free()) fullest_ = cluster;
  sample(now, cluster);
}

void ClusterHistory::finished(TraceTime now, const Submission& /*job*/, const Cluster& cluster) {
  sample(now, cluster);
}

void ClusterHistory::sample(TraceTime now, const Cluster& cluster) {
  constexpr std::int64_t max_samples = 300;
  // Whenever the samples would become too many, every second one is dropped and the step doubles.
  for (; now / step_ >= max_samples; step_ *= 2) {
    for (std::size_t index = 2; index < samples_.size(); index += 2)
      samples_[index / 2] = std::move(samples_[index]);
    samples_.resize((samples_.size() + 1) / 2);
  }
  // The previous state held until now, so it fills every sample time since the last event.
  while (step_ * static_cast<std::int64_t>(samples_.size()) < now) samples_.push_back(latest_);

  const Hardware& hardware = cluster.hardware();
  latest_ = {Words(hardware.supernodes()), std::vector<double>(hardware.ports()), circuits_made_};
  std::vector<std::uint32_t> largest_piece(hardware.supernodes());
  for (const auto& [id, job] : cluster.jobs()) {
    for (const Piece& piece : job.placement) {
      if (piece.size() > largest_piece[piece.supernode])
        std::tie(largest_piece[piece.supernode], latest_.main_jobs[piece.supernode]) =
            std::pair{piece.size(), id};
    }
  }
  for (Supernode supernode = 0; supernode < hardware.supernodes(); ++supernode) {
    for (Ocs ocs = 0; ocs < hardware.ports(); ++ocs)
      latest_.ports[ocs] += cluster.is_used(supernode, ocs) ? 1.0 / hardware.supernodes() : 0;
  }
}

void ClusterHistory::draw(Charts& charts) const {
  if (!fullest_ || samples_.empty()) return;
  constexpr std::size_t max_rows = 160;
  const auto step = static_cast<double>(step_.count());
  const double span = step * static_cast<double>(samples_.size());
  HeatMap placement{.columns = samples_.size(), .x_label = "time", .span_ns = span};
  HeatMap circuits = placement;
  placement.title = "Placement over time";
  placement.caption = "Each colour is a job: the one with the most GPUs in that supernode.";
  placement.y_label = "supernode";
  circuits.title = "Circuits over time";
  circuits.caption = "The share of each optical switch's ports that running jobs use.";
  circuits.y_label = "switch";
  Words& names = placement.names.emplace();
  std::map<std::string, double> name_indices;
  for (std::size_t supernode = 0; supernode < latest_.main_jobs.size();
       supernode += latest_.main_jobs.size() / max_rows + 1) {
    for (const Sample& past : samples_) {
      const std::string& id = past.main_jobs.at(supernode);
      if (name_indices.try_emplace(id, names.size()).second) names.push_back("job " + id);
      placement.cells.push_back(id.empty() ? std::nullopt : std::optional(name_indices[id]));
    }
  }
  for (std::size_t ocs = 0; ocs < latest_.ports.size(); ++ocs) {
    for (const Sample& past : samples_) circuits.cells.emplace_back(past.ports.at(ocs));
  }
  Points made;
  for (const Sample& past : samples_)
    made.push_back(
        {step * static_cast<double>(made.size()), static_cast<double>(past.circuits_made)});
  const Plot total{"Circuits made",
                   "This includes the initial wiring.",
                   {"time", "ns"},
                   {},
                   {{"circuits", made, "steps"}}};
  charts.insert(charts.end(), {placement, circuits, total});
  add_cluster_chart(charts, *fullest_, "The cluster at its fullest");
}

void add_cluster_chart(Charts& charts, const Cluster& cluster, const std::string& title) {
  const Hardware& hardware = cluster.hardware();
  if (hardware.gpus() > max_gpus) return;
  Blueprint blueprint = blueprint_of(hardware, cluster.wiring(), {});
  blueprint.name = title + "; circuits that jobs use are red";
  std::vector<double> utilization;
  for (const Cable& cable : blueprint.cables) {
    bool is_used = false;
    for (Ocs ocs = 0; ocs < hardware.ports() && cable.through_ocs; ++ocs) {
      const Supernode start = hardware.supernode_of(cable.a);
      is_used = is_used || (hardware.gpu_at(start, ocs) == cable.a && cluster.is_used(start, ocs));
    }
    // One value for each direction of the cable.
    utilization.insert(utilization.end(), 2, is_used ? 1 : 0);
  }
  charts.emplace_back(topology_chart(Topology(std::move(blueprint)), utilization));
}

}  // namespace rocelab::fabric
