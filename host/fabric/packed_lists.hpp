#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rocelab::fabric {

/// Many lists of integers in one contiguous array (the compressed sparse row layout).
class PackedLists {
 public:
  std::uint32_t size() const { return static_cast<std::uint32_t>(starts_.size() - 1); }
  std::span<const std::uint32_t> operator[](std::size_t index) const {
    return {items_.data() + starts_[index], items_.data() + starts_[index + 1]};
  }
  /// Appends a list, and returns its index.
  std::uint32_t add(std::span<const std::uint32_t> list) {
    items_.insert(items_.end(), list.begin(), list.end());
    starts_.push_back(static_cast<std::uint32_t>(items_.size()));
    return size() - 1;
  }

  /// Replaces the contents with `count` lists, by a counting sort. `each(put)` must call `put(list,
  /// item)` for every item. It runs twice, to count and then to fill, and must make the same calls
  /// both times.
  template <typename Each>
  void assign(std::size_t count, Each each) {
    // Counts are stored two places on. After the prefix sum, `starts_[list + 1]` is then the start
    // of `list`, and filling advances it to the start of the next list.
    starts_.assign(count + 2, 0);
    each([this](std::uint32_t list, std::uint32_t /*item*/) { ++starts_[list + 2]; });
    for (std::size_t index = 2; index < starts_.size(); ++index)
      starts_[index] += starts_[index - 1];
    items_.resize(starts_.back());
    each([this](std::uint32_t list, std::uint32_t item) { items_[starts_[list + 1]++] = item; });
    starts_.pop_back();
  }

 private:
  /// List n is the items from `starts_[n]` up to `starts_[n + 1]`.
  std::vector<std::uint32_t> starts_{0};
  std::vector<std::uint32_t> items_;
};

}  // namespace rocelab::fabric
