#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "wire/units.hpp"

namespace rocelab {

/// How well an engine that runs on a processor kept time.
struct Exactness {
  /// "scheduled", "filler" or "tsc"; and "nic" or "tsc".
  std::string pacing;
  std::string stamps;
  std::vector<unsigned> cores;
  Duration resolution{};
  /// The most that a frame left late, and that one was stamped late, on the engine's own account.
  Duration lateness{};
  Duration stamp_lateness{};
  /// Times that a polling core was away for long, and the longest.
  std::uint64_t descheduled = 0;
  Duration longest_absence{};
  std::uint64_t partial_sends = 0;
  std::uint64_t empty_pool = 0;
  std::uint64_t missed = 0;

  /// Takes in that of another port, or of another experiment.
  void add(const Exactness& other) {
    pacing = other.pacing;
    stamps = other.stamps;
    for (const unsigned core : other.cores) {
      if (std::ranges::count(cores, core) == 0) cores.push_back(core);
    }
    for (const auto most : {&Exactness::resolution, &Exactness::lateness,
                            &Exactness::stamp_lateness, &Exactness::longest_absence})
      this->*most = std::max(this->*most, other.*most);
    for (const auto count : {&Exactness::descheduled, &Exactness::partial_sends,
                             &Exactness::empty_pool, &Exactness::missed})
      this->*count += other.*count;
  }
};

}  // namespace rocelab
