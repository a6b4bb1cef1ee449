#include "retry_policy.hpp"

#include <algorithm>

namespace independent_nic {
namespace {

/// A backoff stops here, so that an endless one cannot overflow.
constexpr Time longest_backoff = 1'000'000 * millisecond;

Time coded_timeout(const TimeoutSettings& settings, std::uint32_t code) {
  if (code == 0) return never;
  const Time asked = 4096 * nanosecond << std::min(code, 31U);
  return std::max(scaled(asked, settings.timeout_scale), settings.timeout_floor);
}

}  // namespace

RetryPolicy::RetryPolicy(Context& context, std::uint32_t timeout_code, std::uint32_t retry_count)
    : context_(&context),
      settings_(&context.settings.timeout),
      coded_(coded_timeout(*settings_, timeout_code)),
      retry_limit_(settings_->retry_limit >= 0 ? settings_->retry_limit : retry_count),
      first_(settings_->timeout_rule == TimeoutRule::fixed ? coded_ : settings_->timeout_base) {
  if (settings_->timeout_rule == TimeoutRule::adaptive)
    first_ <<= context.random.below(settings_->timeout_spread + 1);
  current_ = first_;
}

Time RetryPolicy::duration(std::int64_t packets_in_flight) const {
  switch (settings_->timeout_rule) {
    case TimeoutRule::adaptive: return coded_ == never ? never : std::min(current_, coded_);
    case TimeoutRule::table:
      return timeouts_ < settings_->timeout_repeats ? first_ : settings_->timeout_late;
    case TimeoutRule::irn: return packets_in_flight <= 3 ? first_ : settings_->timeout_late;
    case TimeoutRule::fixed:
    case TimeoutRule::constant: break;
  }
  return current_;
}

Time RetryPolicy::deadline(std::int64_t packets_in_flight) const {
  const Time wanted = duration(packets_in_flight);
  if (wanted == never) return never;
  const Time tick = settings_->timeout_tick;
  const Time rounded = whole_ticks(wanted, tick);
  if (!settings_->timeout_runs_free) return context_->now + rounded;
  // The first tick may come at once, so one more is counted, and the timer is never early.
  return context_->timeout_ticks.expiry(context_->now, rounded + tick);
}

void RetryPolicy::on_progress() {
  retries_ = timeouts_ = waited_ = 0;
  const bool falls_in_steps =
      settings_->timeout_rule == TimeoutRule::adaptive && settings_->timeout_fall > 0;
  current_ = falls_in_steps ? std::max(first_, current_ / settings_->timeout_fall) : first_;
}

bool RetryPolicy::retry_after_timeout() {
  ++timeouts_;
  if (settings_->timeout_rule != TimeoutRule::adaptive) {
    if (current_ < longest_backoff) current_ = scaled(current_, settings_->timeout_backoff);
    return retry_after_nak();
  }
  // An adaptive timer gives up after a total time, however many retransmissions fit in it.
  waited_ += std::min(current_, coded_);
  if (timeouts_ % settings_->timeout_repeats == 0 && current_ < coded_) current_ *= 2;
  if (settings_->timeout_total > 0) return waited_ < settings_->timeout_total;
  return waited_ / coded_ < retry_limit_;
}

bool RetryPolicy::retry_after_nak() {
  return ++retries_ <= retry_limit_ || (settings_->retries_for_ever && retry_limit_ == 7);
}

}  // namespace independent_nic
