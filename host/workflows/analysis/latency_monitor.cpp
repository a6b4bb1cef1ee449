#include "workflows/analysis/latency_monitor.hpp"

#include <utility>

#include <fmt/core.h>

namespace rocelab::analysis {

void LatencyMonitor::add(const FrameTime& request, const FrameTime& answer) {
  constexpr unsigned block_size = 8;
  const std::optional<Duration> latency = answer.since(request);
  if (!latency) return;
  current_block_ = {current_block_.count + 1, std::min(current_block_.min_latency, *latency),
                    std::max(current_block_.max_latency, *latency), request, answer};
  if (current_block_.count < block_size) return;
  const Block block = std::exchange(current_block_, {});
  if (best_block_ && block.min_latency > 5 * best_block_->max_latency &&
      block.min_latency > best_block_->max_latency + 20us) {
    inflated_samples_ += block_size;
    if (!worst_ || block.min_latency > worst_->first.min_latency) worst_ = {block, *best_block_};
  }
  if (!best_block_ || block.max_latency < best_block_->max_latency) best_block_ = block;
}

std::optional<Finding> LatencyMonitor::finding() const {
  if (!worst_) return {};
  const auto& [slow, fast] = *worst_;
  Finding finding{FindingKind::latency_inflation};
  finding.note({fast.request, fast.answer, slow.request, slow.answer}).count = inflated_samples_;
  finding.delay.add(slow.min_latency);
  finding.text =
      fmt::format("The round trip from the capture point rose from at most {} to {} or more.",
                  to_text(fast.max_latency), to_text(slow.min_latency));
  return finding;
}

}  // namespace rocelab::analysis
