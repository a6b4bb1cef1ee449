#pragma once

#include <map>
#include <utility>

#include "wire/capture/dissect.hpp"
#include "workflows/analysis/hindsight.hpp"

namespace rocelab::analysis {

/// A capture's timestamp, or a difference of two.
using Stamp = std::chrono::nanoseconds;
/// An index into a Window.
using SightingIndex = std::uint32_t;

struct Path;

/// One captured frame. Several taps make several sightings of one packet.
struct Sighting {
  std::uint64_t number = 0;
  Stamp stamp{};
  std::uint16_t file = 0;
  std::uint16_t interface_index = 0;
  /// Its spans are invalid while the sighting waits. The next two members keep their bytes.
  Dissection frame;
  std::array<std::uint8_t, 32> addresses{};
  Frame payload;
  /// Null unless this is a RoCEv2 packet.
  Path* path = nullptr;
  /// Equal for all copies of a packet, and for its retransmissions unless the IPv4 ID tells them
  /// apart.
  std::uint64_t identity = 0;
  /// Whether the DuplicateFilter has removed a duplicate of this sighting.
  bool had_duplicate = false;
  /// Whether this is an ACK, a NAK or a CNP that the same one has just preceded.
  bool repeats_answer = false;
  /// Numbers the pairs of a path and a destination QP, from 0.
  std::uint32_t direction = 0;
  /// Counts the steps back of the capture's clock. Frames are never sorted across one.
  std::uint32_t clock_period = 0;

  // The remaining members are worked out anew for each window.
  /// An index into Path::taps.
  std::uint8_t tap = 0;
  /// The sighting that stands for the packet: that of the tap with the earliest clock.
  SightingIndex leader = 0;
  /// Links a leader's other copies. The last one holds its own index.
  SightingIndex next_copy = 0;
  /// A leader's time on the common clock, and its rank among equal times. That is twice its frame
  /// number, which leaves room for a packet that only another tap saw.
  Stamp time{};
  std::uint64_t order = 0;
  Hindsight hindsight;
};

/// Consecutive frames of a capture, in the order of its files.
using Window = std::vector<Sighting>;

/// Makes a sighting one more copy of the packet that `leader` stands for.
inline void link_copy(Window& window, SightingIndex index, SightingIndex leader) {
  const SightingIndex second = std::exchange(window[leader].next_copy, index);
  window[index].leader = leader;
  window[index].next_copy = second == leader ? index : second;
}

/// A place where the packets of a path were captured.
struct Tap {
  std::uint64_t capture_point = 0;
  /// If nothing but their times tells the copies of a frame apart, this counts them from 0.
  unsigned copy = 0;
  /// These fields of the first sighting name the tap and place it.
  std::uint64_t sniffer = 0;
  std::uint16_t file = 0;
  std::uint16_t interface_index = 0;
  std::optional<std::uint16_t> erspan_session;
  std::optional<std::uint16_t> vlan;
  std::uint8_t ttl = 0;

  /// How much later it usually stamps a packet than the path's earliest tap. That is the sum of its
  /// clock's offset and the time that the packet takes between the two.
  Stamp lag{};
  /// How far a packet's lag may differ from that, and how far it usually does.
  Stamp tolerance{};
  Stamp usual_deviation{};
  /// A bit for each tap that sees the same packets. Taps on parallel links do not.
  std::uint32_t shares_packets_with = 0;
  bool has_good_icrc = false;
  /// The range of its stamps in the current window.
  Stamp first_stamp{};
  Stamp last_stamp{};
};

/// How a capture point repeats every frame, as in a file that was merged from several taps.
struct Repetition {
  static constexpr std::size_t max_copies = 4;
  /// The usual time from the first copy to each copy. The first is zero.
  std::vector<Stamp> lags;
  Stamp tolerance{};
};

/// The part of a sighting by which its copies are found.
struct Copy {
  std::uint64_t identity = 0;
  Stamp stamp{};
  SightingIndex index = 0;

  friend auto operator<=>(const Copy&, const Copy&) = default;
};

/// The packets from one host to another, and the taps that see them.
struct Path {
  static constexpr std::size_t max_taps = 32;

  IpAddress source;
  IpAddress destination;
  Path* reverse = nullptr;
  std::vector<Tap> taps;
  /// Keyed by capture point.
  std::map<std::uint64_t, Repetition> repetitions;
  /// How much later this path is stamped than its reverse, beyond what the packets took.
  Stamp skew{};
  bool has_other_clock = false;
  /// The newest stamp of each capture point, by which a step of its clock is noticed.
  std::vector<std::pair<std::uint64_t, Stamp>> newest_stamps;
  /// How often, and by how much at most, a frame had an earlier stamp than the frame just before it
  /// in the file, which was of the reverse path.
  std::uint64_t steps_back = 0;
  Stamp max_step_back{};

  // The remaining members describe the current window.
  std::vector<SightingIndex> sightings;
  /// The same sightings, sorted so that those of one identity are together and in order of time.
  std::vector<Copy> copies;
  /// Whether the sender numbers its packets with IPv4 IDs, so that no two have the same identity.
  bool has_unique_identities = false;

  /// Calls `visit` with each span of `copies` that has one identity.
  template <typename Visit>
  void for_each_identity(Visit visit) const {
    for (auto first = copies.begin(); first != copies.end();) {
      const auto end = std::find_if(
          first, copies.end(), [&](const Copy& one) { return one.identity != first->identity; });
      visit(std::span(first, end));
      first = end;
    }
  }
};

/// No switch holds a packet for longer than this, since its PFC watchdog would drop it.
inline constexpr Stamp max_queueing_delay = 400ms;

/// The median of some lags, and how far from it a lag may plausibly be.
struct LagEstimate {
  Stamp median{};
  Stamp tolerance{};
  /// Half of the lags are this near to the median.
  Stamp usual_deviation{};

  /// `lags` must not be empty.
  static LagEstimate of(std::vector<Stamp> lags) {
    std::ranges::sort(lags);
    const Stamp median = lags[lags.size() / 2];
    std::erase_if(lags,
                  [&](Stamp lag) { return std::chrono::abs(lag - median) > max_queueing_delay; });
    const std::size_t outliers = lags.size() / 100;
    const Stamp deviation =
        std::max(median - lags[outliers], lags[lags.size() - 1 - outliers] - median);
    return {median, 2 * deviation + 2us, (lags[3 * lags.size() / 4] - lags[lags.size() / 4]) / 2};
  }
};

}  // namespace rocelab::analysis
