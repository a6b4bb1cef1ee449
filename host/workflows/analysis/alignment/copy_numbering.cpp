// Works out which tap made each copy of a frame, where a capture point repeats its frames.

#include <unordered_map>

#include "workflows/analysis/alignment/repetition.hpp"

namespace rocelab::analysis {
namespace {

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

std::vector<std::uint8_t> number_copies(const Window& window, const Path& path) {
  std::vector<std::uint8_t> result(path.sightings.size());
  const auto place_of = [&](SightingIndex index) {
    return static_cast<std::size_t>(std::ranges::lower_bound(path.sightings, index) -
                                    path.sightings.begin());
  };
  for (const auto& entry : path.repetitions) {
    const std::uint64_t point = entry.first;
    const Repetition& repetition = entry.second;
    const auto is_here = [&](SightingIndex index) {
      return window[index].frame.capture_point() == point;
    };
    std::vector<std::optional<std::uint8_t>> numbers(path.sightings.size());
    std::vector<Copy> here;
    path.for_each_identity([&](std::span<const Copy> copies) {
      here.clear();
      std::ranges::copy_if(copies, std::back_inserter(here), is_here, &Copy::index);
      const auto found = CopyNumbering(repetition, here).assign(path.has_unique_identities);
      for (std::size_t at = 0; at < here.size(); ++at)
        numbers[place_of(here[at].index)] = found[at];
    });

    // A frame that only one tap saw goes to the tap whose latest PSN it continues best.
    using Latest = std::array<const Sighting*, Repetition::max_copies>;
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
