#pragma once

#include "workflows/reproduce/flow_selection.hpp"
#include "workflows/reproduce/replay.hpp"

namespace rocelab::reproduce {

/// How closely a run resembles the capture that it should reproduce.
struct Similarity {
  /// The kinds of finding in the selected flows, split by whether the run shows them too.
  std::vector<analysis::FindingKind> reproduced;
  std::vector<analysis::FindingKind> missing;
  /// The reproduced kinds whose delays are far from those in the capture.
  std::vector<analysis::FindingKind> mistimed;
  /// The mean absolute log ratio between the goodputs of corresponding flows.
  double rate_error = 0;
  /// Zero if the run matches the capture in every metric. It is used only to rank runs.
  double distance = 0;
};

/// With `real_hosts`, timing varies too much, so the distance counts only the missing findings.
Similarity similarity_of(const analysis::Analysis& capture, const FlowSelection& selection,
                         const Replayed& run, bool real_hosts);

/// Whether the run's findings or counters show this kind.
bool shows(const Replayed& run, analysis::FindingKind kind);
/// Whether a kind depends on thresholds of rate or latency. The same behaviour may not trigger such
/// a finding at another capture point.
bool is_performance(analysis::FindingKind kind);

}  // namespace rocelab::reproduce
