#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "common/units.hpp"

namespace rocelab {

/// Card memory with a copy on the host. Only a sync moves bytes between the two.
class CardBuffer {
 public:
  virtual ~CardBuffer() = default;

  virtual std::span<std::uint8_t> host_copy() = 0;
  /// The buffer's address on the design's AXI bus, aligned to 4 KiB.
  virtual std::uint64_t address() const = 0;

  virtual void sync_to_card(std::size_t offset, std::size_t size) = 0;
  virtual void sync_from_card(std::size_t offset, std::size_t size) = 0;
};

/// Access to a card's registers and memory. Reads and syncs block. Writes are posted, in order.
class CardAccess {
 public:
  virtual ~CardAccess() = default;

  virtual std::uint32_t read(std::uint32_t offset) = 0;
  virtual void write(std::uint32_t offset, std::uint32_t value) = 0;

  /// The buffer must not outlive the card.
  virtual std::unique_ptr<CardBuffer> allocate(std::size_t size) = 0;
};

/// The latency between the connector and the point where the design takes its timestamps.
struct MacDelay {
  /// The mean time from a sent frame's timestamp until its first bit is at the connector.
  Duration sending{};
  /// The mean time from a received frame's last bit at the connector until its timestamp.
  Duration receiving{};
  /// How far one frame's latency may differ from the mean, besides the rounding to a cycle.
  Duration spread{};

  /// The latency of an ideal MAC, which only has to see a frame's end. The minimum delays in
  /// Reflexes already include it.
  static MacDelay ideal();
  /// How much this MAC adds to those minimum delays.
  Duration excess() const;
};

struct CardTiming {
  /// The longest time that the host needs to react to a frame; see Port::round_trip.
  Duration round_trip{};
  /// The host's time to issue one command.
  Duration command{};
  MacDelay mac;
};

/// A real or simulated card, as the driver sees it. The Loop's clock must be the design's counter.
class Card : public CardAccess {
 public:
  /// A hint that takes no time: false only if no ring holds an unread record. A card with no
  /// interrupt line always returns true.
  virtual bool may_have_records() = 0;

  virtual CardTiming timing() const = 0;

  /// Throws RunError if a fault on the card has invalidated the measurement.
  virtual void check() {}
};

/// Returns how many ports the design has. Throws RunError if it is not the one that this program
/// was built with.
std::size_t check_design(CardAccess& card);

/// Where a port's registers start.
std::uint32_t registers_of(std::size_t port);

}  // namespace rocelab
