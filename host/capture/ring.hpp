#pragma once

#include <deque>
#include <optional>
#include <set>

#include "base/text.hpp"
#include "capture/dissect.hpp"

namespace rocelab {

enum class Alarm : std::uint8_t { nak, cnp, pause };

/// In the order of the enumeration.
Words alarm_names();

struct RingTerms {
  std::size_t frames = 200'000;
  /// With none, the ring turns until the end.
  std::set<Alarm> alarms;
  /// A burst is this many CNPs within a millisecond.
  std::size_t cnp_burst = 8;
  /// How long it goes on after an alarm, unless half of it has been filled by then.
  Duration after = 1s;
};

/// Keeps the headers of the latest frames, and stops turning soon after an alarm.
class CaptureRing {
 public:
  struct Kept {
    Time time;
    std::uint32_t length = 0;
    Frame headers;
  };
  struct Fired {
    Alarm alarm = Alarm::nak;
    Time time;
    /// Counted from 1, over all that were seen.
    std::uint64_t frame = 0;
  };

  explicit CaptureRing(RingTerms terms) : terms_(std::move(terms)) {}

  /// Of a whole Ethernet frame.
  void add(Time time, Octets frame);
  /// Nothing more will be kept from then on.
  bool is_closed(Time now) const;

  const std::deque<Kept>& kept() const { return kept_; }
  std::uint64_t seen() const { return seen_; }
  /// The file cannot show these, since it has no payloads.
  std::uint64_t bad_icrcs() const { return bad_icrcs_; }
  const std::optional<Fired>& fired() const { return fired_; }

 private:
  std::optional<Alarm> alarm_of(const Dissection& frame, Time time);

  RingTerms terms_;
  std::deque<Kept> kept_;
  std::deque<Time> cnps_;
  std::uint64_t seen_ = 0;
  std::uint64_t bad_icrcs_ = 0;
  std::optional<Fired> fired_;
};

}  // namespace rocelab
