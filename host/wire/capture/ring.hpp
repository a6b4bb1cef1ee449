#pragma once

#include <deque>
#include <optional>
#include <set>

#include "common/text.hpp"
#include "wire/capture/dissect.hpp"

namespace rocelab {

/// An event that ends a capture: a NAK, a burst of CNPs or a pause frame.
enum class Trigger : std::uint8_t { nak, cnp, pause };

/// The names of the Trigger values, in order.
Words trigger_names();

struct RingOptions {
  /// How many frames the ring holds.
  std::size_t frames = 200'000;
  /// If this is empty, the ring keeps capturing until it is destroyed.
  std::set<Trigger> triggers;
  /// A burst is this many CNPs within a millisecond.
  std::size_t cnp_burst = 8;
  /// How long capturing continues after a trigger. It ends sooner if half the ring fills first.
  Duration after = 1s;
};

/// A ring buffer of the latest frames' headers, which stops capturing soon after a trigger.
class CaptureRing {
 public:
  struct Entry {
    Time time;
    /// The length of the whole frame.
    std::uint32_t length = 0;
    Frame headers;
  };
  /// The first frame that matched a trigger.
  struct Firing {
    Trigger trigger = Trigger::nak;
    Time time;
    /// The frame's number among all that were seen, counted from 1.
    std::uint64_t frame = 0;
  };

  explicit CaptureRing(RingOptions options) : options_(std::move(options)) {}

  /// `frame` must be a whole Ethernet frame.
  void add(Time time, Octets frame);
  /// Whether capturing has ended.
  bool is_closed(Time now) const;

  const std::deque<Entry>& kept() const { return kept_; }
  std::uint64_t seen() const { return seen_; }
  /// Frames with a bad ICRC. The saved file cannot show these, since it has no payloads.
  std::uint64_t bad_icrcs() const { return bad_icrcs_; }
  const std::optional<Firing>& fired() const { return fired_; }

 private:
  std::optional<Trigger> trigger_of(const Dissection& frame, Time time);

  RingOptions options_;
  std::deque<Entry> kept_;
  /// The times of the latest `cnp_burst` CNPs.
  std::deque<Time> cnp_times_;
  std::uint64_t seen_ = 0;
  std::uint64_t bad_icrcs_ = 0;
  std::optional<Firing> fired_;
};

}  // namespace rocelab
