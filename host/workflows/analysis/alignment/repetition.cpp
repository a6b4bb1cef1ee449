#include "workflows/analysis/alignment/repetition.hpp"

#include <set>
#include <unordered_map>

#include "common/quantiles.hpp"

namespace rocelab::analysis {
namespace {

constexpr std::size_t max_copies = 4;
/// No retransmission timer is shorter.
constexpr Stamp min_timeout = 7us;

struct Read {
  std::uint32_t direction = 0;
  std::uint64_t end_address = 0;
  SightingIndex index = 0;
  std::uint32_t length = 0;
  bool is_seen_once = false;

  friend auto operator<=>(const Read&, const Read&) = default;
};

/// Whether a READ asks for the rest of an earlier one, and is seen only once. The repeats around it
/// are then a real retransmission, since a second tap would have repeated it too.
bool has_lone_resumed_read(std::vector<Read> reads) {
  std::ranges::sort(reads);
  return std::ranges::adjacent_find(reads, [](const Read& earlier, const Read& later) {
           return earlier.direction == later.direction &&
                  earlier.end_address == later.end_address && later.length < earlier.length &&
                  later.is_seen_once;
         }) != reads.end();
}

/// The evidence of how one capture point repeats the frames of a path.
class Repeats {
 public:
  template <typename IsWanted>
  Repeats(const Window& window, const Path& path, IsWanted is_wanted)
      : window_(window), has_unique_identities_(path.has_unique_identities) {
    std::array<std::vector<Repeat>, max_copies + 1> by_count;
    std::vector<Stamp> first_stamps;
    std::vector<Read> reads;
    path.for_each_identity([&](std::span<const Copy> copies) {
      Repeat repeat;
      std::size_t count = 0;
      bool had_duplicate = false;
      for (const Copy& copy : copies) {
        if (!is_wanted(window[copy.index].frame)) continue;
        // A second run of the program may have all its copies again.
        if (count > 1 && copy.stamp - repeat[0].stamp >
                             max_queueing_delay + 2 * (repeat[1].stamp - repeat[0].stamp))
          break;
        if (count < max_copies) repeat.at(count) = copy;
        had_duplicate = had_duplicate || window[copy.index].had_duplicate;
        ++count;
      }
      if (count == 0) return;
      // All the CNPs of a QP are alike.
      const Packet& packet = window[repeat[0].index].frame.packet;
      if (packet.is_cnp()) return;
      if (packet.opcode == Opcode::read_request) {
        reads.push_back({window[repeat[0].index].direction,
                         packet.reth.address + packet.reth.length, repeat[0].index,
                         packet.reth.length, count == 1 && !had_duplicate});
      }
      has_nak_ = has_nak_ || packet.kind() == PacketKind::nak;
      ++identities_;
      // A packet's copy may have come so quickly that it was removed as a duplicate.
      if (count > 1 || !had_duplicate) first_stamps.push_back(repeat[0].stamp);
      repeated_ += count > 1 ? 1 : 0;
      if (had_duplicate) ++(count > 1 ? repeated_and_duplicated_ : only_duplicated_);
      if (count > 1 && count <= max_copies) by_count.at(count).push_back(repeat);
    });

    has_lone_resumed_read_ = has_lone_resumed_read(std::move(reads));

    // Holes in the taps' captures lower the number of copies, and retransmissions multiply it.
    std::size_t countable = 0;
    for (const std::vector<Repeat>& some : by_count) countable += some.size();
    const auto is_common = [&](std::size_t count) {
      return !by_count.at(count).empty() &&
             (has_unique_identities_ ? 20 : 7) * by_count.at(count).size() >= countable;
    };
    for (std::size_t count = max_copies; count >= 2 && repeats_.empty(); --count) {
      if (!is_common(count) || (count == 4 && !has_unique_identities_ && is_common(2))) continue;
      repeats_ = std::move(by_count.at(count));
      measure(count, first_stamps);
    }
  }

  bool is_empty() const { return identities_ == 0; }
  const Repetition& repetition() const { return repetition_; }
  Stamp lag() const { return repetition_.lags.at(1); }

  bool is_mostly_repeated() const {
    return 2 * (repeated_ + (duplicates_are_copies() ? only_duplicated_ : 0)) >= identities_;
  }

  /// Whether enough frames are repeated for copies to be possible at all.
  bool may_be_copies() const {
    if (repeats_.empty() || 2 * repeated_ < identities_in_overlap_) return false;
    // A program that is run again may send the very same frames, but only after a while.
    return !follows_as_a_whole() || spans_files() || lag() < 100ms;
  }

