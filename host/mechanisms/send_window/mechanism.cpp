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

Mechanism send_window_mechanism() {
  using namespace trait;
  return {.order = 30, .traits = {sender_messages_in_flight}};
}

}  // namespace rocelab
