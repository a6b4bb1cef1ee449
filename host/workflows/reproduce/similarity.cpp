#include "workflows/reproduce/similarity.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

namespace rocelab::reproduce {
namespace {

using analysis::Analysis;
using analysis::FindingKind;

double log_distance(double one, double other) { return std::abs(std::log(one / other)); }

/// The goodputs of the flows of each class, in ascending order.
std::map<FlowClass, std::vector<double>> goodputs_of(const Analysis& analysis,
                                                     const std::vector<std::size_t>& flows) {
  // Pad each duration, since the first and last round trips look different at each capture point.
  constexpr Duration duration_padding = 10us;
  std::map<FlowClass, std::vector<double>> goodputs;
  for (const std::size_t index : flows) {
    const analysis::Flow& flow = analysis.flows[index];
    if (!flow.requests_seen) continue;
    // In bytes per picosecond. The extra byte keeps the logarithm of a goodput finite.
    goodputs[FlowClass::of(flow)].push_back(
        static_cast<double>(flow.bytes.count + 1) /
        static_cast<double>((flow.span.length() + duration_padding).count()));
  }
  for (auto& [flow_class, rates] : goodputs) std::ranges::sort(rates);
  return goodputs;
}

/// Computes Similarity::rate_error: the mean error of the flows of each class, averaged over the
/// classes that both the capture and the run have.
double rate_error_of(const Analysis& capture, const FlowSelection& selection, const Analysis& run) {
  constexpr double no_match_error = 3;
  std::vector<std::size_t> all(run.flows.size());
  std::iota(all.begin(), all.end(), 0);
  const auto run_goodputs = goodputs_of(run, all);
  double sum = 0;
  double class_count = 0;
  for (const auto& [flow_class, captured] : goodputs_of(capture, selection.flows)) {
    // The run's tap sees only one receiver's cable, so a class may be absent.
    const auto run_class = run_goodputs.find(flow_class);
    if (run_class == run_goodputs.end()) continue;
    // Compare flows of the same rank by goodput, scaling the rank if the two counts differ.
    for (std::size_t index = 0; index < captured.size(); ++index) {
      sum += log_distance(captured[index],
                          run_class->second[index * run_class->second.size() / captured.size()]) /
             static_cast<double>(captured.size());
    }
    ++class_count;
  }
  return class_count > 0 ? sum / class_count : no_match_error;
}

std::uint64_t pauses_in(const Replayed& run) {
  return run.analysis.totals.pfc_frames + run.result.fabric.value_or(FabricCounts()).pauses;
}

/// How far the run's counts of retransmissions, CNPs and so on are from the capture's, as a sum of
/// absolute log ratios.
double count_error_of(const Analysis& capture, const Replayed& run) {
  const auto count_distance = [](std::uint64_t one, std::uint64_t other) {
    return log_distance(static_cast<double>(one) + 1, static_cast<double>(other) + 1);
  };
  const analysis::Counts& captured = capture.totals;
  const analysis::Counts& replayed = run.analysis.totals;
  double sum = count_distance(captured.retransmitted, replayed.retransmitted) / 2 +
               count_distance(captured.cnps, replayed.cnps) +
               count_distance(captured.rnr_naks, replayed.rnr_naks);
  for (const FindingKind kind :
       {FindingKind::nak_recovery, FindingKind::read_recovery, FindingKind::timeout_recovery})
    sum += count_distance(capture.sum_of(kind).count, run.analysis.sum_of(kind).count);
  // Compare marks and pauses only if the capture has them, since a mirror may omit both. The run's
  // tap may miss them too, so its counters are also used.
  if (captured.ce_marked > 0)
    sum += count_distance(captured.ce_marked,
                          std::max(replayed.ce_marked, run.result.totals.ce_marked));
  if (captured.pfc_frames > 0 && pauses_in(run) == 0) sum += 1;
  return sum;
}

bool is_mistimed(const Analysis& capture, const Analysis& run, FindingKind kind, bool real_hosts) {
  const std::optional<Duration> captured = capture.sum_of(kind).recovery_time();
  const std::optional<Duration> replayed = run.sum_of(kind).recovery_time();
  // Real hosts are run with a long timeout, which need not match the captured one.
  if (!captured || !replayed || is_performance(kind) ||
      (real_hosts && kind == FindingKind::timeout_recovery))
    return false;
  // The constant terms allow for scheduling on real hosts, and for cable delays in simulation.
  const auto [quicker, slower] = std::minmax(*captured, *replayed);
  return slower > (real_hosts ? 10 * quicker + 100ms : 2 * quicker + 3us);
}

}  // namespace

bool is_performance(FindingKind kind) {
  return kind == FindingKind::throughput_collapse || kind == FindingKind::unfairness ||
         kind == FindingKind::latency_inflation || kind == FindingKind::cnps_without_slowdown ||
         kind == FindingKind::pause_storm || kind == FindingKind::time_paused;
}

bool shows(const Replayed& run, FindingKind kind) {
  // Events act downstream of the tap, so their marks, bad ICRCs, reordering and lost ACKs are not
  // in the run's capture.
  const Figures& totals = run.result.totals;
  return run.analysis.has(kind) ||
         (kind == FindingKind::marks_without_cnps && totals.ce_marked > 0 && totals.cnps == 0) ||
         (kind == FindingKind::bad_icrc && run.corrupted) ||
         (kind == FindingKind::spurious_resend && run.dropped_ack &&
          run.analysis.has(FindingKind::timeout_recovery)) ||
         (kind == FindingKind::reordering && run.reordered &&
          run.analysis.totals.retransmitted > 0);
}

Similarity similarity_of(const Analysis& capture, const FlowSelection& selection,
                         const Replayed& run, bool real_hosts) {
  constexpr double max_rate_error = 0.15;
  Similarity similarity{.rate_error = rate_error_of(capture, selection, run.analysis)};
  std::set<FindingKind> kinds;
  for (const analysis::Finding& finding : capture.findings) {
    if (!finding.flow || selection.has(*finding.flow)) kinds.insert(finding.kind);
  }
  for (const FindingKind kind : kinds) {
    const bool needs_pauses = kind == FindingKind::pause_storm || kind == FindingKind::time_paused;
    const bool rates_match =
        similarity.rate_error < max_rate_error && (!needs_pauses || pauses_in(run) > 0);
    const bool is_reproduced = shows(run, kind) || (is_performance(kind) && rates_match);
    (is_reproduced ? similarity.reproduced : similarity.missing).push_back(kind);
    if (is_reproduced && is_mistimed(capture, run.analysis, kind, real_hosts))
      similarity.mistimed.push_back(kind);
  }
  similarity.distance = static_cast<double>(similarity.missing.size());
  if (!real_hosts) {
    similarity.distance += similarity.rate_error + count_error_of(capture, run) / 4 +
                           static_cast<double>(similarity.mistimed.size()) / 4;
  }
  return similarity;
}

}  // namespace rocelab::reproduce
