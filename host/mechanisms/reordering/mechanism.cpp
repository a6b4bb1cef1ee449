#include "traits/mechanism.hpp"

#include "mechanisms/reordering/traits.hpp"

namespace rocelab {

const Declaration trait::receiver_out_of_order{
    .role = Role::receiver,
    .key = "out_of_order",
    .meaning = "what it does past a gap: drops and NAKs, keeps and NAKs, or keeps in silence",
    .reference = Choice{0},
    .range = {Choice{0}, Choice{2}},
    .choices = {"drop", "keep", "accept"},
    .vendor_setting = "NVIDIA's selective_repeat_forced_en, and out-of-order placement"};

const Declaration trait::receiver_reorder_window{.role = Role::receiver,
                                                 .key = "reorder_window",
                                                 .meaning = "how many packets it keeps past a gap",
                                                 .reference = Count{0},
                                                 .range = {Count{0}, Count{4096}},
                                                 .range_includes_beyond = true};

Mechanism reordering_mechanism() {
  using namespace trait;
  return {.order = 95, .traits = {receiver_out_of_order, receiver_reorder_window}};
}

}  // namespace rocelab
