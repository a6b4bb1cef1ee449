#include "mechanisms/congestion_control/model/dcqcn.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab {
namespace {

double to_bps(Rate rate) { return static_cast<double>(rate.bits_per_second); }
Rate to_rate(double rate) { return {static_cast<std::uint64_t>(std::llround(rate))}; }

}  // namespace

Dcqcn::Dcqcn(const Personality& personality, Rate line_rate)
    : parameters_(personality.parameters<RateControlParameters>()),
      is_paper_variant_(parameters_.algorithm == RateControlParameters::Algorithm::dcqcn_paper),
      cut_period_(personality.at<Duration>(trait::sender_cut_period)),
      increase_period_(personality.at<Duration>(trait::sender_increase_period)),
      cut_depth_(
          parameters_.cut_depth.value_or(1 - personality.at<Share>(trait::sender_first_cut).value)),
      additive_step_(to_bps(personality.at<Rate>(trait::sender_additive_step))),
      line_rate_(to_bps(line_rate)),
      min_rate_(std::min(line_rate_, to_bps(personality.at<Rate>(trait::sender_min_rate)))),
      current_rate_(line_rate_),
      target_rate_(line_rate_),
      alpha_(parameters_.initial_alpha) {}

Rate Dcqcn::rate() const { return to_rate(current_rate_); }
Rate Dcqcn::target() const { return to_rate(target_rate_); }

void Dcqcn::on_answer(Time time, const Packet& /*answer*/) {
  if (alpha_time_) {
    update_alpha(time);
    cnp_seen_ = !is_paper_variant_;
  } else {
    alpha_time_ = time;
    if (const std::optional<Rate> rate = parameters_.rate_on_first_cnp)
      current_rate_ = target_rate_ = std::clamp(to_bps(*rate), min_rate_, line_rate_);
  }
  if (last_cut_ && time < *last_cut_ + cut_period_) {
    next_cut_ = *last_cut_ + cut_period_;
  } else {
    cut(time);
  }
}

void Dcqcn::on_sent(Time /*time*/, const Packet& /*packet*/, Bytes wire_bytes) {
  if (!parameters_.increase_bytes || !needs_sent_packets()) return;
  byte_counter_.count += wire_bytes.count;
  if (byte_counter_ < *parameters_.increase_bytes) return;
  byte_counter_ = {};
  ++byte_steps_;
  increase();
}

void Dcqcn::advance(Time time) {
  while (next_change() <= time) {
    if (next_cut_ <= next_increase_) {
      cut(next_cut_);
    } else {
      update_alpha(next_increase_);
      next_increase_ += increase_period_;
      ++timer_steps_;
      increase();
    }
  }
}

/// Applies all the alpha periods that have ended by `time`. Alpha decays in each period, and also
/// rises in the first of them if a CNP arrived during it.
void Dcqcn::update_alpha(Time time) {
  const std::int64_t periods = (time - alpha_time_.value_or(time)) / parameters_.alpha_period;
  if (periods == 0 || !alpha_time_) return;
  *alpha_time_ += periods * parameters_.alpha_period;
  const double decay = 1 - parameters_.gain;
  alpha_ = decay * alpha_ + (std::exchange(cnp_seen_, false) ? parameters_.gain : 0);
  alpha_ *= std::pow(decay, static_cast<double>(periods - 1));
}

void Dcqcn::cut(Time time) {
  update_alpha(time);
  // Unless it is clamped, the target stays put through cuts that have no increase between them.
  if (parameters_.clamp_target || timer_steps_ + byte_steps_ > 0) target_rate_ = current_rate_;
  const double factor = std::max(1 - alpha_ * cut_depth_, parameters_.min_decrease_factor);
  current_rate_ = std::max(current_rate_ * factor, min_rate_);
  if (is_paper_variant_) {
    alpha_ += parameters_.gain * (1 - alpha_);
    alpha_time_ = time;
  }
  last_cut_ = time;
  next_cut_ = end_of_time;
  next_increase_ = time + increase_period_;
  timer_steps_ = byte_steps_ = hyper_steps_ = 0;
  byte_counter_ = {};
}

/// Returns how much the target rate rises at this increase: nothing in fast recovery, then the
/// additive step, and then the hyper step.
double Dcqcn::target_step() {
  const std::uint64_t fast_steps = parameters_.fast_recovery_steps;
  const double hyper_bps = to_bps(parameters_.hyper_step);
  if (!is_paper_variant_) {
    const std::uint64_t steps = timer_steps_ + byte_steps_;
    return steps <= fast_steps ? 0 : steps == fast_steps + 1 ? additive_step_ : hyper_bps;
  }
  if (std::max(timer_steps_, byte_steps_) <= fast_steps) return 0;
  if (std::min(timer_steps_, byte_steps_) <= fast_steps) return additive_step_;
  return static_cast<double>(++hyper_steps_) * hyper_bps;
}

void Dcqcn::increase() {
  target_rate_ = std::min(target_rate_ + target_step(), line_rate_);
  current_rate_ = (current_rate_ + target_rate_) / 2;
  // Halving the distance never reaches the line rate, so round up when it is close.
  constexpr double nearly_one = 1 - 1e-6;
  if (current_rate_ < nearly_one * line_rate_) return;
  current_rate_ = line_rate_;
  next_increase_ = end_of_time;
}

}  // namespace rocelab
