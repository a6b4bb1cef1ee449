#include "traits/mechanism.hpp"

#include "mechanisms/send_window/traits.hpp"

namespace rocelab {

const Declaration trait::sender_messages_in_flight{
    .role = Role::sender,
    .key = "messages_in_flight",
    .meaning = "how many small messages it leaves unacknowledged, on a QP of depth 128",
    .reference = Count{128},
    .range = {Count{1}, Count{128}},
    .quick = true};

const Declaration trait::sender_ack_request_interval{
    .role = Role::sender,
    .key = "ack_request_interval",
    .meaning = "the number of packets from one AckReq bit to the next in a long message",
    .reference = Beyond{},
    .range = {Count{1}, Count{4096}},
    .range_includes_beyond = true,
    .vendor_setting = "NVIDIA's log_ack_req_freq"};

Mechanism send_window_mechanism() {
  using namespace trait;
  return {.order = 30, .traits = {sender_messages_in_flight, sender_ack_request_interval}};
}

}  // namespace rocelab
