#pragma once

#include <map>

#include "wire/units.hpp"

namespace rocelab {

/// Shares out the engine's room for the host's bytes, in words of 64. Room that was given back is
/// reused as late as can be.
class Store {
 public:
  static constexpr std::size_t word_bytes = 64;
  static constexpr std::size_t words = 1534;

  static constexpr std::size_t words_for(std::size_t bytes) {
    return (bytes + word_bytes - 1) / word_bytes;
  }

  /// Returns the first of `count` words in a row. Throws RunError if there are none.
  std::size_t take(std::size_t count, Time now);
  /// The engine may go on reading them until `from`.
  void give_back(std::size_t first, Time from) { taken_.at(first).until = from; }

 private:
  struct Range {
    std::size_t count;
    Time until = end_of_time;
  };

  std::map<std::size_t, Range> taken_;
  std::size_t next_ = 0;
};

}  // namespace rocelab
