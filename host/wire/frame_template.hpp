#pragma once

#include <cstring>
#include <map>

#include <endian.h>

#include "wire/icrc_patch.hpp"
#include "wire/packet.hpp"

namespace rocelab {

/// The ICRC tables that templates share, keyed by the number of bytes between the BTH and the ICRC.
using IcrcPatches = std::map<std::size_t, IcrcPatch>;

/// A prebuilt frame with a payload of zeros. Only its PSN, AckReq bit and ICRC vary, so writing a
/// copy into a zeroed buffer costs the same at any frame length.
class alignas(64) FrameTemplate {
 public:
  /// `write_to` may write this many bytes at the start of the buffer, however short the frame is.
  /// Headers take at most 106 bytes, and this size makes the object fill exactly two cache lines.
  static constexpr std::size_t header_room = 110;

  FrameTemplate() = default;
  /// `patches` must outlive the template and its copies.
  FrameTemplate(const Route& route, Packet packet, IcrcPatches& patches);

  /// The BTH's last word, which holds the AckReq bit and the PSN.
  static constexpr std::uint32_t word_of(Psn psn, bool ack_request) {
    return psn.value() | (ack_request ? 1U << 31 : 0);
  }

  std::size_t length() const { return length_; }
  /// Identifies which bytes `write_to` writes: bit 0 is `long_headers_`, and the higher bits are
  /// the ICRC's offset. A buffer that last held a frame with the same footprint can be reused
  /// without `erase`.
  std::uint32_t footprint() const { return icrc_at_ << 1 | (long_headers_ ? 1 : 0); }
  /// Restores the zeros in a buffer that holds a frame with this footprint.
  static void erase(std::uint8_t* frame, std::uint32_t footprint) {
    std::memset(frame, 0, header_room);
    std::memset(frame + (footprint >> 1), 0, sizeof icrc_);
  }

  /// Writes the headers and the ICRC. `word` comes from `word_of`. The rest of the buffer must be
  /// zero already.
  void write_to(std::uint8_t* frame, std::uint32_t word) const {
    const std::uint32_t big_endian_word = htobe32(word);
    const std::uint32_t icrc = htole32(icrc_ ^ patch_->of(word));
    const std::size_t psn_word_at = psn_word_at_;
    const std::size_t icrc_at = icrc_at_;
    if (long_headers_)
      std::memcpy(frame + cache_line, &headers_[cache_line], header_room - cache_line);
    std::memcpy(frame, headers_.data(), cache_line);
    std::memcpy(frame + psn_word_at, &big_endian_word, sizeof big_endian_word);
    std::memcpy(frame + icrc_at, &icrc, sizeof icrc);
  }

  Frame frame(std::uint32_t word) const;

 private:
  static constexpr std::size_t cache_line = 64;

  std::array<std::uint8_t, header_room> headers_{};
  std::uint16_t length_ = 0;
  const IcrcPatch* patch_ = nullptr;
  /// The ICRC when the PSN and AckReq are zero. `patch_` corrects it for other values.
  std::uint32_t icrc_ = 0;
  /// The ICRC's offset in the frame.
  std::uint16_t icrc_at_ = 0;
  /// The offset in the frame of the BTH's last word.
  std::uint8_t psn_word_at_ = 0;
  /// Whether the headers extend into the second cache line.
  bool long_headers_ = false;
};

}  // namespace rocelab
