#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rocelab::fabric {

/// Lists of numbers, stored end to end.
class Lists {
 public:
  std::uint32_t size() const { return static_cast<std::uint32_t>(starts_.size() - 1); }
  std::span<const std::uint32_t> operator[](std::size_t index) const {
    return {items_.data() + starts_[index], items_.data() + starts_[index + 1]};
  }
  std::uint32_t add(std::span<const std::uint32_t> list) {
    items_.insert(items_.end(), list.begin(), list.end());
    starts_.push_back(static_cast<std::uint32_t>(items_.size()));
    return size() - 1;
  }

  /// Makes `count` lists. `each(put)` is called twice, and must call `put(list, item)` alike.
  template <typename Each>
  void assign(std::size_t count, Each each) {
    starts_.assign(count + 2, 0);
    each([this](std::uint32_t list, std::uint32_t /*item*/) { ++starts_[list + 2]; });
    for (std::size_t index = 2; index < starts_.size(); ++index)
      starts_[index] += starts_[index - 1];
    items_.resize(starts_.back());
    each([this](std::uint32_t list, std::uint32_t item) { items_[starts_[list + 1]++] = item; });
    starts_.pop_back();
  }

 private:
  std::vector<std::uint32_t> starts_{0};
  std::vector<std::uint32_t> items_;
};

}  // namespace rocelab::fabric
