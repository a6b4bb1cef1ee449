#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/units.hpp"

namespace rocelab {

/// How accurately an engine that runs on a CPU kept time during a run.
struct TimingQuality {
  /// "scheduled", "filler" or "tsc".
  std::string pacing;
  /// The timestamp source: "nic" or "tsc".
  std::string stamps;
  std::vector<unsigned> cores;
  Duration resolution{};
  /// The worst transmit lateness that the engine measured.
  Duration lateness{};
  /// The worst receive timestamp error that the engine measured.
  Duration stamp_lateness{};
  /// How often a polling core was descheduled.
  std::uint64_t descheduled = 0;
  /// The longest time between two polls.
  Duration longest_absence{};
  /// Bursts that the NIC accepted only in part.
  std::uint64_t partial_sends = 0;
  /// Frames that found no buffer.
  std::uint64_t empty_pool = 0;
  /// Frames that found the receive queue full.
  std::uint64_t missed = 0;

  /// Merges in the figures of another port or another experiment.
  void add(const TimingQuality& other) {
    pacing = other.pacing;
    stamps = other.stamps;
    for (const unsigned core : other.cores) {
      if (std::ranges::count(cores, core) == 0) cores.push_back(core);
    }
    for (const auto maximum : {&TimingQuality::resolution, &TimingQuality::lateness,
                               &TimingQuality::stamp_lateness, &TimingQuality::longest_absence})
      this->*maximum = std::max(this->*maximum, other.*maximum);
    for (const auto count : {&TimingQuality::descheduled, &TimingQuality::partial_sends,
                             &TimingQuality::empty_pool, &TimingQuality::missed})
      this->*count += other.*count;
  }
};

}  // namespace rocelab