  /// Whether the repeats cannot be retransmissions. `reverse` are those of the opposite direction.
  bool are_copies(const Repeats& reverse) const {
    if (!may_be_copies()) return false;
    if (has_unique_identities_) return 4 * repeated_ >= identities_;
    // In a long capture, one of the taps may just have missed that request.
    if (repeats_.size() < 256 && (has_lone_resumed_read_ || reverse.has_lone_resumed_read_))
      return false;
    // Every frame comes twice, and some second copies are merely slower than the rest.
    if (8 * only_duplicated_ >= identities_ && duplicates_are_copies() && is_mostly_repeated() &&
        (repeats_.size() >= 3 || lag() < min_timeout))
      return true;
    if (repeats_.size() < 3) return false;
    const Stamp quickest_retransmission = reverse.has_nak_ ? 1us : 2us;
    if (lag() <= quickest_retransmission || count_stale_acks() >= 2) return true;
    if (reverse.has_nak_ &&
        4 * (reverse.repeated_ + reverse.only_duplicated_) < reverse.identities_)
      return false;
    if (count_overtakings() >= std::max<std::size_t>(3, repeats_.size() / 20)) return true;

    // The remaining signs need most frames of both directions to be repeated, at a steady lag.
    // READs that are repeated after a loss have no steady lag, since each has waited for another
    // time.
    if (!is_mostly_repeated() ||
        (reverse.is_empty() ? repeats_.size() < 8 : !reverse.is_mostly_repeated()) ||
        !has_steady_lag_)
      return false;
    const std::vector<Stamp> pauses = pauses_after_repeats();
    // A requester that timed out sends its next packet as soon as the repeated one is answered.
    if (pauses.size() >= 3) return lag() < min_timeout || median(pauses) > lag() / 8;
    // Otherwise the whole exchange is repeated at once, with the same lag in both directions.
    return spans_files() ||
           (!reverse.repeats_.empty() && repeats_.size() >= 8 && lag() < 50ms &&
            std::chrono::abs(lag() - reverse.lag()) <= (lag() < 100us ? 5ns : lag() / 8));
  }

 private:
  using Repeat = std::array<Copy, max_copies>;

  void measure(std::size_t count, const std::vector<Stamp>& first_stamps) {
    repetition_.lags = {0ns};
    for (std::size_t copy = 1; copy < count; ++copy) {
      std::vector<Stamp> lags;
      for (const Repeat& repeat : repeats_) lags.push_back(repeat.at(copy).stamp - repeat[0].stamp);
      const LagEstimate estimate = LagEstimate::of(std::move(lags));
      if (copy == 1) has_steady_lag_ = estimate.usual_deviation <= estimate.median / 64 + 1us;
      repetition_.lags.push_back(estimate.median);
      repetition_.tolerance = std::max(repetition_.tolerance, estimate.tolerance);
    }
    for (const Repeat& repeat : repeats_) {
      overlap_start_ = std::min(overlap_start_, repeat[0].stamp);
      overlap_end_ = std::max(overlap_end_, repeat[0].stamp);
    }
    identities_in_overlap_ =
        static_cast<std::size_t>(std::ranges::count_if(first_stamps, [&](Stamp stamp) {
          return stamp >= overlap_start_ && stamp <= overlap_end_;
        }));
    std::ranges::sort(repeats_, {}, [&](const Repeat& repeat) {
      return std::pair{window_[repeat[0].index].direction, repeat[0].index};
    });
  }

  /// Whether a duplicate may be a packet's second copy that came quickly. If the repeated packets
  /// have duplicates too, then the mirror makes those of everything.
  bool duplicates_are_copies() const { return 8 * repeated_and_duplicated_ <= repeated_; }
  /// Whether the repeats begin only after the last first copy.
  bool follows_as_a_whole() const { return overlap_start_ + lag() > overlap_end_; }
  bool spans_files() const {
    const Repeat& repeat = repeats_[repeats_.size() / 2];
    return window_[repeat[0].index].file != window_[repeat[1].index].file;
  }
  bool is_same_qp(std::size_t one, std::size_t other) const {
    return other < repeats_.size() &&
           window_[repeats_[one][0].index].direction == window_[repeats_[other][0].index].direction;
  }

  /// The times from the repeat of a packet to the first copy of the QP's next, where that comes
  /// later.
  std::vector<Stamp> pauses_after_repeats() const {
    std::vector<Stamp> pauses;
    for (std::size_t at = 0; at + 1 < repeats_.size(); ++at) {
      if (is_same_qp(at, at + 1) && repeats_[at + 1][0].index > repeats_[at][1].index)
        pauses.push_back(repeats_[at + 1][0].stamp - repeats_[at][1].stamp);
    }
    return pauses;
  }

