#include "common/error.hpp"
#include "wire/capture/capture_format.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t microsecond_magic = 0xa1b2'c3d4;
constexpr std::uint32_t nanosecond_magic = 0xa1b2'3c4d;
/// Kuznetzov's modified pcap format, whose record headers are eight bytes longer.
constexpr std::uint32_t modified_magic = 0xa1b2'cd34;

constexpr bool is_magic(std::uint64_t word) {
  return word == microsecond_magic || word == nanosecond_magic || word == modified_magic;
}

/// Reads the classic pcap format.
class Pcap final : public CaptureFormat {
 public:
  explicit Pcap(ByteSource bytes) : CaptureFormat(std::move(bytes)) {
    constexpr std::size_t header_bytes = 24;
    const Octets header = source().peek(header_bytes);
    if (header.size() < header_bytes)
      throw InputError("is cut off in its header, and holds no frame; copy it again");
    bytes_swapped = !is_magic(number_at<std::uint32_t>(header, 0));
    const auto magic = number_at<std::uint32_t>(header, 0);
    tick_ = std::chrono::nanoseconds(magic == nanosecond_magic ? 1 : 1000);
    record_header_bytes_ = magic == modified_magic ? 24 : 16;
    // The upper bits may announce an FCS. They can be ignored, since the IP length excludes it.
    frame_.link = static_cast<LinkType>(number_at<std::uint32_t>(header, 20));
    source().skip(header_bytes);
  }

  const CapturedFrame* next() override {
    Octets record = source().peek(record_header_bytes_);
    if (record.size() < record_header_bytes_) return record.empty() ? nullptr : cut_off();
    const auto captured_bytes = number_at<std::uint32_t>(record, 8);
    if (captured_bytes > max_frame_bytes)
      return stop(fmt::format("it is damaged: a frame claims {} bytes", captured_bytes));
    record = source().peek(record_header_bytes_ + captured_bytes);
    if (record.size() < record_header_bytes_ + captured_bytes) return cut_off();
    source().skip(record.size());
    frame_.since_epoch = std::chrono::seconds(number_at<std::uint32_t>(record, 0)) +
                         tick_ * number_at<std::uint32_t>(record, 4);
    frame_.length = std::max(captured_bytes, number_at<std::uint32_t>(record, 12));
    frame_.bytes = record.subspan(record_header_bytes_);
    return &frame_;
  }

 private:
  /// The unit of a timestamp's fraction of a second.
  std::chrono::nanoseconds tick_{};
  std::size_t record_header_bytes_ = 0;
  CapturedFrame frame_;
};

}  // namespace

std::unique_ptr<CaptureFormat> open_pcap(ByteSource& source) {
  const auto word = static_cast<std::uint32_t>(big_endian(source.peek(4)));
  if (!is_magic(word) && !is_magic(__builtin_bswap32(word))) return nullptr;
  return std::make_unique<Pcap>(std::move(source));
}

}  // namespace rocelab
