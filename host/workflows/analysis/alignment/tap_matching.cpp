#include "workflows/analysis/alignment/tap_matching.hpp"

#include <numeric>
#include <unordered_map>

#include "workflows/analysis/alignment/repetition.hpp"

namespace rocelab::analysis {
namespace {

class TapMatcher {
 public:
  TapMatcher(Window& window, Path& path) : window_(window), path_(path), taps_(path.taps) {}

  void run() {
    assign_taps();
    if (taps_.size() > 1) estimate_lags();
    by_lag_.resize(taps_.size());
    std::iota(by_lag_.begin(), by_lag_.end(), 0);
    std::ranges::stable_sort(by_lag_, {}, [&](std::size_t tap) { return taps_[tap].lag; });
    if (taps_.size() > 1)
      path_.for_each_identity([&](std::span<const Copy> copies) { link_copies(copies); });
    for (const std::size_t tap : by_lag_) {
      set_times(tap);
      if (tap != by_lag_.front()) find_overtaken(tap);
    }
  }

 private:
  bool share_packets(std::size_t one, std::size_t other) const {
    return (taps_[one].shares_packets_with >> other & 1) != 0;
  }

  std::uint8_t tap_of(const Sighting& sighting, unsigned copy) {
    const Dissection& frame = sighting.frame;
    const auto known = std::ranges::find_if(taps_, [&](const Tap& tap) {
      return tap.capture_point == frame.capture_point() && tap.copy == copy;
    });
    if (known != taps_.end()) return static_cast<std::uint8_t>(known - taps_.begin());
    // Any further taps count as the last one.
    if (taps_.size() < Path::max_taps) {
      taps_.push_back({frame.capture_point(), copy, frame.sniffer, sighting.file,
                       sighting.interface_index, frame.erspan_session, frame.vlan, frame.ttl});
    }
    return static_cast<std::uint8_t>(taps_.size() - 1);
  }

  void assign_taps() {
    const std::vector<std::uint8_t> copies = number_copies(window_, path_);
    for (std::size_t place = 0; place < copies.size(); ++place) {
      Sighting& sighting = window_[path_.sightings[place]];
      sighting.tap = tap_of(sighting, copies[place]);
      by_tap_.resize(taps_.size());
      Tap& tap = taps_[sighting.tap];
      if (by_tap_[sighting.tap].empty()) tap.first_stamp = tap.last_stamp = sighting.stamp;
      by_tap_[sighting.tap].push_back(path_.sightings[place]);
      tap.last_stamp = std::max(tap.last_stamp, sighting.stamp);
      tap.has_good_icrc = tap.has_good_icrc || sighting.frame.icrc == Dissection::Icrc::ok;
    }
    by_tap_.resize(taps_.size());
  }

  /// The packets that two taps both saw.
  struct Overlap {
    /// From the tap with the lower index to the other.
    std::vector<Stamp> lags;
    std::size_t sightings = 0;
    /// Their range at the tap with the lower index.
    SightingIndex first = ~0U;
    SightingIndex last = 0;
  };

  std::vector<Overlap> find_overlaps() const {
    const std::size_t count = taps_.size();
    std::vector<Overlap> overlaps(count * count);
    std::vector<std::pair<const Copy*, std::size_t>> seen(count);
    path_.for_each_identity([&](std::span<const Copy> copies) {
      if (copies.size() < 2) return;
      std::ranges::fill(seen, std::pair{nullptr, 0});
      for (const Copy& copy : copies) {
        auto& [first, times] = seen[window_[copy.index].tap];
        if (times++ == 0) first = &copy;
      }
      for (std::size_t one = 0; one < count; ++one) {
        for (std::size_t other = one + 1; other < count && seen[one].second > 0; ++other) {
          // If one tap saw the packet more often, it is not known which of its copies the other
          // saw.
          if (seen[other].second != seen[one].second) continue;
          Overlap& overlap = overlaps[one * count + other];
          overlap.lags.push_back(seen[other].first->stamp - seen[one].first->stamp);
          overlap.sightings += seen[one].second;
          overlap.first = std::min(overlap.first, seen[one].first->index);
          overlap.last = std::max(overlap.last, seen[one].first->index);
        }
      }
    });
    return overlaps;
  }

  /// Whether two taps lie on one path. Taps on parallel links have a few identities in common too,
  /// where a retransmission took the other link.
  bool are_in_series(std::size_t one, std::size_t other, const Overlap& overlap) const {
    if (overlap.lags.empty()) return false;
    if (path_.has_unique_identities || share_packets(one, other) ||
        taps_[one].capture_point == taps_[other].capture_point)
      return true;
    const auto [fewer, more] = std::minmax({by_tap_[one].size(), by_tap_[other].size()});
    if (2 * overlap.sightings >= more) return true;
    // A flow that moves to another link after a timeout is never at both taps at once.
    const bool are_simultaneous = taps_[one].first_stamp <= taps_[other].last_stamp + 50us &&
                                  taps_[other].first_stamp <= taps_[one].last_stamp + 50us;
    const auto in_overlap =
        static_cast<std::size_t>(std::ranges::upper_bound(by_tap_[one], overlap.last) -
                                 std::ranges::lower_bound(by_tap_[one], overlap.first));
    return are_simultaneous
               ? 4 * overlap.sightings >= fewer ||
                     (overlap.sightings >= 16 && 4 * overlap.sightings >= 3 * in_overlap)
               : 10 * overlap.sightings >= 9 * fewer;
  }

