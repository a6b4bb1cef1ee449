#include "workflows/analysis/alignment/other_frames.hpp"

#include <set>

namespace rocelab::analysis {
namespace {

/// The first copy of each pause frame so far, by time.
using FirstCopies = std::multimap<Stamp, SightingIndex>;

/// Links a pause frame to an equal one that came about `lag` earlier, if there is one.
bool link_to_first_copy(Window& window, SightingIndex index, const FirstCopies& first_copies,
                        Stamp lag, Stamp tolerance, bool of_same_sniffer) {
  constexpr std::size_t max_tries = 16;
  const Sighting& one = window[index];
  auto other = first_copies.lower_bound(one.time - lag - tolerance);
  const auto end = first_copies.upper_bound(one.time - lag + tolerance);
  for (std::size_t tries = 0; tries < max_tries && other != end; ++tries, ++other) {
    const Dissection& first = window[other->second].frame;
    if (first.pause != one.frame.pause || first.source_mac != one.frame.source_mac ||
        (first.sniffer == one.frame.sniffer) != of_same_sniffer)
      continue;
    link_copy(window, index, other->second);
    return true;
  }
  return false;
}

}  // namespace

void align_other_frames(Window& window, const std::vector<Path*>& paths, Stamp resolution) {
  constexpr std::size_t max_lags = 16;
  std::map<std::uint64_t, Stamp> lag_by_sniffer;
  // The lags at which a sniffer repeats its own frames.
  std::set<Stamp> copy_lags;
  for (const Path* const path : paths) {
    for (const Tap& tap : path->taps) {
      const auto [entry, is_new] = lag_by_sniffer.try_emplace(tap.sniffer, tap.lag);
      entry->second = std::min(entry->second, tap.lag);
      if (tap.copy > 0 && copy_lags.size() < max_lags) copy_lags.insert(tap.lag);
    }
  }
  FirstCopies first_copies;
  for (SightingIndex index = 0; index < window.size(); ++index) {
    Sighting& one = window[index];
    if (one.path != nullptr) continue;
    if (const auto lag = lag_by_sniffer.find(one.frame.sniffer); lag != lag_by_sniffer.end())
      one.time -= lag->second;
    if (one.frame.kind != Dissection::Kind::pause) continue;
    const auto is_repeated_at = [&](Stamp lag) {
      return link_to_first_copy(window, index, first_copies, lag,
                                std::max<Stamp>(resolution, 100ns), true);
    };
    if (!link_to_first_copy(window, index, first_copies, 0ns, 2us, false) &&
        std::ranges::none_of(copy_lags, is_repeated_at))
      first_copies.emplace(one.time, index);
  }
}

}  // namespace rocelab::analysis
