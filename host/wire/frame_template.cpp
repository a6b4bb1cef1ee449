#include "wire/frame_template.hpp"

#include <algorithm>

#include "wire/frame.hpp"

namespace rocelab {

FrameTemplate::FrameTemplate(const Route& route, Packet packet, IcrcPatches& patches) {
  packet.psn = Psn();
  packet.ack_request = false;
  const Frame full_frame = build_frame(route, packet, blank_payload());
  const std::size_t header_bytes = payload_offset(route, packet.opcode);
  std::copy_n(full_frame.begin(), header_bytes, headers_.begin());
  long_headers_ = header_bytes > cache_line;
  length_ = static_cast<std::uint16_t>(full_frame.size());
  psn_word_at_ = static_cast<std::uint8_t>(header_bytes - info(packet.opcode).extension_bytes - 4);
  icrc_at_ =
      static_cast<std::uint16_t>(header_bytes + (std::size_t{packet.payload_bytes} + 3) / 4 * 4);
  std::memcpy(&icrc_, &full_frame[icrc_at_], sizeof icrc_);
  icrc_ = le32toh(icrc_);

  const std::size_t bytes_after_bth = icrc_at_ - psn_word_at_ - 4;
  patch_ = &patches.try_emplace(bytes_after_bth, bytes_after_bth).first->second;
}

Frame FrameTemplate::frame(std::uint32_t word) const {
  Frame frame(header_room + length_);
  write_to(frame.data(), word);
  frame.resize(length_);
  return frame;
}

}  // namespace rocelab
