#include "workflows/analysis/alignment/repetition.hpp"

#include <set>

#include "common/quantiles.hpp"

namespace rocelab::analysis {
namespace {

constexpr std::size_t max_copies = Repetition::max_copies;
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
    std::vector<Copy> here;
    path.for_each_identity([&](std::span<const Copy> copies) {
      here.clear();
      std::ranges::copy_if(copies, std::back_inserter(here),
                           [&](const Copy& copy) { return is_wanted(window[copy.index].frame); });
      // All the CNPs of a QP are alike.
      if (!here.empty() && !window[here[0].index].frame.packet.is_cnp()) add_identity(here);
    });
    has_lone_resumed_read_ = has_lone_resumed_read(std::move(reads_));
    if (const std::size_t count = usual_count(); count > 1) {
      repeats_ = std::move(by_count_.at(count));
      measure(count);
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

  void add_identity(std::span<const Copy> copies) {
    // A second run of the program may have all its copies again.
    if (copies.size() > 2) {
      const Stamp limit =
          copies[0].stamp + max_queueing_delay + 2 * (copies[1].stamp - copies[0].stamp);
      copies = {copies.begin(), std::ranges::upper_bound(copies, limit, {}, &Copy::stamp)};
    }
    const Sighting& first = window_[copies[0].index];
    const Packet& packet = first.frame.packet;
    const bool is_repeated = copies.size() > 1;
    const bool had_duplicate = std::ranges::any_of(
        copies, [&](const Copy& copy) { return window_[copy.index].had_duplicate; });
    if (packet.opcode == Opcode::read_request) {
      reads_.push_back({first.direction, packet.reth.address + packet.reth.length, copies[0].index,
                        packet.reth.length, !is_repeated && !had_duplicate});
    }
    has_nak_ = has_nak_ || packet.kind() == PacketKind::nak;
    ++identities_;
    // A packet's copy may have come so quickly that it was removed as a duplicate.
    if (is_repeated || !had_duplicate) first_stamps_.push_back(first.stamp);
    repeated_ += is_repeated ? 1 : 0;
    if (had_duplicate) ++(is_repeated ? repeated_and_duplicated_ : only_duplicated_);
    if (is_repeated && copies.size() <= max_copies)
      std::ranges::copy(copies, by_count_.at(copies.size()).emplace_back().begin());
  }

  /// How many copies a repeated packet usually has. Holes in the taps' captures lower the number,
  /// and retransmissions multiply it.
  std::size_t usual_count() const {
    std::size_t countable = 0;
    for (const std::vector<Repeat>& some : by_count_) countable += some.size();
    const auto is_common = [&](std::size_t count) {
      return !by_count_.at(count).empty() &&
             (has_unique_identities_ ? 20 : 7) * by_count_.at(count).size() >= countable;
    };
    if (is_common(4) && (has_unique_identities_ || !is_common(2))) return 4;
    return is_common(3) ? 3 : is_common(2) ? 2 : 1;
  }

  void measure(std::size_t count) {
    repetition_.lags = {0ns};
    for (std::size_t copy = 1; copy < count; ++copy) {
      std::vector<Stamp> lags;
      lags.reserve(repeats_.size());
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
        static_cast<std::size_t>(std::ranges::count_if(first_stamps_, [&](Stamp stamp) {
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
  /// Those by their number of copies, the stamps of the identities' first copies, and the READ
  /// requests.
  std::array<std::vector<Repeat>, max_copies + 1> by_count_;
  std::vector<Stamp> first_stamps_;
  std::vector<Read> reads_;
  /// The identities with the usual number of copies, by QP and then in the order of the file.
  std::vector<Repeat> repeats_;
  Repetition repetition_;
  /// The range of their first copies' stamps, and how many identities first appear in it.
  Stamp overlap_start_ = Stamp::max();
  Stamp overlap_end_ = Stamp::min();
  std::size_t identities_in_overlap_ = 0;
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
  for (const auto& entry : points) {
    const std::uint64_t point = entry.first;
    const std::uint64_t sniffer = entry.second;
    const Repeats forward(window, path,
                          [&](const Dissection& frame) { return frame.capture_point() == point; });
    if (!forward.may_be_copies()) continue;
    // The opposite direction has another TTL, so take its first capture point of the same sniffer.
    const Path& back = path.reverse != nullptr ? *path.reverse : no_path;
    std::optional<std::uint64_t> back_point;
    const Repeats reverse(window, back, [&](const Dissection& frame) {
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

}  // namespace rocelab::analysis
