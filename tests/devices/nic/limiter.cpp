#include "limiter.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace independent_nic {
namespace {

/// A slow restart climbs back to the link's rate in this many equal steps.
constexpr int restart_steps = 8;

}  // namespace

Limiter::Limiter(Context& context)
    : context_(&context),
      settings_(&context.settings.limiter),
      limits_window_(context.settings.congestion.limits_window()),
      controller_(make_controller(context)),
      pacer_(settings_->pacing, settings_->burst, context.link_rate) {}

Time Limiter::ready_at() {
  catch_up();
  if (!limits_window_) return std::min(pacer_.ready_at(), next_timer());
  // A window below one packet spaces packets by more than a round trip.
  const double packets = controller_->limit();
  return packets < 1 && last_sent_at_ != never ? last_sent_at_ + scaled(last_rtt_, 1 / packets) : 0;
}

std::int64_t Limiter::window() {
  if (!limits_window_) return std::numeric_limits<std::int64_t>::max();
  catch_up();
  return std::max<std::int64_t>(1, static_cast<std::int64_t>(controller_->limit()));
}

void Limiter::on_sent(double wire_bytes, std::int64_t payload) {
  const Time now = context_->now;
  const Time idle_limit = settings_->restart_after_idle;
  if (idle_limit > 0 && now - last_sent_at_ >= idle_limit) restart_slowly();
  last_sent_at_ = now;
  pacer_.charge(now, wire_bytes, payload);
  const double before = controller_->limit();
  controller_->on_sent(now, wire_bytes);
  if (controller_->limit() != before) apply(now);
}

void Limiter::on_cnp() {
  catch_up();
  controller_->on_cnp(context_->now);
  apply(context_->now);
}

void Limiter::on_round_trip(Time rtt) {
  catch_up();
  last_rtt_ = rtt;
  controller_->on_round_trip(rtt);
  apply(context_->now);
}

void Limiter::on_loss() {
  catch_up();
  controller_->on_nak();
  if (!settings_->restart_on_loss) return;
  restart_slowly();
  pacer_.forgive_debt();
}

void Limiter::catch_up() {
  for (Time due = next_timer(); due <= context_->now; due = next_timer()) {
    if (due != restart_step_at_)
      controller_->run_timer();
    else if (--restart_steps_left_ > 0)
      restart_step_at_ += settings_->restart_time / restart_steps;
    else
      restart_step_at_ = never;
    apply(due);
  }
}

void Limiter::apply(Time time) {
  if (limits_window_) return;
  const double link_rate = context_->link_rate;
  const double withheld = (1 - settings_->restart_share) * restart_steps_left_ / restart_steps;
  double rate = std::min(controller_->limit(), link_rate * (1 - withheld));
  const double quantum = settings_->rate_quantum;
  if (quantum > 0 && rate < link_rate) rate = std::max(1.0, std::floor(rate / quantum)) * quantum;
  pacer_.set_rate(time, rate);
}

void Limiter::restart_slowly() {
  const Time now = context_->now;
  if (limits_window_) {
    controller_->shrink(now, settings_->restart_share);
    return;
  }
  restart_steps_left_ = restart_steps;
  restart_step_at_ = now + settings_->restart_time / restart_steps;
  apply(now);
}

}  // namespace independent_nic
