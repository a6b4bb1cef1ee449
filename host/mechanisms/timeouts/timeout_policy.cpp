#include "mechanisms/timeouts/timeout_policy.hpp"

#include <algorithm>
#include <cmath>

#include "mechanisms/timeouts/traits.hpp"
#include "wire/transport.hpp"

namespace rocelab {
namespace {

/// This cap keeps picoseconds from overflowing.
constexpr Duration longest_wait = 240h;

}  // namespace

TimeoutPolicy::TimeoutPolicy(const Personality& sender)
    : rule(sender.chosen<Rule>(trait::sender_timeout_rule, {{"fixed", Rule::fixed},
                                                            {"adaptive", Rule::adaptive},
                                                            {"ignores-code", Rule::ignores_code}})),
      first(sender.get<Duration>(trait::sender_ack_timeout)),
      backoff(std::max(sender.at<Share>(trait::sender_timeout_backoff).value, 1.0)) {
  if (const auto count = sender.get<Count>(trait::sender_retry_count)) retries = count->number;
}

Duration TimeoutPolicy::nominal(unsigned code) { return 4096ns * (std::int64_t{1} << code); }

Duration TimeoutPolicy::scaled(Duration time, unsigned code) {
  const Int128 picoseconds = (Int128{time.count()} << code) >> standard_timeout_code;
  return Duration(static_cast<std::int64_t>(std::min<Int128>(picoseconds, longest_wait.count())));
}

Duration TimeoutPolicy::sum(Duration start, std::int64_t count) const {
  const auto terms = static_cast<double>(count);
  const double multiple = backoff > 1 ? (std::pow(backoff, terms) - 1) / (backoff - 1) : terms;
  return std::chrono::round<Duration>(
      std::min<std::chrono::duration<double, std::pico>>(start * multiple, longest_wait));
}

Duration TimeoutPolicy::usual_min_timeout() const {
  if (!first) return nominal(1);
  return rule == Rule::fixed ? std::max(scaled(*first, 1), nominal(1)) : *first;
}

Duration TimeoutPolicy::nearest_min_timeout(Duration wanted) const {
  if (!first) return wanted;
  // A small code may cap an adaptive timeout. Under the other rules, a floor can only raise one.
  const Duration lowest = rule == Rule::adaptive ? nominal(1) : usual_min_timeout();
  return std::min(std::max(wanted, lowest), *first);
}

Value TimeoutPolicy::usual_give_up_time() const {
  if (!first || !retries) return Beyond{};
  return sum(*first, *retries + 1);
}

bool TimeoutPolicy::allows_give_up_time(const Value& time) const {
  return time == Value(Beyond{}) || (first && retries && time > Value(sum(*first, *retries)));
}

}  // namespace rocelab
