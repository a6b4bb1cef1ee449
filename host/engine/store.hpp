#pragma once

#include <map>

#include "common/units.hpp"

namespace rocelab {

/// Allocates the engine's memory for host-supplied payloads and answer frames, in words of 64
/// bytes. Allocation is next-fit, so that freed words are reused as late as possible.
class Store {
 public:
  static constexpr std::size_t word_bytes = 64;
  /// The RTL's 2,048 words, less 512 for raw frames and two for pause frames.
  static constexpr std::size_t words = 1534;

  static constexpr std::size_t words_for(std::size_t bytes) {
    return (bytes + word_bytes - 1) / word_bytes;
  }

  /// Allocates `count` consecutive words, and returns the first. Throws RunError if there is no
  /// room.
  std::size_t take(std::size_t count, Time now);
  /// Frees an allocation from time `from`. The engine may still read it until then.
  void give_back(std::size_t first, Time from) { taken_.at(first).until = from; }

 private:
  /// An allocation of `count` words, which is in use before the time `until`.
  struct Range {
    std::size_t count;
    Time until = end_of_time;
  };

  /// The allocations, by their first word.
  std::map<std::size_t, Range> taken_;
  std::size_t next_word_ = 0;
};

}  // namespace rocelab
