#include "common/error.hpp"
#include "common/units.hpp"
#include "wire/capture/capture_format.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t section_block = 0x0a0d'0d0a;
constexpr std::uint32_t interface_block = 1;
constexpr std::uint32_t old_packet_block = 2;
constexpr std::uint32_t simple_packet_block = 3;
constexpr std::uint32_t statistics_block = 5;
constexpr std::uint32_t packet_block = 6;

constexpr std::uint32_t byte_order_magic = 0x1a2b'3c4d;
/// The bytes around a block's body: its type, and its length both before and after.
constexpr std::size_t block_overhead = 12;
constexpr std::size_t max_block_bytes = 16 << 20;
constexpr std::size_t max_interfaces = 65'536;

/// Reads the pcapng format.
class Pcapng final : public CaptureFormat {
 public:
  explicit Pcapng(ByteSource bytes) : CaptureFormat(std::move(bytes)) {
    if (!next_block())
      throw InputError("is cut off or damaged in its header, and holds no frame; copy it again");
  }

  const CapturedFrame* next() override {
    while (const std::optional<Block> block = next_block()) {
      const auto& [type, body] = *block;
      if (type == packet_block || type == old_packet_block) return packet(type, body);
      if (type == simple_packet_block) return simple_packet(body);
      if (type == statistics_block) note_statistics(body);
      if (type == interface_block && !add_interface(body)) return malformed();
    }
    return nullptr;
  }

  std::uint64_t dropped() const override {
    std::uint64_t sum = dropped_in_earlier_sections_;
    for (const Interface& interface : interfaces_) sum += interface.dropped;
    return sum;
  }

 private:
  struct Block {
    std::uint32_t type;
    Octets body;
  };

  struct Interface {
    LinkType link{};
    std::uint32_t snap_length = 0;
    /// A timestamp in nanoseconds is `stamp * multiplier / divisor`.
    std::uint64_t multiplier = 1000;
    std::uint64_t divisor = 1;
    std::int64_t offset_seconds = 0;
    std::uint64_t dropped = 0;

    /// Applies if_tsresol: a tick is 10^-code seconds, or a negative power of two if the top bit is
    /// set.
    void set_resolution(std::uint8_t code) {
      multiplier = std::nano::den;
      divisor = (code & 0x80) != 0 ? std::uint64_t{1} << std::min(code & 0x7f, 63) : 1;
      // Divide by 10 for each decimal digit. Past 27 digits, `divisor` would soon overflow.
      for (unsigned digit = 0; code < 0x80 && digit < std::min(unsigned{code}, 27U); ++digit)
        multiplier > 1 ? multiplier /= 10 : divisor *= 10;
    }

    std::chrono::nanoseconds time_of(std::uint64_t stamp) const {
      Int128 time = Int128{stamp} * multiplier;
      if (divisor > 1) time /= divisor;
      time += Int128{offset_seconds} * std::nano::den;
      return std::chrono::nanoseconds(
          static_cast<std::int64_t>(std::clamp<Int128>(time, 0, Int128{1} << 62)));
    }
  };

  const CapturedFrame* malformed() { return stop("it is damaged: a block is malformed"); }

  std::optional<Block> next_block() {
    Octets block = source().peek(block_overhead);
    if (block.size() < block_overhead) {
      if (!block.empty()) cut_off();
      return {};
    }
    const auto type = number_at<std::uint32_t>(block, 0);
    if (type == section_block) {
      if (number_at<std::uint32_t>(block, 8) != byte_order_magic) bytes_swapped = !bytes_swapped;
      dropped_in_earlier_sections_ = dropped();
      interfaces_.clear();
    }
    const auto length = number_at<std::uint32_t>(block, 4);
    const bool plausible = length >= block_overhead && length <= max_block_bytes && length % 4 == 0;
    if (plausible) block = source().peek(length);
    if (plausible && block.size() < length) {
      cut_off();
    } else if (!plausible || number_at<std::uint32_t>(block, length - 4) != length) {
      malformed();
    } else {
      source().skip(length);
      return Block{type, block.subspan(8, length - block_overhead)};
    }
    return {};
  }

