#include "mechanisms/models.hpp"
#include "mechanisms/reordering/traits.hpp"

namespace rocelab {

void reordering_model(const Personality& personality, Behaviour& behaviour) {
  std::optional<std::uint32_t> window;
  if (const auto packets = personality.get<Count>(trait::receiver_reorder_window))
    window = static_cast<std::uint32_t>(packets->number);
  behaviour.nic.reordering = personality.chosen<Reordering>(
      trait::receiver_out_of_order, {{"drop", {.window = 0}},
                                     {"keep", {.window = window}},
                                     {"accept", {.window = window, .naks_kept_requests = false}}});
}

}  // namespace rocelab
