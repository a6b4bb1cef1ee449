#include "roles/dcqcn.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rocelab {
namespace {

double real(Rate rate) { return static_cast<double>(rate.bits_per_second); }
Rate whole(double rate) { return {static_cast<std::uint64_t>(std::llround(rate))}; }

}  // namespace

Dcqcn::Dcqcn(const Personality& personality, Rate line_rate)
    : paper_(personality.tuning.algorithm == Algorithm::dcqcn_paper),
      tuning_(personality.tuning.dcqcn),
      cut_period_(personality.at<Duration>(Trait::sender_cut_period)),
      increase_period_(personality.at<Duration>(Trait::sender_increase_period)),
      cut_depth_(
          tuning_.cut_depth.value_or(1 - personality.at<Share>(Trait::sender_first_cut).value)),
      additive_step_(real(personality.at<Rate>(Trait::sender_additive_step))),
      line_(real(line_rate)),
      floor_(std::min(line_, real(personality.at<Rate>(Trait::sender_min_rate)))),
      current_(line_),
      target_(line_),
      alpha_(tuning_.initial_alpha) {}

Rate Dcqcn::rate() const { return whole(current_); }
Rate Dcqcn::target() const { return whole(target_); }

void Dcqcn::on_answer(Time time, const Packet& /*answer*/) {
  if (alpha_moved_) {
    move_alpha(time);
    cnp_since_alpha_moved_ = !paper_;
  } else {
    alpha_moved_ = time;
    if (const std::optional<Rate> rate = tuning_.rate_on_first_cnp)
      current_ = target_ = std::clamp(real(*rate), floor_, line_);
  }
  if (last_cut_ && time < *last_cut_ + cut_period_) {
    next_cut_ = *last_cut_ + cut_period_;
  } else {
    cut(time);
  }
}

void Dcqcn::on_sent(Time /*time*/, const Packet& /*packet*/, Bytes wire_bytes) {
  if (!tuning_.increase_bytes || !counts_sent()) return;
  counted_.count += wire_bytes.count;
  if (counted_ < *tuning_.increase_bytes) return;
  counted_ = {};
  ++byte_steps_;
  increase();
}

void Dcqcn::advance(Time time) {
  while (next_change() <= time) {
    if (next_cut_ <= next_increase_) {
      cut(next_cut_);
    } else {
      move_alpha(next_increase_);
      next_increase_ += increase_period_;
      ++timer_steps_;
      increase();
    }
  }
}

void Dcqcn::move_alpha(Time time) {
  const std::int64_t periods = (time - alpha_moved_.value_or(time)) / tuning_.alpha_period;
  if (periods == 0 || !alpha_moved_) return;
  *alpha_moved_ += periods * tuning_.alpha_period;
  const double kept = 1 - tuning_.gain;
  alpha_ = kept * alpha_ + (std::exchange(cnp_since_alpha_moved_, false) ? tuning_.gain : 0);
  alpha_ *= std::pow(kept, static_cast<double>(periods - 1));
}

void Dcqcn::cut(Time time) {
  move_alpha(time);
  if (tuning_.clamp_target || timer_steps_ + byte_steps_ > 0) target_ = current_;
  const double left = std::max(1 - alpha_ * cut_depth_, tuning_.least_share_left);
  current_ = std::max(current_ * left, floor_);
  if (paper_) {
    alpha_ += tuning_.gain * (1 - alpha_);
    alpha_moved_ = time;
  }
  last_cut_ = time;
  next_cut_ = end_of_time;
  next_increase_ = time + increase_period_;
  timer_steps_ = byte_steps_ = hyper_steps_ = 0;
  counted_ = {};
}

double Dcqcn::target_step() {
  const std::uint64_t fast = tuning_.fast_steps;
  const double hyper = real(tuning_.hyper_step);
  if (!paper_) {
    const std::uint64_t steps = timer_steps_ + byte_steps_;
    return steps <= fast ? 0 : steps == fast + 1 ? additive_step_ : hyper;
  }
  if (std::max(timer_steps_, byte_steps_) <= fast) return 0;
  if (std::min(timer_steps_, byte_steps_) <= fast) return additive_step_;
  return static_cast<double>(++hyper_steps_) * hyper;
}

void Dcqcn::increase() {
  target_ = std::min(target_ + target_step(), line_);
  current_ = (current_ + target_) / 2;
  // Halving would never quite get there.
  constexpr double as_good_as_all = 1 - 1e-6;
  if (current_ < as_good_as_all * line_) return;
  current_ = line_;
  next_increase_ = end_of_time;
}

}  // namespace rocelab
