#include "analysis/analysis.hpp"

#include <algorithm>

namespace rocelab::analysis {

std::span<const CountField> count_fields() {
  static constexpr auto fields = std::to_array<CountField>({
      {"retransmitted", &Counts::retransmitted},
      {"sequence_naks", &Counts::sequence_naks},
      {"rnr_naks", &Counts::rnr_naks},
      {"fatal_naks", &Counts::fatal_naks},
      {"cnps", &Counts::cnps},
      {"ce_marked", &Counts::ce_marked},
      {"pfc_frames", &Counts::pfc_frames},
      {"missed_by_capture", &Counts::missed_by_capture},
  });
  return fields;
}

void Signals::add(const Moment& now) {
  // Longer than the 50 us that some receivers leave between CNPs.
  constexpr Duration longest_lull = 60us;
  if (count++ == 0) first = now;
  if (count <= most_times) times.push_back(now.time);
  if (spans.empty() || (now.time - last.time > longest_lull && spans.size() < most_spans))
    spans.push_back({now.time, now.time});
  spans.back().until = now.time;
  last = now;
}

bool Analysis::has(Kind kind) const {
  return std::ranges::count(findings, kind, &Finding::kind) > 0;
}

Finding Analysis::sum_of(Kind kind) const {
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
