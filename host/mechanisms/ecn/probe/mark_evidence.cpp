#include "mechanisms/ecn/probe/mark_evidence.hpp"

namespace rocelab {

void MarkEvidence::consider(double depth, const SwitchTrial& trial, std::size_t frame) {
  const bool marked = trial.frames[frame].marked;
  auto& kept = marked ? shallowest_marked_ : deepest_unmarked_;
  if (!kept || (marked ? depth < kept->first : depth > kept->first))
    kept = {depth, trial.evidence(frame)};
}

std::vector<Evidence> MarkEvidence::evidence() const {
  std::vector<Evidence> both;
  for (const auto& kept : {shallowest_marked_, deepest_unmarked_}) {
    if (!kept) continue;
    both.push_back(kept->second);
    both.back().packet +=
        " at a depth of " + to_text(Bytes{static_cast<std::uint64_t>(kept->first)});
  }
  return both;
}

}  // namespace rocelab
