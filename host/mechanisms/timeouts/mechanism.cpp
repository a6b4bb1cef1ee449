#include "traits/mechanism.hpp"

#include "mechanisms/timeouts/traits.hpp"

namespace rocelab {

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
    .tolerance = delay_tolerance,
    .vendor_setting = "NVIDIA's min_ack_timeout_limit_disabled"};

const Declaration trait::sender_give_up_time{
    .role = Role::sender,
    .key = "give_up_time",
    .meaning = "how long it hears nothing before a QP fails, at timeout code 14 and 7 retries",
    .reference = 8 * 4096ns * (1 << 14),
    .range = {1ms, 60s},
    .range_includes_beyond = true,
    .tolerance = delay_tolerance,
    .vendor_setting = "the QP's timeout and retry count"};

Mechanism timeouts_mechanism() {
  using namespace trait;
  return {.order = 20,
          .traits = {sender_ack_timeout, sender_timeout_backoff, sender_retry_count,
                     sender_timeout_rule, sender_min_timeout, sender_give_up_time}};
}

}  // namespace rocelab
