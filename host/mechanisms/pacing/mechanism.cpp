#include "traits/mechanism.hpp"

#include "mechanisms/congestion_signals/traits.hpp"
#include "mechanisms/pacing/traits.hpp"

namespace rocelab {

const Declaration trait::sender_pacing_burst{
    .role = Role::sender,
    .key = "pacing_burst",
    .meaning = "what it sends back to back while its rate is limited",
    .reference = Bytes{1086},
    .range = {Bytes{1086}, Bytes{64 << 10}},
    .hidden = {when(sender_congestion_signals, ChoiceSet{}),
               when(sender_congestion_limit, Choice{1})},
    .tolerance = {10, one_frame},
    .simulated_only = true};

Mechanism pacing_mechanism() {
  using namespace trait;
  return {.order = 45, .traits = {sender_pacing_burst}};
}

}  // namespace rocelab