  void estimate_lags() {
    const std::size_t count = taps_.size();
    std::vector<Overlap> overlaps = find_overlaps();
    const bool has_naks = path_.reverse != nullptr &&
                          std::ranges::any_of(path_.reverse->sightings, [&](SightingIndex index) {
                            return window_[index].frame.packet.is_sequence_nak();
                          });
    std::vector<std::optional<LagEstimate>> estimates(count * count);
    for (std::size_t one = 0; one < count; ++one) {
      for (std::size_t other = one + 1; other < count; ++other) {
        Overlap& overlap = overlaps[one * count + other];
        if (!are_in_series(one, other, overlap)) continue;
        taps_[one].shares_packets_with |= 1U << other;
        taps_[other].shares_packets_with |= 1U << one;
        const LagEstimate estimate = LagEstimate::of(std::move(overlap.lags));
        estimates[one * count + other] = estimate;
        estimates[other * count + one] = {-estimate.median, estimate.tolerance};
        for (Tap* const tap : {&taps_[one], &taps_[other]}) {
          tap->tolerance = std::max(tap->tolerance, estimate.tolerance);
          tap->usual_deviation = std::max(tap->usual_deviation, estimate.usual_deviation);
        }
        // Either tap lacks more packets than a hop usually drops.
        const std::size_t fewer = std::min(by_tap_[one].size(), by_tap_[other].size());
        may_confuse_rounds_ =
            may_confuse_rounds_ || (has_naks && 50 * (fewer - overlap.sightings) > fewer);
      }
    }
    propagate_lags(estimates);
  }

  /// Each group of connected taps takes its lags from one of them, outwards. That tap keeps its lag
  /// from the previous window, unless another is found to be earlier still. `estimates` has a row
  /// for each tap.
  void propagate_lags(const std::vector<std::optional<LagEstimate>>& estimates) {
    const std::size_t count = taps_.size();
    std::vector<std::size_t> roots(count);
    std::iota(roots.begin(), roots.end(), 0);
    std::ranges::stable_sort(roots, {}, [&](std::size_t tap) { return taps_[tap].lag; });
    std::vector<bool> is_placed(count);
    for (const std::size_t root : roots) {
      if (is_placed[root]) continue;
      is_placed[root] = true;
      std::vector group{root};
      Stamp min_lag{};
      for (std::size_t next = 0; next < group.size(); ++next) {
        for (std::size_t other = 0; other < count; ++other) {
          const std::optional<LagEstimate>& estimate = estimates[group[next] * count + other];
          if (is_placed[other] || !estimate) continue;
          is_placed[other] = true;
          taps_[other].lag = taps_[group[next]].lag + estimate->median;
          min_lag = std::min(min_lag, taps_[other].lag);
          group.push_back(other);
        }
      }
      for (const std::size_t tap : group) taps_[tap].lag -= min_lag;
    }
  }

  Stamp aligned_stamp(SightingIndex index) const {
    return window_[index].stamp - taps_[window_[index].tap].lag;
  }

  /// Links the sightings of one identity, which may be of several transmissions. Each tap in turn
  /// has its sightings matched, in order, with the transmissions that the earlier taps found.
  void link_copies(std::span<const Copy> copies) {
    if (copies.size() < 2) return;
    leaders_.clear();
    for (const std::size_t tap : by_lag_) {
      here_.clear();
      for (const Copy& copy : copies) {
        if (window_[copy.index].tap == tap) here_.push_back(copy.index);
      }
      candidates_.clear();
      std::ranges::copy_if(leaders_, std::back_inserter(candidates_), [&](SightingIndex leader) {
        return share_packets(tap, window_[leader].tap);
      });
      std::ranges::sort(candidates_, {},
                        [&](SightingIndex leader) { return aligned_stamp(leader); });
      const bool is_unambiguous =
          path_.has_unique_identities || (copies.size() == 2 && !may_confuse_rounds_);
      match_in_order(is_unambiguous ? max_queueing_delay
                     : may_confuse_rounds_ && copies.size() == 2
                         ? 8 * taps_[tap].usual_deviation + 80us
                         : std::max<Stamp>(taps_[tap].tolerance, 100us));
    }
  }

