#include "workflows/analysis/congestion_monitor.hpp"

#include <cmath>

#include <fmt/core.h>

namespace rocelab::analysis {
namespace {

/// Ten times the time that NICs are known to need to react to a mark or a CNP, including a round
/// trip in a cluster.
constexpr Duration reaction_limit = 50us;

}  // namespace

void CongestionMonitor::add(const FrameTime& now, std::size_t wire_bytes, bool marked,
                            std::uint64_t cnps, Duration resolution) {
  if (marked) marks_.add(now);
  // An epoch ends when the capture's clock jumps, and no rate is measured across that.
  const bool starts_epoch = !last_packet_ || last_packet_.epoch != now.epoch;
  last_packet_ = now;
  run_bytes_ += wire_bytes;
  if (!starts_epoch) {
    // A run of at least 20 timestamp ticks measures the rate to within 5%.
    if (++run_packets_ < 8 || now.time - run_start_ < 20 * resolution) return;
    const Rate rate = rate_of(run_bytes_, now.time - run_start_);
    if (cnps == 0 || !rate_before_) {
      rate_before_ = rate;
    } else {
      min_rate_after_ = std::min(min_rate_after_, rate);
      if (run_start_ - in_transit_since_ >= reaction_limit) cnps_received_ = cnps_in_transit_;
    }
    if (cnps_received_ == cnps_in_transit_) {
      cnps_in_transit_ = cnps;
      in_transit_since_ = now.time;
    }
  }
  run_start_ = now.time;
  run_packets_ = run_bytes_ = 0;
}

std::optional<Finding> CongestionMonitor::unanswered_marks(Time last_answer) const {
  if (marks_.count == 0 || last_answer - marks_.first.time < reaction_limit) return {};
  Finding finding{FindingKind::marks_without_cnps};
  finding.note({marks_.first, marks_.last}).count = marks_.count;
  finding.text = fmt::format(
      "{} packets were CE-marked, but the receiver sent no CNP in the {} after the first mark.",
      marks_.count, to_text(last_answer - marks_.first.time));
  return finding;
}

std::optional<Finding> CongestionMonitor::ignored_cnps(const CongestionSignals& cnps) const {
  // If marks are visible, the capture point is behind the congested queue, and sees the queue's
  // rate rather than the sender's.
  if (!rate_before_ || marks_.count > 0 || ratio(min_rate_after_, *rate_before_) < 0.9) return {};
  // Require enough CNPs for a slowdown to show. The sender's rate limit starts at the line rate,
  // taken as 400 Gb/s, and each CNP at most halves it. The flow slows only once that limit is below
  // the rate at which it was already running.
  const double halvings = std::log2(std::max(ratio(gbps(400), *rate_before_), 1.0));
  if (static_cast<double>(cnps_received_) < std::max(halvings + 0.5, 1.0)) return {};
  Finding finding{FindingKind::cnps_without_slowdown};
  finding.note({cnps.first, cnps.last, last_packet_}).count = cnps.count;
  finding.text = fmt::format("The flow ran at {} before {} CNPs, and never below {} after.",
                             to_text(*rate_before_), cnps.count, to_text(min_rate_after_));
  return finding;
}

}  // namespace rocelab::analysis
