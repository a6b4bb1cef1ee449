#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>

namespace rocelab::sim {

/// Zeroed memory that Linux backs only when it is touched. Most of a large ring never is.
class Pages {
 public:
  explicit Pages(std::size_t size)
      : start_(static_cast<std::uint8_t*>(std::calloc(size, 1))), size_(size) {
    if (!start_) throw std::bad_alloc();
  }

  std::span<std::uint8_t> bytes() const { return {start_.get(), size_}; }

 private:
  struct Free {
    void operator()(std::uint8_t* start) const { std::free(start); }
  };

  std::unique_ptr<std::uint8_t, Free> start_;
  std::size_t size_;
};

}  // namespace rocelab::sim
