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
  /// What `print` may write before the payload.
  static constexpr std::size_t headroom = 128;

  Stencil() = default;
  /// `patches` must outlive it and its copies.
  Stencil(const Route& route, Packet packet, IcrcPatches& patches);

  /// The BTH's last word.
  static constexpr std::uint32_t word_of(Psn psn, bool ack_request) {
    return psn.value() | (ack_request ? 1U << 31 : 0);
  }

  std::size_t length() const { return length_; }
  std::size_t header_bytes() const { return header_bytes_; }
  /// Of the ICRC, from the payload's start.
  std::size_t trailer() const { return trailer_; }

  /// Writes the headers before `payload` and the ICRC behind. The rest must be zero already.
  void print(std::uint8_t* payload, std::uint32_t word) const {
    const std::uint32_t big = htobe32(word);
    const std::uint32_t icrc = htole32(icrc_ ^ patch_->of(word));
    const std::ptrdiff_t word_at = word_at_;
    const std::size_t trailer = trailer_;
    if (header_bytes_ > line) std::memcpy(payload - room, headers_.data(), room - line);
    std::memcpy(payload - line, &headers_[room - line], line);
    std::memcpy(payload + word_at, &big, sizeof big);
    std::memcpy(payload + trailer, &icrc, sizeof icrc);
  }

  Frame frame(std::uint32_t word) const;

 private:
  static constexpr std::size_t line = 64;
  /// What two cache lines leave for the headers, which are 106 bytes at most.
  static constexpr std::size_t room = 110;

  const IcrcPatch* patch_ = nullptr;
  std::uint32_t icrc_ = 0;
  std::uint16_t length_ = 0;
  std::uint16_t trailer_ = 0;
  std::uint8_t header_bytes_ = 0;
  std::int8_t word_at_ = 0;
  /// They end where this does.
  std::array<std::uint8_t, room> headers_{};
};

}  // namespace rocelab
