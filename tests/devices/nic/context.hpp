#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <queue>
#include <tuple>
#include <vector>

#include "clock.hpp"
#include "settings.hpp"

namespace independent_nic {

/// Something that one QP has to do later.
struct Event {
  enum class Kind : std::uint8_t {
    /// Send an ACK or a NAK.
    answer,
    /// The timer of a coalesced ACK runs out.
    ack_timer,
    /// A congestion mark reaches the CNP generator.
    mark,
    /// The CNP generator may send a deferred CNP. `qp` holds the index of the limiter.
    cnp_release,
    /// A CNP reaches the congestion controller.
    cnp,
    /// The reaction time to a NAK or to a READ gap is over.
    recovery,
    timeout
  };

  Time at = 0;
  Kind kind = Kind::answer;
  std::uint32_t qp = 0;
  /// Of an answer: its AETH, and how many PSNs the responder had consumed.
  std::uint8_t syndrome = 0;
  std::uint32_t msn = 0;
  std::int64_t received = 0;
  /// Of a mark: the DSCP of the marked packet.
  std::uint8_t dscp = 0;
  std::uint64_t order = 0;
};

/// Events in order of time, and those of one moment in the order in which they were pushed.
class EventQueue {
 public:
  void push(Event event) {
    event.order = pushed_++;
    heap_.push(event);
  }
  Time next() const { return heap_.empty() ? never : heap_.top().at; }
  Event pop() {
    const Event event = heap_.top();
    heap_.pop();
    return event;
  }

 private:
  struct Later {
    bool operator()(const Event& a, const Event& b) const {
      return std::tie(a.at, a.order) > std::tie(b.at, b.order);
    }
  };

  std::priority_queue<Event, std::vector<Event>, Later> heap_;
  std::uint64_t pushed_ = 0;
};

/// What all parts of one NIC share.
struct Context {
  Context(const Settings& chosen, std::uint64_t seed)
      : settings(chosen),
        random(seed),
        timeout_ticks(random.grid(chosen.timeout.timeout_tick)),
        congestion_ticks(random.grid(chosen.congestion.timer_tick)) {}

  /// A reaction time with its noise: uniform jitter, and now and then a Pareto tail of shape 1.5,
  /// which is cut off at 100 times its scale.
  Time with_noise(Time delay) {
    delay += random.below(settings.port.jitter);
    if (random.chance(settings.port.tail_chance)) {
      const double tail = std::pow(1 - random.uniform(), -1 / 1.5);
      delay += scaled(settings.port.tail_scale, std::min(tail, 100.0));
    }
    return delay;
  }

  Time now = 0;
  double link_rate = 100e9;
  Settings settings;
  Random random;
  Grid timeout_ticks;
  Grid congestion_ticks;
  EventQueue events;
};

}  // namespace independent_nic
