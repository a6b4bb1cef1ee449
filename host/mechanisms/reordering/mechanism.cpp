#include "traits/mechanism.hpp"

#include "mechanisms/reordering/traits.hpp"

namespace rocelab {
namespace {

bool keeps_packets(const Personality& device) {
  return device[trait::receiver_out_of_order] != trait::receiver_out_of_order.reference;
}

Value usual_window(const Personality& device) {
  return keeps_packets(device) ? Value(Beyond{}) : Count{0};
}

bool window_suits_mode(const Personality& device) {
  return keeps_packets(device) == (device[trait::receiver_reorder_window] != Value(Count{0}));
}

void check_reorder_window(const Setting& table, Role role, const Personality& device) {
  if (role != Role::receiver || window_suits_mode(device)) return;
  table.refuse(R"("reorder_window" is 0 if, and only if, "out_of_order" is "drop"; change one)");
}

void reconcile_reorder_window(Personality& twin) {
  if (!window_suits_mode(twin)) twin.set(trait::receiver_reorder_window, usual_window(twin));
}

}  // namespace

const Declaration trait::receiver_out_of_order{
    .role = Role::receiver,
    .key = "out_of_order",
    .meaning = "what it does past a gap: drops and NAKs, keeps and NAKs, or keeps in silence",
    .reference = Choice{0},
    .range = {Choice{0}, Choice{2}},
    .choices = {"drop", "keep", "accept"},
    .vendor_setting = "NVIDIA's selective_repeat_forced_en, and out-of-order placement"};

const Declaration trait::receiver_reorder_window{
    .role = Role::receiver,
    .key = "reorder_window",
    .meaning = "how many packets it keeps past a gap",
    .reference = Count{0},
    .range = {Count{0}, Count{4096}},
    .range_includes_beyond = true,
    .derived = {{{receiver_out_of_order}, usual_window}}};

Mechanism reordering_mechanism() {
  using namespace trait;
  return {.order = 95,
          .traits = {receiver_out_of_order, receiver_reorder_window},
          .check = check_reorder_window,
          .reconcile = reconcile_reorder_window};
}

}  // namespace rocelab
