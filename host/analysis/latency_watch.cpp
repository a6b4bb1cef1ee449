#include "analysis/latency_watch.hpp"

#include <utility>

#include <fmt/core.h>

namespace rocelab::analysis {

void LatencyWatch::add(const Moment& request, const Moment& answer) {
  constexpr unsigned block_size = 8;
  const std::optional<Duration> wait = answer.since(request);
  if (!wait) return;
  block_ = {block_.count + 1, std::min(block_.least, *wait), std::max(block_.most, *wait), request,
            answer};
  if (block_.count < block_size) return;
  const Block block = std::exchange(block_, {});
  if (quickest_ && block.least > 5 * quickest_->most && block.least > quickest_->most + 20us) {
    inflated_ += block_size;
    if (!worst_ || block.least > worst_->first.least) worst_ = {block, *quickest_};
  }
  if (!quickest_ || block.most < quickest_->most) quickest_ = block;
}

std::optional<Finding> LatencyWatch::finding() const {
  if (!worst_) return {};
  const auto& [slow, quick] = *worst_;
  Finding finding{Kind::latency_inflation};
  finding.seen({quick.request, quick.answer, slow.request, slow.answer}).count = inflated_;
  finding.delay.add(slow.least);
  finding.text = fmt::format(
      "Answers came within {} at first, and later took {} or more, beyond the capture point.",
      to_text(quick.most), to_text(slow.least));
  return finding;
}

}  // namespace rocelab::analysis
