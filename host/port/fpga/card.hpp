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

/// Registers and memory. Reads and syncs take time. Writes are posted, and stay in order.
class CardAccess {
 public:
  virtual ~CardAccess() = default;

  virtual std::uint32_t read(std::uint32_t offset) = 0;
  virtual void write(std::uint32_t offset, std::uint32_t value) = 0;

  /// The buffer must not outlive the card.
  virtual std::unique_ptr<CardBuffer> allocate(std::size_t size) = 0;
};

struct MacDelay {
  /// On average, from a sent frame's stamp to its first bit, and from a received frame's last bit
  /// to its stamp.
  Duration sending{};
  Duration receiving{};
  /// How far a frame's may lie from the average, besides the rounding to a cycle.
  Duration spread{};

  /// That of a MAC that only has to see a frame's end. The Port's quickest delays allow for it.
  static MacDelay least();
  /// What it adds to the quickest answer.
  Duration excess() const;
};

struct CardTiming {
  /// The longest from a frame's arrival to a departure that the host commands in answer.
  Duration round_trip{};
  /// What the host itself takes to give one command.
  Duration command{};
  MacDelay mac;
};

/// All that the driver knows of a card. The Loop's clock is the design's own counter.
class Card : public CardAccess {
 public:
  /// False only if no ring holds an unread record. It takes no time; a card with no interrupt line
  /// always says true.
  virtual bool may_have_records() = 0;

  virtual CardTiming timing() const = 0;

  /// Throws RunError if anything has happened to the card that spoils what was measured.
  virtual void check() {}
};

/// Returns how many ports the design has. Throws RunError if it is not the one that this program
/// was built with.
std::size_t check_design(CardAccess& card);

/// Where a port's registers start.
std::uint32_t registers_of(std::size_t port);

}  // namespace rocelab
