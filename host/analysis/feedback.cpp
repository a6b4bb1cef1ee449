#include "analysis/feedback.hpp"

#include <cmath>

#include <fmt/core.h>

namespace rocelab::analysis {
namespace {

/// Ten times what NICs are known to take over a mark or a CNP, a round trip in a cluster included.
constexpr Duration patience = 50us;

}  // namespace

void Feedback::add(const Moment& now, std::size_t wire_bytes, bool marked, std::uint64_t cnps,
                   Duration resolution) {
  if (marked) marks_.add(now);
  const bool starts_over = !last_ || last_.epoch != now.epoch;
  last_ = now;
  run_bytes_ += wire_bytes;
  if (!starts_over) {
    if (++run_packets_ < 8 || now.time - run_start_ < 20 * resolution) return;
    const Rate rate = rate_of(run_bytes_, now.time - run_start_);
    if (cnps == 0 || !before_cnps_) {
      before_cnps_ = rate;
    } else {
      slowest_after_ = std::min(slowest_after_, rate);
      if (run_start_ - cnps_passed_at_ >= patience) cnps_heard_ = cnps_passed_;
    }
    if (cnps_heard_ == cnps_passed_) {
      cnps_passed_ = cnps;
      cnps_passed_at_ = now.time;
    }
  }
  run_start_ = now.time;
  run_packets_ = run_bytes_ = 0;
}

std::optional<Finding> Feedback::unanswered_marks(Time last_answer) const {
  if (marks_.count == 0 || last_answer - marks_.first.time < patience) return {};
  Finding finding{Kind::marks_without_cnps};
  finding.seen({marks_.first, marks_.last}).count = marks_.count;
  finding.text = fmt::format(
      "{} of its packets came marked, and their receiver sent no CNP in the {} from the first.",
      marks_.count, to_text(last_answer - marks_.first.time));
  return finding;
}

std::optional<Finding> Feedback::unheeded_cnps(const Signals& cnps) const {
  // Behind the queue that marks, the rate is the queue's and not the sender's.
  if (!before_cnps_ || marks_.count > 0 || ratio(slowest_after_, *before_cnps_) < 0.9) return {};
  // Cuts start from the line rate, and show only once they fall below a flow's own pace.
  const double halvings = std::log2(std::max(ratio(gbps(400), *before_cnps_), 1.0));
  if (static_cast<double>(cnps_heard_) < std::max(halvings + 0.5, 1.0)) return {};
  Finding finding{Kind::cnps_without_slowdown};
  finding.seen({cnps.first, cnps.last, last_}).count = cnps.count;
  finding.text = fmt::format("It ran at {} before {} CNPs, and never below {} after the first.",
                             to_text(*before_cnps_), cnps.count, to_text(slowest_after_));
  return finding;
}

}  // namespace rocelab::analysis
