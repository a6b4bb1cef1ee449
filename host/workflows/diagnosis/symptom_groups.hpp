#pragma once

#include "workflows/diagnosis/incident.hpp"

// The order in which localization looks for symptoms, and for the changes that remove them.
namespace rocelab {

/// Groups of metrics in which to look for symptoms, the most direct first. Waste (retransmissions,
/// drops and pauses) is judged only against stated expectations, because nearly every real device
/// differs from the reference in it.
std::vector<MetricList> metric_groups(const Incident& incident, bool with_waste);

struct ChangeList {
  std::vector<Change> changes;
  /// A symptom that breaks no assert counts only from this severity (SymptomMetric::severity_of).
  double least_severity = 0;
};

/// The lists of changes to search, the best justified first: restoring the traits that deviate,
/// then also copying traits from a peer that performs better, then also using reference values.
std::vector<ChangeList> candidate_changes(const Incident& incident);

}  // namespace rocelab