  /// Counts the ACKs that are repeated after one with a higher MSN, which no responder does.
  std::size_t count_stale_acks() const {
    std::size_t count = 0;
    for (std::size_t at = 0; at + 1 < repeats_.size(); ++at) {
      const Packet& ack = window_[repeats_[at][0].index].frame.packet;
      const Packet& next = window_[repeats_[at + 1][0].index].frame.packet;
      const bool is_stale = is_same_qp(at, at + 1) && ack.is_ack() && next.is_ack() &&
                            next.aeth.msn > ack.aeth.msn &&
                            repeats_[at + 1][0].index < repeats_[at][1].index;
      count += is_stale ? 1 : 0;
    }
    // A lost ACK may bring a few such repeats from a responder that replays its ACKs.
    return 2 * repeated_ >= identities_ ? count : 0;
  }

  /// Counts the new packets that come between the repeats of two packets which were both
  /// outstanding. A requester that goes back finishes its retransmissions before it sends anything
  /// new.
  std::size_t count_overtakings() const {
    std::size_t count = 0;
    std::size_t newer = 0;
    for (std::size_t at = 0; at + 1 < repeats_.size(); ++at) {
      const SightingIndex repeat = repeats_[at][1].index;
      if (!is_same_qp(at, at + 1) || repeats_[at + 1][0].index > repeat) continue;
      newer = std::max(newer, at + 1);
      while (is_same_qp(at, newer) && repeats_[newer][0].index < repeat) ++newer;
      count +=
          is_same_qp(at, newer) && repeats_[newer][0].index < repeats_[at + 1][1].index ? 1 : 0;
    }
    return count;
  }

  const Window& window_;
  bool has_unique_identities_;
  bool has_nak_ = false;
  bool has_lone_resumed_read_ = false;
  bool has_steady_lag_ = false;
  std::size_t identities_ = 0;
  /// The identities with more than one sighting.
  std::size_t repeated_ = 0;
  /// The identities that had a duplicate within a microsecond, with and without a later sighting.
  std::size_t repeated_and_duplicated_ = 0;
  std::size_t only_duplicated_ = 0;
  /// Those with the usual number of copies, by QP and then in the order of the file.
  std::vector<Repeat> repeats_;
  Repetition repetition_;
  /// The range of their first copies' stamps, and how many identities first appear in it.
  Stamp overlap_start_ = Stamp::max();
  Stamp overlap_end_ = Stamp::min();
  std::size_t identities_in_overlap_ = 0;
};

/// Numbers the sightings of one identity at one capture point. Those that fit no other stay empty.
class CopyNumbering {
 public:
  CopyNumbering(const Repetition& repetition, const std::vector<Copy>& copies)
      : repetition_(repetition), copies_(copies), numbers_(copies.size()) {}

  std::vector<std::optional<std::uint8_t>> assign(bool is_one_packet) {
    const std::size_t count = repetition_.lags.size();
    // A queue may hold one copy far longer than usual.
    const bool is_complete =
        copies_.size() == count &&
        (is_one_packet || copies_.back().stamp - copies_.front().stamp <
                              repetition_.lags.back() + repetition_.tolerance + 100us);
    for (std::size_t first = 0; first < copies_.size(); ++first) {
      if (is_complete) numbers_[first] = first;
      if (numbers_[first]) continue;
      // The packet's first copies may be missing, so try each number for this one.
      std::vector<std::pair<std::size_t, std::size_t>> best;
      for (std::size_t number = 0; number + 1 < count; ++number) {
        if (auto found = later_copies(first, number);
            found.size() > std::max<std::size_t>(best.size(), 1))
          best = std::move(found);
      }
      for (const auto& [place, number] : best) numbers_[place] = number;
    }
    return std::move(numbers_);
  }

 private:
  /// The places and numbers of a packet's copies, if the one at `first` has this `number`.
  std::vector<std::pair<std::size_t, std::size_t>> later_copies(std::size_t first,
                                                                std::size_t number) const {
    constexpr std::size_t reach = 8;
    std::vector found{std::pair{first, number}};
    for (std::size_t next = number + 1; next < repetition_.lags.size(); ++next) {
      const Stamp due = copies_[first].stamp + repetition_.lags[next] - repetition_.lags[number];
      const auto middle = static_cast<std::size_t>(
          std::ranges::lower_bound(copies_, due, {}, &Copy::stamp) - copies_.begin());
      std::optional<std::size_t> nearest;
      Stamp min_error = repetition_.tolerance + 1ns;
      for (std::size_t place = std::max(found.back().first + 1, middle - std::min(middle, reach));
           place < std::min(copies_.size(), middle + reach); ++place) {
        const Stamp error = std::chrono::abs(copies_[place].stamp - due);
        if (!numbers_[place] && error < min_error)
          std::tie(nearest, min_error) = std::pair{place, error};
      }
      if (nearest) found.emplace_back(*nearest, next);
    }
    return found;
  }

