#include "workflows/analysis/alignment/aligner.hpp"

#include <fmt/core.h>

#include "wire/perftest_key.hpp"
#include "workflows/analysis/alignment/direction_skew.hpp"
#include "workflows/analysis/alignment/other_frames.hpp"
#include "workflows/analysis/alignment/repetition.hpp"
#include "workflows/analysis/alignment/tap_matching.hpp"
#include "workflows/analysis/flow_direction.hpp"

namespace rocelab::analysis {
namespace {

bool has_shared_packets(const Tap& tap) { return tap.shares_packets_with != 0; }

/// Whether every tap of the path is in another file than every tap of its reverse.
bool is_captured_apart_from_reverse(const Path& path) {
  return path.reverse != nullptr && std::ranges::none_of(path.taps, [&](const Tap& tap) {
           return std::ranges::any_of(path.reverse->taps, [&](const Tap& back) {
             return back.file == tap.file || back.sniffer == tap.sniffer;
           });
         });
}

}  // namespace

Path* Aligner::path_of(const Dissection& frame) {
  const std::pair hosts{IpAddress(frame.source), IpAddress(frame.destination)};
  if (const auto known = paths_by_hosts_.find(hosts); known != paths_by_hosts_.end())
    return known->second;
  Path& path = paths_.emplace_back(Path{hosts.first, hosts.second});
  paths_by_hosts_[hosts] = &path;
  if (const auto back = paths_by_hosts_.find({hosts.second, hosts.first});
      back != paths_by_hosts_.end()) {
    path.reverse = back->second;
    back->second->reverse = &path;
  }
  return &path;
}

void Aligner::add(std::uint64_t number, const CapturedFrame& captured, const Dissection& frame,
                  Stamp resolution) {
  resolution_ = resolution;
  Sighting& sighting = window_.emplace_back(
      Sighting{number, captured.since_epoch, captured.file, captured.interface_index(), frame});
  std::ranges::copy(frame.source, sighting.addresses.begin());
  std::ranges::copy(frame.destination, sighting.addresses.begin() + 16);
  const bool is_roce = frame.kind == Dissection::Kind::roce;
  // Only handshakes need their payload.
  if (is_roce ? frame.packet.is_management() : frame.payload.size() == perftest_key_bytes)
    sighting.payload.assign(frame.payload.begin(), frame.payload.end());
  // Past the limit on connections, the analysis refuses the capture anyway.
  if (is_roce && directions_.size() < 2 * DirectionTable::max_size) {
    sighting.path = path_of(frame);
    sighting.direction = directions_
                             .try_emplace({sighting.path, frame.packet.destination_qp},
                                          static_cast<std::uint32_t>(directions_.size()))
                             .first->second;
    sighting.identity = identity_of(frame);
    if (duplicates_.ends_in_duplicate(window_)) {
      window_.pop_back();
      ++copies_;
      return;
    }
    note_clock(sighting);
  }
  sighting.clock_period = clock_period_;
  if (window_.size() == window_frames) release(window_frames / 2);
}

void Aligner::note_clock(Sighting& sighting) {
  // A multi-queue capturer may write frames out of order by less than this.
  constexpr Stamp min_step = 50us;
  Path& path = *sighting.path;
  const std::uint64_t point = sighting.frame.capture_point();
  const auto newest =
      std::ranges::find(path.newest_stamps, point, &std::pair<std::uint64_t, Stamp>::first);
  if (newest != path.newest_stamps.end()) {
    clock_period_ +=
        std::exchange(newest->second, sighting.stamp) - sighting.stamp >= min_step ? 1 : 0;
  } else if (path.newest_stamps.size() < Path::max_taps) {
    path.newest_stamps.emplace_back(point, sighting.stamp);
  }
  if (window_.size() < 2) return;
  const Sighting& previous = window_[window_.size() - 2];
  if (previous.path == path.reverse && previous.path != nullptr &&
      previous.stamp > sighting.stamp) {
    ++path.steps_back;
    path.max_step_back = std::max(path.max_step_back, previous.stamp - sighting.stamp);
  }
}

std::vector<SightingIndex> Aligner::align() {
  copies_ += duplicates_.remove_repeated_answers(window_);
  for (Path* const path : std::exchange(active_paths_, {})) {
    path->sightings = {};
    path->copies = {};
  }
  for (SightingIndex index = 0; index < window_.size(); ++index) {
    Sighting& sighting = window_[index];
    sighting.leader = sighting.next_copy = index;
    sighting.time = sighting.stamp;
    sighting.order = 2 * sighting.number;
    sighting.hindsight = {.starts_new_run = sighting.hindsight.starts_new_run,
                          .new_run_is_guess = sighting.hindsight.new_run_is_guess};
    if (sighting.path == nullptr) continue;
    if (sighting.path->sightings.empty()) active_paths_.push_back(sighting.path);
    sighting.path->sightings.push_back(index);
  }
  // Each step needs the one before it to be complete for the reverse path too.
  for (Path* const path : active_paths_) sort_by_identity(window_, *path);
  KnownLags known_lags;
  for (Path* const path : active_paths_) find_repetitions(window_, *path, known_lags);
  // A path with few packets may be recognised only by the lags of the others.
  for (Path* const path : active_paths_) {
    if (path->repetitions.empty() && !known_lags.empty())
      find_repetitions(window_, *path, known_lags);
  }
  for (Path* const path : active_paths_) match_taps(window_, *path);
  for (Path* const path : active_paths_) {
    hops_.order_taps(*path, resolution_);
    remove_direction_skew(window_, *path);
    if (is_captured_apart_from_reverse(*path) && !path->reverse->has_other_clock)
      path->has_other_clock = true;
  }
  align_other_frames(window_, active_paths_, resolution_);

  std::vector<SightingIndex> packets;
  for (SightingIndex index = 0; index < window_.size(); ++index) {
    if (window_[index].leader == index) packets.push_back(index);
  }
  if (std::ranges::any_of(active_paths_, [](const Path* path) {
        return path->skew != 0ns || std::ranges::any_of(path->taps, has_shared_packets);
      })) {
    std::ranges::stable_sort(packets, {}, [&](SightingIndex index) {
      const Sighting& one = window_[index];
      return std::tuple{one.clock_period, one.time, one.order};
    });
  } else {
    for (const SightingIndex index : packets) window_[index].time = window_[index].stamp;
  }
  runs_.mark_new_runs(window_, packets);
  suggest_pairs(window_, packets);
  return packets;
}

void Aligner::release(std::size_t frames_left) {
  std::vector<bool> is_released(window_.size());
  std::size_t remaining = window_.size();
  for (const SightingIndex leader : align()) {
    if (remaining <= frames_left) break;
    for (SightingIndex index = leader; !is_released[index]; index = window_[index].next_copy) {
      is_released[index] = true;
      --remaining;
      copies_ += index != leader ? 1 : 0;
    }
    hops_.merge_copies(window_, leader);
    pass_on(window_[leader]);
  }
  std::erase_if(window_, [&](const Sighting& one) {
    return is_released[static_cast<std::size_t>(&one - window_.data())];
  });
}

void Aligner::pass_on(Sighting& packet) {
  Dissection& frame = packet.frame;
  frame.source = Octets(packet.addresses).first(frame.source.size());
  frame.destination = Octets(packet.addresses).subspan(16, frame.destination.size());
  frame.payload = packet.payload;
  packet.hindsight.has_other_clock = packet.path != nullptr && packet.path->has_other_clock;
  runs_.release(packet);
  guessed_runs_ += packet.hindsight.new_run_is_guess ? 1 : 0;
  sink_(packet.number, packet.time, frame, packet.hindsight);
}

void Aligner::finish(Analysis& result) {
  constexpr std::size_t max_warnings = 4;
  release(0);
  result.hops = hops_.finish();
  result.capture.doubled += copies_;
  if (guessed_runs_ > 0) {
    result.warnings.push_back(
        fmt::format("Flows that are repeated whole after a second or more, and count as a second "
                    "run, though the capture cannot tell that from a lost ACK: {}.",
                    guessed_runs_));
  }
  std::size_t warnings = 0;
  for (const Path& path : paths_) {
    if (!path.has_other_clock || warnings++ >= max_warnings) continue;
    const Stamp skew = path.skew - path.reverse->skew;
    const Path& later = skew < 0ns ? *path.reverse : path;
    const std::string hosts =
        fmt::format("from {} to {}", to_text(later.source), to_text(later.destination));
    result.warnings.push_back(fmt::format(
        "The packets {} {}. No delay is measured from one direction to the other.", hosts,
        skew == 0ns
            ? "are in another file than their answers, so their clocks may differ"
            : fmt::format(
                  "are stamped by a clock that is {} or more ahead of the opposite direction's",
                  to_text(Duration(std::min<Stamp>(std::chrono::abs(skew), 24h))))));
  }
}

}  // namespace rocelab::analysis
