#pragma once

#include "common/result/document.hpp"
#include "fabric/deploy/check.hpp"
#include "fabric/planning/migration.hpp"
#include "fabric/planning/topology_comparison.hpp"
#include "fabric/scenario_export.hpp"
#include "fabric/simulation/failure_sweep.hpp"
#include "fabric/ston/comparison.hpp"
#include "fabric/ston/planner.hpp"

namespace rocelab::fabric {

Document document_of(const Topology& topology, const Description& description);
/// With a `claim`, each topology is tested for having that multiple of a fat-tree's bisection.
Document document_of(const TopologyComparison& comparison, const ComparisonOptions& options,
                     std::optional<double> claim);
/// Reports a file that was written. `lost` lists what its format could not hold.
Document document_of_file(const std::string& path, const std::string& format, const Words& lost);

/// With `list_flows`, the JSON has the completion time of every flow.
Document document_of(const Topology& topology, SimulationResult& simulated,
                     const SimulationOptions& options, bool list_flows);
Document document_of(const Topology& topology, const RouteAudit& audit, RoutingPolicy routing);
/// Shows the links of one flow's route.
Document document_of(const Topology& topology, std::span<const LinkShare> route);
Document document_of(const Topology& topology, const FailureSweep& sweep);
/// `link` names the link whose traffic was exported, if there is one.
Document document_of(const ExportedScenario& exported, const std::string& path,
                     const std::string& link = "");

Document document_of(const Deployment& deployment, const std::string& folder);
Document document_of(const CheckReport& check);
Document document_of(const Topology& from, const Topology& to,
                     std::span<const MigrationStage> stages);

Document document_of(const Performance& outcome, const JobList& list, const Policy& policy,
                     const StonOptions& options);
Document document_of(const PolicyComparison& comparison);

/// The change that `ston plan` or `ston init` made to a cluster.
struct ClusterChange {
  /// The job that arrived, or that left.
  std::optional<std::string> arrived;
  std::optional<std::string> left;
  /// Why an arriving job could not be placed.
  std::optional<std::string> refusal;
  FailureResponse response;
  /// Where the new state was stored. Empty if it was not, as on a dry run.
  std::optional<std::string> path;
};

Document document_of(const ClusterChange& change, const Cluster& cluster);

}  // namespace rocelab::fabric
