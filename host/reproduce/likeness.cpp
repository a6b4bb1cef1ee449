#include "reproduce/likeness.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

namespace rocelab::reproduce {
namespace {

using analysis::Analysis;
using analysis::Kind;

double log_apart(double one, double other) { return std::abs(std::log(one / other)); }

/// The goodputs of each sort's flows, ascending.
std::map<Sort, std::vector<double>> goodputs_of(const Analysis& analysis,
                                                const std::vector<std::size_t>& flows) {
  // A flow's first and last round trips look different from each capture point.
  constexpr Duration slack = 10us;
  std::map<Sort, std::vector<double>> goodputs;
  for (const std::size_t index : flows) {
    const analysis::Flow& flow = analysis.flows[index];
    if (!flow.requests_seen) continue;
    goodputs[Sort::of(flow)].push_back(static_cast<double>(flow.bytes.count + 1) /
                                       static_cast<double>((flow.span.length() + slack).count()));
  }
  for (auto& [sort, rates] : goodputs) std::ranges::sort(rates);
  return goodputs;
}

double pace_apart(const Analysis& capture, const Cast& cast, const Analysis& run) {
  constexpr double unlike = 3;
  std::vector<std::size_t> all(run.flows.size());
  std::iota(all.begin(), all.end(), 0);
  const auto played = goodputs_of(run, all);
  double sum = 0;
  double sorts = 0;
  for (const auto& [sort, wanted] : goodputs_of(capture, cast.flows)) {
    // The run's tap is on one receiver's cable.
    const auto found = played.find(sort);
    if (found == played.end()) continue;
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      sum += log_apart(wanted[index], found->second[index * found->second.size() / wanted.size()]) /
             static_cast<double>(wanted.size());
    }
    ++sorts;
  }
  return sorts > 0 ? sum / sorts : unlike;
}

std::uint64_t pauses_in(const Replayed& run) {
  return run.seen.totals.pfc_frames + run.result.fabric.value_or(FabricCounts()).pauses;
}

double counts_apart(const Analysis& capture, const Replayed& run) {
  const auto apart = [](std::uint64_t one, std::uint64_t other) {
    return log_apart(static_cast<double>(one) + 1, static_cast<double>(other) + 1);
  };
  const analysis::Counts& wanted = capture.totals;
  const analysis::Counts& got = run.seen.totals;
  double sum = apart(wanted.retransmitted, got.retransmitted) / 2 + apart(wanted.cnps, got.cnps) +
               apart(wanted.rnr_naks, got.rnr_naks);
  for (const Kind kind : {Kind::nak_recovery, Kind::read_recovery, Kind::timeout_recovery})
    sum += apart(capture.sum_of(kind).count, run.seen.sum_of(kind).count);
  // A mirror may omit these two, and the run's tap may lie elsewhere.
  if (wanted.ce_marked > 0)
    sum += apart(wanted.ce_marked, std::max(got.ce_marked, run.result.totals.ce_marked));
  if (wanted.pfc_frames > 0 && pauses_in(run) == 0) sum += 1;
  return sum;
}

/// From the gap to the resend, wherever between the two ends it is seen.
std::optional<Duration> recovery_time(const Analysis& analysis, Kind kind) {
  const analysis::Finding sum = analysis.sum_of(kind);
  if (sum.delay.count == 0) return {};
  return sum.delay.mean().value_or(Duration()) + sum.nak_delay.mean().value_or(Duration());
}

bool is_mistimed(const Analysis& capture, const Analysis& run, Kind kind, bool live) {
  const std::optional<Duration> wanted = recovery_time(capture, kind);
  const std::optional<Duration> got = recovery_time(run, kind);
  // A real host is given a longer timeout than the capture's may have had.
  if (!wanted || !got || is_judgement(kind) || (live && kind == Kind::timeout_recovery))
    return false;
  const auto [quicker, slower] = std::minmax(*wanted, *got);
  return slower > (live ? 10 * quicker + 100ms : 2 * quicker + 3us);
}

}  // namespace

bool is_judgement(Kind kind) {
  return kind == Kind::throughput_collapse || kind == Kind::unfairness ||
         kind == Kind::latency_inflation || kind == Kind::cnps_without_slowdown ||
         kind == Kind::pause_storm;
}

bool shows(const Replayed& run, Kind kind) {
  // Events act beyond the tap.
  const Figures& totals = run.result.totals;
  return run.seen.has(kind) ||
         (kind == Kind::marks_without_cnps && totals.ce_marked > 0 && totals.cnps == 0) ||
         (kind == Kind::bad_icrc && run.corrupted);
}

Likeness likeness_of(const Analysis& capture, const Cast& cast, const Replayed& run, bool live) {
  constexpr double like_pace = 0.15;
  Likeness likeness{.pace = pace_apart(capture, cast, run.seen)};
  std::set<Kind> kinds;
  for (const analysis::Finding& finding : capture.findings) {
    if (!finding.flow || cast.has(*finding.flow)) kinds.insert(finding.kind);
  }
  for (const Kind kind : kinds) {
    const bool alike =
        likeness.pace < like_pace && (kind != Kind::pause_storm || pauses_in(run) > 0);
    const bool back = shows(run, kind) || (is_judgement(kind) && alike);
    (back ? likeness.back : likeness.missing).push_back(kind);
    if (back && is_mistimed(capture, run.seen, kind, live)) likeness.mistimed.push_back(kind);
  }
  likeness.distance = static_cast<double>(likeness.missing.size());
  if (!live) {
    likeness.distance += likeness.pace + counts_apart(capture, run) / 4 +
                         static_cast<double>(likeness.mistimed.size()) / 4;
  }
  return likeness;
}

}  // namespace rocelab::reproduce