  const Repetition& repetition_;
  const std::vector<Copy>& copies_;
  std::vector<std::optional<std::uint8_t>> numbers_;
};

}  // namespace

void find_repetitions(const Window& window, Path& path, KnownLags& known_lags) {
  std::set<std::pair<std::uint64_t, std::uint64_t>> points;
  for (std::size_t at = 1; at < path.copies.size() && points.size() < Path::max_taps; ++at) {
    if (path.copies[at].identity != path.copies[at - 1].identity) continue;
    const Dissection& frame = window[path.copies[at].index].frame;
    points.emplace(frame.capture_point(), frame.sniffer);
  }
  const Path no_path;
  for (const auto& [point, sniffer] : points) {
    const Repeats forward(window, path, [point = point](const Dissection& frame) {
      return frame.capture_point() == point;
    });
    if (!forward.may_be_copies()) continue;
    // The opposite direction has another TTL, so take its first capture point of the same sniffer.
    const Path& back = path.reverse != nullptr ? *path.reverse : no_path;
    std::optional<std::uint64_t> back_point;
    const Repeats reverse(window, back, [&, sniffer = sniffer](const Dissection& frame) {
      if (!back_point && frame.sniffer == sniffer) back_point = frame.capture_point();
      return frame.capture_point() == back_point;
    });
    const auto is_like_reverse = [&] {
      const auto [shorter, longer] = std::minmax({forward.lag(), reverse.lag()});
      return longer <= 2 * shorter + 50us;
    };
    const Stamp slack = forward.lag() / 8;
    const auto known = known_lags.lower_bound({sniffer, forward.lag() - slack});
    const bool is_like_other_path =
        known != known_lags.end() && *known <= std::pair{sniffer, forward.lag() + slack};
    if (path.repetitions.contains(point) || forward.are_copies(reverse) || is_like_other_path ||
        (reverse.are_copies(forward) && (forward.is_mostly_repeated() || is_like_reverse()))) {
      path.repetitions[point] = forward.repetition();
      for (const Stamp lag : forward.repetition().lags) known_lags.emplace(sniffer, lag);
    }
  }
}

std::vector<std::uint8_t> number_copies(const Window& window, const Path& path) {
  std::vector<std::uint8_t> result(path.sightings.size());
  const auto place_of = [&](SightingIndex index) {
    return static_cast<std::size_t>(std::ranges::lower_bound(path.sightings, index) -
                                    path.sightings.begin());
  };
  for (const auto& [point, repetition] : path.repetitions) {
    const auto is_here = [&, point = point](SightingIndex index) {
      return window[index].frame.capture_point() == point;
    };
    std::vector<std::optional<std::uint8_t>> numbers(path.sightings.size());
    std::vector<Copy> here;
    path.for_each_identity([&, &repetition = repetition](std::span<const Copy> copies) {
      here.clear();
      std::ranges::copy_if(copies, std::back_inserter(here), is_here, &Copy::index);
      const auto found = CopyNumbering(repetition, here).assign(path.has_unique_identities);
      for (std::size_t at = 0; at < here.size(); ++at)
        numbers[place_of(here[at].index)] = found[at];
    });

    // A frame that only one tap saw goes to the tap whose latest PSN it continues best.
    using Latest = std::array<const Sighting*, max_copies>;
    std::unordered_map<std::uint64_t, Latest> latest_by_stream;
    for (std::size_t place = 0; place < numbers.size(); ++place) {
      if (!is_here(path.sightings[place])) continue;
      const Sighting& sighting = window[path.sightings[place]];
      const Packet& packet = sighting.frame.packet;
      Latest& latest = latest_by_stream[std::uint64_t{sighting.direction} << 2 |
                                        (packet.is_cnp()              ? 2
                                         : packet.is_from_requester() ? 1
                                                                      : 0)];
      const auto misfit = [&](const Sighting* previous) {
        constexpr std::int32_t unknown = 64;
        if (previous == nullptr) return std::pair{unknown, std::uint64_t{0}};
        return std::pair{std::abs(packet.psn.distance_from(previous->frame.packet.psn + 1)),
                         sighting.number - previous->number};
      };
      const auto candidates = std::span(latest).first(repetition.lags.size());
      result[place] = numbers[place].value_or(static_cast<std::uint8_t>(
          std::ranges::min_element(candidates, {}, misfit) - candidates.begin()));
      latest.at(result[place]) = &sighting;
    }
  }
  return result;
}

}  // namespace rocelab::analysis
