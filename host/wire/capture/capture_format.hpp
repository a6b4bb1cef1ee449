#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "wire/capture/byte_source.hpp"
#include "wire/capture/captured_frame.hpp"

// libpcap is not used for reading. It rejects a pcapng file whose interfaces differ in link type or
// snap length, and it does not report which interface captured a frame.
namespace rocelab {

/// Reads the frames of one capture file in order. Each file format has a subclass.
class CaptureFormat {
 public:
  /// The limit of tcpdump and Wireshark, doubled for hosts that capture merged TCP segments.
  static constexpr std::uint32_t max_frame_bytes = 1 << 19;

  explicit CaptureFormat(ByteSource source) : source_(std::move(source)) {}
  virtual ~CaptureFormat() = default;

  /// Null at the end of the file, or where it is damaged. The frame is valid until the next call.
  virtual const CapturedFrame* next() = 0;

  /// Why `next` stopped before the file's proper end, if it did.
  std::optional<std::string> damage() const {
    const std::optional<std::string> stream_damage = source_.damage();
    return stream_damage ? stream_damage : damage_;
  }
  /// How many frames the capturing program dropped, according to the file.
  virtual std::uint64_t dropped() const { return 0; }

 protected:
  /// The number at offset `at`, read in the file's byte order.
  template <typename Number>
  Number number_at(Octets bytes, std::size_t at) const {
    std::array<std::uint8_t, sizeof(Number)> octets{};
    std::memcpy(octets.data(), &bytes[at], octets.size());
    if (bytes_swapped) std::ranges::reverse(octets);
    return std::bit_cast<Number>(octets);
  }

  ByteSource& source() { return source_; }
  /// Records why the file cannot be read further, and returns the null that `next` must return.
  const CapturedFrame* stop(std::string why) {
    damage_ = std::move(why);
    return nullptr;
  }
  const CapturedFrame* cut_off() { return stop("it is cut off in the middle of a frame"); }

  /// Whether the file's byte order differs from this machine's.
  bool bytes_swapped = false;

 private:
  ByteSource source_;
  std::optional<std::string> damage_;
};

/// Each returns null, and leaves `source` untouched, unless it starts with that format's magic
/// number. They throw InputError if the file header is truncated.
std::unique_ptr<CaptureFormat> open_pcap(ByteSource& source);
std::unique_ptr<CaptureFormat> open_pcapng(ByteSource& source);

}  // namespace rocelab
