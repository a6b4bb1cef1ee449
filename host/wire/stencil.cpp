#include "wire/stencil.hpp"

#include <algorithm>

#include "wire/frame.hpp"

namespace rocelab {

Stencil::Stencil(const Route& route, Packet packet, IcrcPatches& patches)
    : trailer_(static_cast<std::uint16_t>((packet.payload_bytes + 3) / 4 * 4)),
      header_bytes_(static_cast<std::uint8_t>(payload_offset(route, packet.opcode))) {
  packet.psn = Psn();
  packet.ack_request = false;
  const Frame whole = build_frame(route, packet, blank_payload());
  length_ = static_cast<std::uint16_t>(whole.size());
  std::memcpy(&icrc_, &whole[header_bytes_ + trailer_], sizeof icrc_);
  icrc_ = le32toh(icrc_);

  const std::size_t extension = info(packet.opcode).extension_bytes;
  word_at_ = static_cast<std::int8_t>(-4 - static_cast<int>(extension));
  patch_ = &patches.try_emplace(extension + trailer_, extension + trailer_).first->second;

  std::copy_n(whole.begin(), header_bytes_, headers_.end() - header_bytes_);
}

Frame Stencil::frame(std::uint32_t word) const {
  Frame frame(headroom + length_ - header_bytes_);
  print(&frame[headroom], word);
  frame.erase(frame.begin(), frame.end() - length_);
  return frame;
}

}  // namespace rocelab
