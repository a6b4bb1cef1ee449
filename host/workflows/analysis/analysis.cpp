#include "workflows/analysis/analysis.hpp"

#include <algorithm>

#include "wire/names.hpp"

namespace rocelab::analysis {

std::span<const CountField> count_fields() {
  static constexpr auto fields =
      std::to_array<CountField>({{"retransmitted", &Counts::retransmitted},
                                 {"sequence_naks", &Counts::sequence_naks},
                                 {"rnr_naks", &Counts::rnr_naks},
                                 {"fatal_naks", &Counts::fatal_naks},
                                 {"cnps", &Counts::cnps},
                                 {"ce_marked", &Counts::ce_marked},
                                 {"pfc_frames", &Counts::pfc_frames},
                                 {"missed_by_capture", &Counts::missed_by_capture},
                                 {"reordered", &Counts::reordered}});
  return fields;
}

void CongestionSignals::add(const FrameTime& now) {
  // A longer gap starts a new burst. This exceeds the 50 us that some receivers leave between CNPs.
  constexpr Duration max_gap = 60us;
  if (count++ == 0) first = now;
  if (count <= max_times) times.push_back(now.time);
  if (spans.empty() || (now.time - last.time > max_gap && spans.size() < max_spans))
    spans.push_back({now.time, now.time});
  spans.back().until = now.time;
  last = now;
}

void Reordering::add(const Reordering& more) {
  packets += more.packets;
  max_depth = std::max(max_depth, more.max_depth);
  max_delay = std::max(max_delay, more.max_delay);
  naks += more.naks;
}

std::string verb_name_of(const Flow& flow) {
  if (flow.placement == Dissection::Placement::none) return name_of(flow.verb);
  return flow.placement == Dissection::Placement::flush ? "flush" : "atomic-write";
}

bool Analysis::has(FindingKind kind) const {
  return std::ranges::count(findings, kind, &Finding::kind) > 0;
}

Finding Analysis::sum_of(FindingKind kind) const {
  Finding sum{kind};
  for (const Finding& finding : findings) {
    if (finding.kind != kind) continue;
    sum.count += finding.count;
    sum.nak_delay.add(finding.nak_delay);
    sum.delay.add(finding.delay);
  }
  return sum;
}

}  // namespace rocelab::analysis
