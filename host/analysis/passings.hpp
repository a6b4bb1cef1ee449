#pragma once

#include <deque>

#include "analysis/moment.hpp"
#include "capture/dissect.hpp"

namespace rocelab::analysis {

/// The latest time that a packet passed the capture point.
struct Passing {
  Moment moment;
  Psn psn;
  std::uint16_t ip_id = 0;
  /// A bit for each vantage that has seen this sending.
  std::uint8_t vantages = 0;
  bool corrupt = false;
  /// It came after one that should have followed it.
  bool late = false;
  bool awaits_answer = false;
  /// How often it has passed, and how many packets of payload the capture had had by then.
  std::uint16_t round = 1;
  std::uint64_t payloads_before = 0;
};

/// The recent packets of one direction that have PSNs of their own: its requests, or its READ
/// responses.
class Passings {
 public:
  bool empty() const { return recent_.empty(); }
  /// At or before the newest, which is what "retransmitted" means.
  bool is_behind(Psn psn) const { return !empty() && psn.distance_from(newest()) <= 0; }
  Psn newest() const { return newest_; }

  const Passing* find(Psn psn) const;
  Passing* find(Psn psn);
  /// The nearest that follows `psn`, or null.
  const Passing* after(Psn psn) const;

  /// Returns it as it is kept, with its round.
  Passing& note(const Passing& passing);
  /// Those before this may be forgotten.
  void settle(Psn psn) { settled_ = psn; }

 private:
  static constexpr std::size_t most_kept = 16'384;

  std::size_t place_of(Psn psn) const;
  Passing& note_again(Passing passing);

  /// In the order of their PSNs.
  std::deque<Passing> recent_;
  Psn newest_;
  std::optional<Psn> settled_;
  std::size_t since_trimming_ = 0;
  Passing unkept_;
};

}  // namespace rocelab::analysis
