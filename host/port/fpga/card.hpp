#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "wire/units.hpp"

namespace rocelab {

/// Card memory with a copy on the host. Only a sync moves bytes between the two.
class CardBuffer {
 public:
  virtual ~CardBuffer() = default;

  virtual std::span<std::uint8_t> host_copy() = 0;
  /// As the design's AXI master sees it; aligned to 4 KiB.
  virtual std::uint64_t address() const = 0;

  virtual void sync_to_card(std::size_t offset, std::size_t size) = 0;
  virtual void sync_from_card(std::size_t offset, std::size_t size) = 0;
};

struct CardTiming {
  /// The longest from a frame's arrival to a departure that the host commands in answer.
  Duration round_trip{};
  /// On average, from a sent frame's stamp to its first bit, and from a received frame's last bit
  /// to its stamp.
  Duration sending{};
  Duration receiving{};
};

/// Registers and memory: all that the driver knows of a card. Reads and syncs take time on the
/// Loop's clock, which is the design's own counter. Writes are posted, and stay in order.
class Card {
 public:
  virtual ~Card() = default;

  virtual std::uint32_t read(std::uint32_t offset) = 0;
  virtual void write(std::uint32_t offset, std::uint32_t value) = 0;

  /// The buffer must not outlive the card.
  virtual std::unique_ptr<CardBuffer> allocate(std::size_t size) = 0;

  /// False only if no ring holds an unread record. It takes no time; a card with no interrupt line
  /// always says true.
  virtual bool may_have_records() = 0;

  virtual CardTiming timing() const = 0;
};

}  // namespace rocelab
