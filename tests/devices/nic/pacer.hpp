#pragma once

#include <algorithm>
#include <cstdint>

#include "clock.hpp"
#include "settings.hpp"

namespace independent_nic {

/// Spaces frames at a wire rate. Credit accrues at that rate, each frame is paid for as it starts,
/// and the next frame (or burst) waits until the debt is gone. A new rate therefore also stretches
/// or shortens the gap that is under way.
class Pacer {
 public:
  Pacer() = default;
  Pacer(Pacing pacing, std::int64_t burst, double link_rate)
      : pacing_(pacing), burst_(burst), link_rate_(link_rate), rate_(link_rate) {}

  void set_rate(Time now, double rate) {
    accrue(now);
    rate_ = rate;
  }
  void forgive_debt() { credit_ = std::max(credit_, 0.0); }

  Time ready_at() const {
    if (rate_ >= link_rate_ || burst_left_ > 0 || credit_ >= 0) return 0;
    return accrued_at_ + transfer_time(-credit_, rate_);
  }

  void charge(Time now, double wire_bytes, std::int64_t payload) {
    accrue(now);
    if (burst_left_ <= 0) {
      // A frame that had to wait for the wire keeps the credit that it gained, but a QP that was
      // idle or not limited starts afresh.
      if (rate_ >= link_rate_ || credit_ >= most_credit()) credit_ = depth();
      if (pacing_ == Pacing::bursts) burst_left_ = burst_;
    }
    if (burst_left_ > 0) burst_left_ -= std::max<std::int64_t>(payload, 64);
    credit_ -= wire_bytes;
    last_frame_ = wire_bytes;
  }

 private:
  double depth() const { return pacing_ == Pacing::token_bucket ? static_cast<double>(burst_) : 0; }
  /// The bucket, and what accrues while one frame of another QP holds the wire.
  double most_credit() const {
    return depth() + std::max(last_frame_, 1106.0) * rate_ / link_rate_;
  }

  void accrue(Time now) {
    if (now <= accrued_at_) return;
    const double gained = static_cast<double>(now - accrued_at_) * rate_ / picobits_per_byte;
    credit_ = std::min(credit_ + gained, most_credit());
    accrued_at_ = now;
  }

  Pacing pacing_ = Pacing::even;
  std::int64_t burst_ = 0;
  double link_rate_ = 1;
  double rate_ = 1;
  double credit_ = 0;
  double last_frame_ = 0;
  Time accrued_at_ = 0;
  std::int64_t burst_left_ = 0;
};

}  // namespace independent_nic
