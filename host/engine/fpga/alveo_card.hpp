#pragma once

#include <vector>

#include "engine/fpga/card.hpp"
#include "engine/loop.hpp"

namespace rocelab {

/// The host's clock, which interpolates between readings of the card's.
class HostClock {
 public:
  virtual ~HostClock() = default;

  virtual Duration elapsed() const = 0;
  /// Lets the host idle for at most `most`. A record may arrive at any time.
  virtual void idle(Duration most) = 0;
};

enum class Fec : std::uint8_t { rs, none };

struct LinkSetup {
  /// The first port to open.
  std::size_t first = 0;
  /// The number of ports to open.
  std::size_t ports = 1;
  Fec fec = Fec::rs;
  /// Loop each port back to itself inside its transceivers.
  bool loopback = false;
  /// How long to wait for the links to come up.
  Duration timeout = 15s;
};

/// Manages the design on an Alveo card: its links, its watchdog and its clock. The Loop must
/// iterate at least once in every `watchdog`, or the design assumes that the host has died, and
/// stops sending.
class AlveoCard final : public Card, public TimeSource, private boost::noncopyable {
 public:
  static constexpr Duration watchdog = 3s;

  /// Stops and resets whatever ran before. A link that is already up with the right settings is
  /// left up, since a switch may take seconds to resume using it. Throws RunError if a link stays
  /// down. `identified` is called with the design's number of ports once the design has been
  /// recognised.
  AlveoCard(CardAccess& device, HostClock& host, const LinkSetup& links,
            const std::function<void(std::size_t)>& identified);
  ~AlveoCard() override;

  /// Sets the MAC's latency. Call this before creating the FpgaEngine.
  void calibrate(const MacDelay& delay) { timing_.mac = delay; }

  /// Throws RunError if the card has disappeared from the bus.
  std::uint32_t read(std::uint32_t offset) override;
  void write(std::uint32_t offset, std::uint32_t value) override { device_.write(offset, value); }
  std::unique_ptr<CardBuffer> allocate(std::size_t size) override { return device_.allocate(size); }
  bool may_have_records() override { return true; }
  CardTiming timing() const override { return timing_; }
  void check() override;

  /// The design's counter as last read, plus the host's time since. It is never ahead of the
  /// design.
  Time now() const override;
  void advance(Time limit) override;

 private:
  /// Waits until `condition` has stayed true for `steady_for`. Returns false if LinkSetup::timeout
  /// expires.
  bool await(const std::function<bool()>& condition, Duration steady_for);
  void bring_up_links();
  bool is_up(std::size_t port);
  [[noreturn]] void throw_link_down(std::size_t port);
  void measure_round_trip();
  void read_time();
  void feed_watchdog();

  CardAccess& device_;
  HostClock& host_;
  LinkSetup links_;
  /// The design's indices of the open ports.
  std::vector<std::size_t> ports_;
  CardTiming timing_;
  /// The design's time register, extended to 64 bits.
  std::uint64_t ticks_ = 0;
  /// The host's time when `ticks_` was read.
  Duration read_at_{};
  /// The last result of `now`, which keeps it from going backwards.
  mutable Time latest_;
  /// The host's time when the watchdog was last fed.
  Duration fed_at_{};
};

}  // namespace rocelab
