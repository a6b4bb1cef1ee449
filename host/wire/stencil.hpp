#pragma once

#include <cstring>
#include <map>

#include <endian.h>

#include "wire/icrc_patch.hpp"
#include "wire/packet.hpp"

namespace rocelab {

/// The patches that Stencils share, by the bytes that follow the BTH.
using IcrcPatches = std::map<std::size_t, IcrcPatch>;

/// A prebuilt frame with a payload of zeros, that lacks only its PSN and its AckReq bit. Printing
/// it costs the same at any length.
class alignas(64) Stencil {
 public:
  /// Of a frame's start, which `print` may write however short the frame is. It is what two cache
  /// lines leave for the headers, which take 106 bytes at most.
  static constexpr std::size_t header_room = 110;

  Stencil() = default;
  /// `patches` must outlive it and its copies.
  Stencil(const Route& route, Packet packet, IcrcPatches& patches);

  /// The BTH's last word.
  static constexpr std::uint32_t word_of(Psn psn, bool ack_request) {
    return psn.value() | (ack_request ? 1U << 31 : 0);
  }

  std::size_t length() const { return length_; }
  /// Stencils with the same footprint can be printed over each other.
  std::uint32_t footprint() const { return icrc_at_ << 1 | (long_headers_ ? 1 : 0); }
  /// Leaves zeros where one with that footprint was printed.
  static void erase(std::uint8_t* frame, std::uint32_t footprint) {
    std::memset(frame, 0, header_room);
    std::memset(frame + (footprint >> 1), 0, sizeof icrc_);
  }

  /// Writes the headers and the ICRC. The rest must be zero already.
  void print(std::uint8_t* frame, std::uint32_t word) const {
    const std::uint32_t big = htobe32(word);
    const std::uint32_t icrc = htole32(icrc_ ^ patch_->of(word));
    const std::size_t word_offset = word_at_;
    const std::size_t icrc_at = icrc_at_;
    if (long_headers_) std::memcpy(frame + line, &headers_[line], header_room - line);
    std::memcpy(frame, headers_.data(), line);
    std::memcpy(frame + word_offset, &big, sizeof big);
    std::memcpy(frame + icrc_at, &icrc, sizeof icrc);
  }

  Frame frame(std::uint32_t word) const;

 private:
  static constexpr std::size_t line = 64;

  std::array<std::uint8_t, header_room> headers_{};
  std::uint16_t length_ = 0;
  const IcrcPatch* patch_ = nullptr;
  std::uint32_t icrc_ = 0;
  std::uint16_t icrc_at_ = 0;
  std::uint8_t word_at_ = 0;
  bool long_headers_ = false;
};

}  // namespace rocelab
