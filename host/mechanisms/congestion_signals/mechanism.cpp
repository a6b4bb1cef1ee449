#include "traits/mechanism.hpp"

#include "mechanisms/congestion_signals/traits.hpp"

namespace rocelab {

const Declaration trait::sender_congestion_signals{
    .role = Role::sender,
    .key = "congestion_signals",
    .meaning = "what makes it slow down",
    .reference = ChoiceSet{0b001},
    .range = {ChoiceSet{}, ChoiceSet{0b111}},
    .choices = {"cnp", "delay", "loss"},
    .vendor_setting = "the choice of congestion control algorithm"};

const Declaration trait::sender_congestion_limit{
    .role = Role::sender,
    .key = "congestion_limit",
    .meaning = "what it limits when it slows down",
    .reference = Choice{0},
    .range = {Choice{0}, Choice{1}},
    .choices = {"rate", "window"},
    .hidden = {when(sender_congestion_signals, ChoiceSet{})},
    .vendor_setting = "the choice of congestion control algorithm"};

Mechanism congestion_signals_mechanism() {
  using namespace trait;
  return {.order = 35, .traits = {sender_congestion_signals, sender_congestion_limit}};
}

}  // namespace rocelab
