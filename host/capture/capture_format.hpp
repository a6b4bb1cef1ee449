#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "capture/byte_source.hpp"
#include "capture/captured_frame.hpp"

// libpcap is not used for reading: it refuses a pcapng whose interfaces differ in link type or snap
// length, and does not tell which interface a frame is of.
namespace rocelab {

/// Reads the frames of one file, in its order.
class CaptureFormat {
 public:
  /// That of tcpdump and Wireshark, doubled for hosts that capture merged TCP segments.
  static constexpr std::uint32_t longest_frame = 1 << 19;

  explicit CaptureFormat(ByteSource source) : source_(std::move(source)) {}
  virtual ~CaptureFormat() = default;

  /// Null at the end, or where the file stops making sense. It lasts until the next call.
  virtual const CapturedFrame* next() = 0;

  /// Why `next` stopped before the file's proper end, if it did.
  std::optional<std::string> damage() const {
    const std::optional<std::string> below = source_.damage();
    return below ? below : damage_;
  }
  /// What the file says that its capturer dropped.
  virtual std::uint64_t dropped() const { return 0; }

 protected:
  template <typename Number>
  Number number_at(Octets bytes, std::size_t at) const {
    std::array<std::uint8_t, sizeof(Number)> octets{};
    std::memcpy(octets.data(), &bytes[at], octets.size());
    if (swapped) std::ranges::reverse(octets);
    return std::bit_cast<Number>(octets);
  }

  ByteSource& source() { return source_; }
  const CapturedFrame* stop(std::string why) {
    damage_ = std::move(why);
    return nullptr;
  }
  const CapturedFrame* cut_off() { return stop("it is cut off in the middle of a frame"); }

  /// The file's byte order is not this machine's.
  bool swapped = false;

 private:
  ByteSource source_;
  std::optional<std::string> damage_;
};

/// Each is null, and leaves `source` alone, unless its first bytes are of that format. They throw
/// InputError if the header is cut off.
std::unique_ptr<CaptureFormat> open_pcap(ByteSource& source);
std::unique_ptr<CaptureFormat> open_pcapng(ByteSource& source);

}  // namespace rocelab
