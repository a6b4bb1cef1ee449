#pragma once

#include <vector>

#include "port/fpga/card.hpp"
#include "port/loop.hpp"

namespace rocelab {

/// The host's own time, which passes between readings of a card's.
class HostClock {
 public:
  virtual ~HostClock() = default;

  virtual Duration elapsed() const = 0;
  /// Nothing is due for `most`, but a record may come at any time.
  virtual void idle(Duration most) = 0;
};

enum class Fec : std::uint8_t { rs, none };

struct LinkSetup {
  /// The ports to open: this many, from this one on.
  std::size_t first = 0;
  std::size_t ports = 1;
  Fec fec = Fec::rs;
  /// Each port hears itself, within its transceivers.
  bool loopback = false;
  /// For the links to come up.
  Duration patience = 15s;
};

/// The Alveo kernel: its links, its watchdog and its time. The Loop that runs on it must turn at
/// least once in `watchdog`, or the design takes the host for dead and stops sending.
class AlveoCard final : public Card, public TimeSource {
 public:
  static constexpr Duration watchdog = 3s;

  /// Stops and resets whatever ran before. A link that is up as wanted is left so, since a switch
  /// may take seconds to use one again. Throws RunError if one stays down. `identified` is told the
  /// design's count of ports, once it is known to be the right one.
  AlveoCard(CardAccess& device, HostClock& host, const LinkSetup& links,
            const std::function<void(std::size_t)>& identified);
  AlveoCard(const AlveoCard&) = delete;
  AlveoCard& operator=(const AlveoCard&) = delete;
  ~AlveoCard() override;

  /// Before the driver is made.
  void calibrate(const MacDelay& delay) { timing_.mac = delay; }

  /// Throws RunError if the card has gone.
  std::uint32_t read(std::uint32_t offset) override;
  void write(std::uint32_t offset, std::uint32_t value) override { device_.write(offset, value); }
  std::unique_ptr<CardBuffer> allocate(std::size_t size) override { return device_.allocate(size); }
  bool may_have_records() override { return true; }
  CardTiming timing() const override { return timing_; }
  void check() override;

  /// The design's counter as last read, and the host's time since. It is never ahead of the design.
  Time now() const override;
  void advance(Time limit) override;

 private:
  /// Returns whether `holds` has been true for `steadily`, before the links' patience ran out.
  bool await(const std::function<bool()>& holds, Duration steadily);
  void bring_up_links();
  bool is_up(std::size_t port);
  [[noreturn]] void refuse_link(std::size_t port);
  void measure_round_trip();
  void read_time();
  void feed_watchdog();

  CardAccess& device_;
  HostClock& host_;
  LinkSetup links_;
  std::vector<std::size_t> ports_;
  CardTiming timing_;
  /// In the units of the design's time register, past its wraps; and the host's time then.
  std::uint64_t ticks_ = 0;
  Duration read_at_{};
  mutable Time latest_;
  Duration fed_at_{};
};

}  // namespace rocelab
