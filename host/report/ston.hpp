#pragma once

#include "fabric/ston/comparison.hpp"
#include "fabric/ston/planner.hpp"
#include "report/document.hpp"

namespace rocelab {

Document document_of(const fabric::Performance& outcome, const fabric::JobList& list,
                     const fabric::Policy& policy, const fabric::Terms& terms);
Document document_of(const fabric::PolicyComparison& comparison);

/// What `ston plan` or `ston init` did to a cluster.
struct ClusterChange {
  /// The job that arrived, or that left.
  std::optional<std::string> arrived;
  std::optional<std::string> left;
  /// Why the job that was to arrive could not.
  std::optional<std::string> refusal;
  fabric::Mending mending;
  /// Empty on a dry run.
  std::optional<std::string> path;
};

Document document_of(const ClusterChange& change, const fabric::Cluster& cluster);

}  // namespace rocelab