  template <typename Visit>
  void for_each_option(Octets options, Visit visit) const {
    while (options.size() >= 4) {
      const std::size_t length = number_at<std::uint16_t>(options, 2);
      const std::size_t option_bytes = 4 + (length + 3) / 4 * 4;
      if (option_bytes > options.size()) return;
      visit(number_at<std::uint16_t>(options, 0), options.subspan(4, length));
      options = options.subspan(option_bytes);
    }
  }

  bool add_interface(Octets body) {
    constexpr std::uint16_t if_tsresol = 9;
    constexpr std::uint16_t if_tsoffset = 14;
    if (body.size() < 8 || interfaces_.size() == max_interfaces) return false;
    Interface interface{LinkType{number_at<std::uint16_t>(body, 0)},
                        number_at<std::uint32_t>(body, 4)};
    for_each_option(body.subspan(8), [&](std::uint16_t code, Octets value) {
      if (code == if_tsresol && value.size() == 1) interface.set_resolution(value[0]);
      if (code == if_tsoffset && value.size() == 8)
        interface.offset_seconds = number_at<std::int64_t>(value, 0);
    });
    interfaces_.push_back(interface);
    return true;
  }

  void note_statistics(Octets body) {
    constexpr std::uint16_t dropped_by_interface = 5;
    constexpr std::uint16_t dropped_by_system = 7;
    if (body.size() < 12 || number_at<std::uint32_t>(body, 0) >= interfaces_.size()) return;
    std::uint64_t& count = interfaces_[number_at<std::uint32_t>(body, 0)].dropped = 0;
    for_each_option(body.subspan(12), [&](std::uint16_t code, Octets value) {
      if ((code == dropped_by_interface || code == dropped_by_system) && value.size() == 8)
        count += number_at<std::uint64_t>(value, 0);
    });
  }

  const CapturedFrame* packet(std::uint32_t type, Octets body) {
    constexpr std::size_t header = 20;
    if (body.size() < header) return malformed();
    const std::uint32_t index = type == packet_block ? number_at<std::uint32_t>(body, 0)
                                                     : number_at<std::uint16_t>(body, 0);
    const auto captured_bytes = number_at<std::uint32_t>(body, 12);
    if (index >= interfaces_.size() || captured_bytes > body.size() - header) return malformed();
    const std::uint64_t stamp =
        std::uint64_t{number_at<std::uint32_t>(body, 4)} << 32 | number_at<std::uint32_t>(body, 8);
    frame_ = {interfaces_[index].time_of(stamp), body.subspan(header, captured_bytes),
              std::max(captured_bytes, number_at<std::uint32_t>(body, 16)), interfaces_[index].link,
              index};
    return &frame_;
  }

  /// A simple packet block has no timestamp, so it keeps that of the previous frame.
  const CapturedFrame* simple_packet(Octets body) {
    if (body.size() < 4 || interfaces_.empty()) return malformed();
    const Interface& interface = interfaces_.front();
    const auto length = number_at<std::uint32_t>(body, 0);
    const std::size_t kept_bytes =
        interface.snap_length > 0 ? std::min(length, interface.snap_length) : length;
    frame_ = {frame_.since_epoch, body.subspan(4, std::min(kept_bytes, body.size() - 4)), length,
              interface.link};
    return &frame_;
  }

  std::vector<Interface> interfaces_;
  std::uint64_t dropped_in_earlier_sections_ = 0;
  CapturedFrame frame_;
};

}  // namespace

std::unique_ptr<CaptureFormat> open_pcapng(ByteSource& source) {
  if (big_endian(source.peek(4)) != section_block) return nullptr;
  return std::make_unique<Pcapng>(std::move(source));
}

}  // namespace rocelab
