#include "traits/mechanism.hpp"

#include "mechanisms/timeouts/timeout_policy.hpp"
#include "mechanisms/timeouts/traits.hpp"

namespace rocelab {
namespace {

Value derive_min_timeout(const Personality& sender) {
  return TimeoutPolicy(sender).usual_min_timeout();
}

Value derive_give_up_time(const Personality& sender) {
  return TimeoutPolicy(sender).usual_give_up_time();
}

void check_min_timeout(const Setting& setting, const Personality& sender) {
  const auto stated = sender.at<Duration>(trait::sender_min_timeout);
  const Duration nearest = TimeoutPolicy(sender).nearest_min_timeout(stated);
  // The values of a fingerprint agree only to within their tolerance.
  if (std::chrono::abs(stated - nearest) <= 2 * trait::delay_tolerance.at(nearest)) return;
  setting.refuse(
      R"(cannot be {} when "ack_timeout" is {} and "timeout_rule" is {}; the nearest possible value is {})",
      rocelab::to_text(stated),
      rocelab::to_text(trait::sender_ack_timeout, sender[trait::sender_ack_timeout]),
      rocelab::to_text(trait::sender_timeout_rule, sender[trait::sender_timeout_rule]),
      rocelab::to_text(nearest));
}

void check_give_up_time(const Setting& setting, const Personality& sender) {
  const TimeoutPolicy policy(sender);
  if (policy.allows_give_up_time(sender[trait::sender_give_up_time])) return;
  if (!policy.first || !policy.retries)
    setting.refuse(
        R"(cannot be reached, since the sender never runs out of retries; use "never", or limit "retry_count")");
  setting.refuse(
      "is before the last of {} retransmissions, which comes after {}; use more",
      policy.retries.value_or(0),
      rocelab::to_text(policy.sum(policy.first.value_or(Duration()), policy.retries.value_or(0))));
}

void check_timeouts(const Setting& table, Role role, const Personality& sender) {
  if (role != Role::sender) return;
  if (const auto setting = table.find("min_timeout")) check_min_timeout(*setting, sender);
  if (const auto setting = table.find("give_up_time")) check_give_up_time(*setting, sender);
}

void reconcile_timeouts(Personality& twin) {
  using namespace trait;
  const TimeoutPolicy policy(twin);
  if (twin.is_set(sender_min_timeout)) {
    const Duration wanted = twin.get<Duration>(sender_min_timeout).value_or(Duration::max());
    twin.set(sender_min_timeout, policy.nearest_min_timeout(wanted));
  }
  if (!policy.allows_give_up_time(twin[sender_give_up_time]))
    twin.set(sender_give_up_time, policy.usual_give_up_time());
}

}  // namespace

const Declaration trait::sender_ack_timeout{
    .role = Role::sender,
    .key = "ack_timeout",
    .meaning = "the timeout before its first retransmission, on a QP set to timeout code 14",
    .reference = 4096ns * (1 << 14),
    .range = {1ms, 2s},
    .hidden = {when(sender_retry_count, Count{0})},
    .tolerance = delay_tolerance,
    .vendor_setting =
        "the QP's timeout and retry count; on NVIDIA's NICs, also adaptive retransmission"};

const Declaration trait::sender_timeout_backoff{
    .role = Role::sender,
    .key = "timeout_backoff",
    .meaning = "the mean ratio of each timeout to the one before",
    .reference = Share{1},
    .range = {Share{1}, Share{2}},
    .hidden = {when(sender_retry_count, Count{0}), when(sender_retry_count, Count{1}),
               when(sender_ack_timeout, Beyond{})},
    .tolerance = share_tolerance,
    .vendor_setting =
        "the QP's timeout and retry count; on NVIDIA's NICs, also adaptive retransmission"};

const Declaration trait::sender_retry_count{
    .role = Role::sender,
    .key = "retry_count",
    .meaning = "how many times it retransmits before giving up, on a QP set to 7 retries",
    .reference = Count{7},
    .range = {Count{0}, Count{15}},
    .range_includes_beyond = true,
    .hidden = {when(sender_ack_timeout, Beyond{})},
    .vendor_setting =
        "the QP's timeout and retry count; on NVIDIA's NICs, also adaptive retransmission"};

const Declaration trait::sender_timeout_rule{
    .role = Role::sender,
    .key = "timeout_rule",
    .meaning = "how the QP's timeout code governs its timeouts",
    .reference = Choice{0},
    .range = {Choice{0}, Choice{2}},
    .choices = {"fixed", "adaptive", "ignores-code"},
    .hidden = {when(sender_retry_count, Count{0})},
    .vendor_setting = "NVIDIA's roce_adp_retrans_en"};

const Declaration trait::sender_min_timeout{
    .role = Role::sender,
    .key = "min_timeout",
    .meaning = "the floor under its timeouts: the first timeout on a QP set to timeout code 1",
    .reference = 8192ns,
    .range = {8192ns, 2s},
    .hidden = {when(sender_retry_count, Count{0})},
    .derived = Derivation{{sender_ack_timeout, sender_timeout_rule}, derive_min_timeout},
    .tolerance = delay_tolerance,
    .vendor_setting = "NVIDIA's min_ack_timeout_limit_disabled"};

const Declaration trait::sender_give_up_time{
    .role = Role::sender,
    .key = "give_up_time",
    .meaning = "how long it hears nothing before a QP fails, at timeout code 14 and 7 retries",
    .reference = 8 * 4096ns * (1 << 14),
    .range = {1ms, 60s},
    .range_includes_beyond = true,
    .derived = Derivation{{sender_ack_timeout, sender_timeout_backoff, sender_retry_count},
                          derive_give_up_time},
    .tolerance = delay_tolerance,
    .vendor_setting = "the QP's timeout and retry count"};

Mechanism timeouts_mechanism() {
  using namespace trait;
  return {.order = 20,
          .traits = {sender_ack_timeout, sender_timeout_backoff, sender_retry_count,
                     sender_timeout_rule, sender_min_timeout, sender_give_up_time},
          .check = check_timeouts,
          .complete_twin = [](const Fingerprint& /*measured*/,
                              Personality& twin) { reconcile_timeouts(twin); },
          .reconcile = reconcile_timeouts};
}

}  // namespace rocelab
