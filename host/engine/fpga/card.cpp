#include "engine/fpga/card.hpp"

#include "common/error.hpp"
#include "engine/cycles.hpp"
#include "layout.hpp"

namespace rocelab {

MacDelay MacDelay::ideal() { return {.receiving = cycles::one * 3 / 2}; }

Duration MacDelay::excess() const {
  return std::max(sending + receiving - ideal().receiving, Duration::zero());
}

std::size_t check_design(CardAccess& card) {
  if (const std::uint32_t identity = card.read(layout::reg_identity);
      identity != layout::identity) {
    throw RunError(
        "the card does not hold rocelab's design (its identity reads {:#010x}); load the right "
        "image",
        identity);
  }
  if (const std::uint32_t version = card.read(layout::reg_version);
      version != layout::layout_version) {
    throw RunError(
        "the image has version {} of the register map, and this program needs {}; build both from "
        "one commit",
        version, layout::layout_version);
  }
  return card.read(layout::reg_ports);
}

std::uint32_t registers_of(std::size_t port) {
  // The first block of registers belongs to the card as a whole.
  return static_cast<std::uint32_t>(port + 1) * layout::port_stride;
}

}  // namespace rocelab