  void match_in_order(Stamp tolerance) {
    std::size_t next = 0;
    for (std::size_t at = 0; at < here_.size(); ++at) {
      const SightingIndex index = here_[at];
      const auto lateness = [&](std::size_t candidate) {
        return aligned_stamp(index) - aligned_stamp(candidates_[candidate]);
      };
      // A candidate is passed over for a nearer one only while there are more than are needed.
      while (next < candidates_.size() &&
             (lateness(next) > tolerance ||
              (candidates_.size() - next > here_.size() - at &&
               std::chrono::abs(lateness(next + 1)) < std::chrono::abs(lateness(next)))))
        ++next;
      const bool next_sighting_fits_better =
          next < candidates_.size() && here_.size() - at > candidates_.size() - next &&
          std::chrono::abs(aligned_stamp(here_[at + 1]) - aligned_stamp(candidates_[next])) <
              std::chrono::abs(lateness(next));
      if (next == candidates_.size() || -lateness(next) > tolerance || next_sighting_fits_better) {
        leaders_.push_back(index);
        continue;
      }
      link_copy(window_, index, candidates_[next++]);
    }
  }

  /// Gives a time to the packets that no earlier tap saw. Each is placed between the packets before
  /// and after it at this tap, by the lag of the one before.
  void set_times(std::size_t tap) {
    const bool has_parallel_tap = std::ranges::any_of(by_lag_, [&](std::size_t other) {
      return other != tap && !share_packets(tap, other) &&
             taps_[other].sniffer != taps_[tap].sniffer && !by_tap_[other].empty();
    });
    const Sighting* previous = nullptr;
    Stamp lag = taps_[tap].lag + path_.skew;
    std::vector<Sighting*> unplaced;

    for (const SightingIndex index : by_tap_[tap]) {
      Sighting& sighting = window_[index];
      if (sighting.leader == index) {
        sighting.time = sighting.stamp - lag;
        sighting.hindsight.has_estimated_time = has_parallel_tap || tap != by_lag_.front();
        if (previous != nullptr && previous->clock_period == sighting.clock_period) {
          sighting.time = std::max(sighting.time, previous->time);
          if (tap != by_lag_.front()) sighting.order = previous->order;
        }
        previous = unplaced.emplace_back(&sighting);
        continue;
      }
      const Sighting& leader = window_[sighting.leader];
      for (Sighting* const one : unplaced) {
        if (one->clock_period == leader.clock_period && one->time >= leader.time)
          std::tie(one->time, one->order) = std::pair{leader.time, leader.order - 1};
      }
      unplaced.clear();
      previous = &leader;
      lag = sighting.stamp - leader.time;
    }
  }

  /// Marks each packet that this tap saw after a higher PSN, though its leader's tap did not.
  void find_overtaken(std::size_t tap) {
    // The latest leader of each QP so far.
    std::unordered_map<std::uint32_t, const Sighting*> newest;
    for (const SightingIndex index : by_tap_[tap]) {
      Sighting& leader = window_[window_[index].leader];
      const Packet& packet = leader.frame.packet;
      if (window_[index].leader == index || leader.hindsight.has_estimated_time ||
          packet.is_cnp() || packet.opcode == Opcode::acknowledge)
        continue;
      const Sighting*& newest_leader = newest[leader.direction];
      if (newest_leader == nullptr || newest_leader->number < leader.number) {
        newest_leader = &leader;
      } else if (packet.psn.distance_from(newest_leader->frame.packet.psn) < 0) {
        leader.hindsight.overtaken = true;
      }
    }
  }

  Window& window_;
  Path& path_;
  std::vector<Tap>& taps_;
  /// Whether one tap may have only a packet's original, and another only its retransmission.
  bool may_confuse_rounds_ = false;
  /// The sightings of each tap, in the order of the file.
  std::vector<std::vector<SightingIndex>> by_tap_;
  /// The taps' indices, the earliest first.
  std::vector<std::size_t> by_lag_;
  /// These three hold sightings of the identity that `link_copies` is working on.
  std::vector<SightingIndex> leaders_;
  std::vector<SightingIndex> candidates_;
  std::vector<SightingIndex> here_;
};

}  // namespace

void sort_by_identity(const Window& window, Path& path) {
  path.copies.clear();
  // Some senders give all packets of a QP one ID, so it must vary within a QP.
  std::unordered_map<std::uint32_t, std::uint16_t> first_ids;
  for (const SightingIndex index : path.sightings) {
    const Sighting& sighting = window[index];
    path.copies.push_back({sighting.identity, sighting.stamp, index});
    if (path.has_unique_identities || sighting.frame.ip_id == 0) continue;
    path.has_unique_identities =
        first_ids.try_emplace(sighting.direction, sighting.frame.ip_id).first->second !=
        sighting.frame.ip_id;
  }
  std::ranges::sort(path.copies);
}

void match_taps(Window& window, Path& path) { TapMatcher(window, path).run(); }

}  // namespace rocelab::analysis
