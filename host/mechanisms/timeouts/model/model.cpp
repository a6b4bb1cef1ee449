#include <cmath>

#include "mechanisms/models.hpp"
#include "mechanisms/timeouts/timeout_policy.hpp"
#include "mechanisms/timeouts/traits.hpp"
#include "wire/transport.hpp"

namespace rocelab {
namespace {

double quotient(Duration time, Duration unit) {
  return static_cast<double>(time.count()) / static_cast<double>(unit.count());
}

/// Works out the timeouts of a QP from its timeout code. A `min_timeout` or `give_up_time` that
/// contradicts the other traits gives way to them.
class RetryPlanner {
 public:
  RetryPlanner(const Personality& sender, Duration first)
      : policy_(sender),
        first_(first),
        floor_(policy_.nearest_min_timeout(sender.at<Duration>(trait::sender_min_timeout))),
        usual_total_(policy_.sum(first, policy_.retries.value_or(0) + 1)),
        total_(policy_.allows_give_up_time(sender[trait::sender_give_up_time])
                   ? sender.get<Duration>(trait::sender_give_up_time)
                   : usual_total_) {}

  RetryPlan operator()(unsigned code) const {
    RetryPlan plan{first_, policy_.backoff, policy_.retries};
    if (policy_.retries && total_ != usual_total_)
      plan.last_factor = last_factor(first_, *policy_.retries, total_);
    switch (policy_.rule) {
      case TimeoutPolicy::Rule::fixed: plan.first_timeout = fixed_timeout(code); break;
      case TimeoutPolicy::Rule::adaptive: adapt(plan, code); break;
      case TimeoutPolicy::Rule::ignores_code: break;
    }
    return plan;
  }

 private:
  /// If the floor sets the timeout at code 14, that timeout says nothing about the NIC's scale.
  /// Larger codes then have their nominal timeouts, as on a ConnectX.
  std::optional<Duration> fixed_timeout(unsigned code) const {
    if (code == 0) return {};
    // Two measurements of the same timeout differ by up to twice their tolerance of 2%.
    constexpr double same_timeout = 0.96;
    const Duration scale = quotient(floor_, first_) < same_timeout
                               ? first_
                               : std::min(first_, TimeoutPolicy::nominal(standard_timeout_code));
    return std::max(TimeoutPolicy::scaled(scale, code),
                    code < standard_timeout_code ? floor_ : first_);
  }

  /// The code scales the total time, and code 0 makes it endless. The QP retransmits as long as the
  /// rest of that time holds one more first timeout, and at least once.
  void adapt(RetryPlan& plan, unsigned code) const {
    if (code == standard_timeout_code) return;
    const bool is_smaller = code > 0 && code < standard_timeout_code;
    const Duration first =
        is_smaller ? std::clamp(TimeoutPolicy::nominal(code), floor_, first_) : first_;
    plan.first_timeout = first;
    const std::int64_t usual = policy_.retries.value_or(0);
    if (usual == 0) return;
    if (code == 0) {
      plan.retries.reset();
      return;
    }
    const Duration retry_time = std::min(total_.value_or(usual_total_), usual_total_);
    const std::int64_t fitting =
        timeouts_within(quotient(TimeoutPolicy::scaled(retry_time, code), first) - 1);
    const std::int64_t retries =
        is_smaller ? std::clamp<std::int64_t>(fitting, 1, usual) : std::max(fitting, usual);
    plan.retries = retries;
    if (!total_) return;
    const Duration least = policy_.sum(first, retries) + first;
    plan.last_factor =
        last_factor(first, retries, std::max(TimeoutPolicy::scaled(*total_, code), least));
  }

  /// How many timeouts of the series fit into `time`, which is in units of the first.
  std::int64_t timeouts_within(double time) const {
    if (time <= 0) return 0;
    const double backoff = policy_.backoff;
    const double count = backoff > 1 ? std::log1p(time * (backoff - 1)) / std::log(backoff) : time;
    constexpr double rounding_error = 1e-6;
    return static_cast<std::int64_t>(count + rounding_error);
  }

  /// The RetryPlan::last_factor with which the QP fails after `total`.
  std::optional<double> last_factor(Duration first, std::int64_t retries,
                                    std::optional<Duration> total) const {
    if (!total) return {};
    return quotient(*total - policy_.sum(first, retries), first) /
           std::pow(policy_.backoff, static_cast<double>(retries));
  }

  TimeoutPolicy policy_;
  Duration first_;
  Duration floor_;
  /// The time until the QP fails at code 14: if the last timeout follows the series, and in fact.
  /// Neither is used if retries are unlimited.
  Duration usual_total_;
  std::optional<Duration> total_;
};

}  // namespace

void timeouts_model(const Personality& personality, Behaviour& behaviour) {
  NicBehaviour& nic = behaviour.nic;
  const TimeoutPolicy policy(personality);
  nic.retry_count = policy.retries;
  if (policy.first) nic.plan_retries = RetryPlanner(personality, *policy.first);
}

}  // namespace rocelab
