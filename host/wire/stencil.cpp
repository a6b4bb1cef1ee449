#include "wire/stencil.hpp"

#include <algorithm>

#include "wire/frame.hpp"

namespace rocelab {

Stencil::Stencil(const Route& route, Packet packet, IcrcPatches& patches) {
  packet.psn = Psn();
  packet.ack_request = false;
  const Frame whole = build_frame(route, packet, blank_payload());
  const std::size_t headers = payload_offset(route, packet.opcode);
  std::copy_n(whole.begin(), headers, headers_.begin());
  long_headers_ = headers > line;
  length_ = static_cast<std::uint16_t>(whole.size());
  word_at_ = static_cast<std::uint8_t>(headers - info(packet.opcode).extension_bytes - 4);
  icrc_at_ = static_cast<std::uint16_t>(headers + (std::size_t{packet.payload_bytes} + 3) / 4 * 4);
  std::memcpy(&icrc_, &whole[icrc_at_], sizeof icrc_);
  icrc_ = le32toh(icrc_);

  const std::size_t following = icrc_at_ - word_at_ - 4;
  patch_ = &patches.try_emplace(following, following).first->second;
}

Frame Stencil::frame(std::uint32_t word) const {
  Frame frame(header_room + length_);
  print(frame.data(), word);
  frame.resize(length_);
  return frame;
}

}  // namespace rocelab
