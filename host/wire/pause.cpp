#include "wire/pause.hpp"

#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

constexpr std::uint64_t pause_mac = 0x0180'c200'0001;
constexpr std::uint16_t opcode_link_pause = 0x0001;
constexpr std::uint16_t opcode_pfc = 0x0101;

}  // namespace

Pause Pause::of(Priorities priorities, std::uint16_t quanta) {
  Pause pause{priorities};
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if ((priorities & only(priority)) != 0) pause.quanta[priority] = quanta;
  }
  return pause;
}

Frame build_pause(Mac source, const Pause& pause, Frame spare) {
  Frame frame = std::move(spare);
  frame.clear();
  append_ethernet(frame, Mac{pause_mac}, source);
  append_big_endian(frame, ethernet::type_mac_control, 2);
  append_big_endian(frame, opcode_pfc, 2);
  append_big_endian(frame, pause.priorities, 2);
  for (const std::uint16_t quanta : pause.quanta) append_big_endian(frame, quanta, 2);
  frame.resize(ethernet::shortest);
  return frame;
}

std::optional<Pause> parse_pause(Octets frame) {
  if (frame.size() < ethernet::shortest || uint16_at(frame, 12) != ethernet::type_mac_control ||
      big_endian(frame.first(6)) != pause_mac) {
    return {};
  }
  return parse_mac_control(frame.subspan(ethernet::header));
}

std::optional<Pause> parse_mac_control(Octets body) {
  if (body.size() < 4 + 2 * priority_count) return {};
  if (uint16_at(body, 0) == opcode_link_pause) return Pause::of(all_priorities, uint16_at(body, 2));
  if (uint16_at(body, 0) != opcode_pfc) return {};
  Pause pause{body[3]};
  for (std::size_t index = 0; index < priority_count; ++index)
    pause.quanta[index] = uint16_at(body, 4 + 2 * index);
  return pause;
}

bool is_mac_control(Octets frame) {
  return frame.size() >= ethernet::shortest &&
         uint16_at(frame, ethernet::header_of(frame) - 2) == ethernet::type_mac_control;
}

}  // namespace rocelab
