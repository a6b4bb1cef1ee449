#pragma once

#include <algorithm>
#include <memory_resource>
#include <set>
#include <vector>

#include "wire/units.hpp"

namespace rocelab {

/// Trains in the order in which they are due. Those that take turns go from the front to the back,
/// which costs the same however many there are; one that overtakes costs a search.
class Timetable {
 public:
  struct Entry {
    Time due = end_of_time;
    std::uint32_t slot = 0;

    friend bool operator==(const Entry&, const Entry&) = default;
    friend bool operator<(const Entry& a, const Entry& b) {
      return a.due < b.due || (a.due == b.due && a.slot < b.slot);
    }
  };

  explicit Timetable(std::pmr::memory_resource* memory) : lane_(memory), overtakers_(memory) {}

  bool empty() const { return head_ == tail_ && overtakers_.empty(); }
  /// It must not be empty.
  Entry first() const { return lane_leads() ? lane_[head_] : *overtakers_.begin(); }

  void pop() {
    if (lane_leads()) [[likely]] {
      ++head_;
    } else {
      overtakers_.erase(overtakers_.begin());
    }
  }

  void add(Entry entry) {
    if (head_ != tail_ && entry < lane_[tail_ - 1]) [[unlikely]] {
      overtakers_.insert(entry);
      return;
    }
    if (tail_ == lane_.size()) [[unlikely]]
      make_room();
    lane_[tail_++] = entry;
  }

  /// Serves up to `most` entries that are due by `latest`, for as long as they only take turns.
  /// `serve` is given the first, and either declines it or moves its time on. Returns how many.
  template <typename Serve>
  std::size_t rotate(std::size_t most, Time latest, Serve serve) {
    if (head_ == tail_) return 0;
    if (!overtakers_.empty()) latest = std::min(latest, overtakers_.begin()->due - Duration(1));
    const Entry* head = &lane_[head_];
    Entry* const start = lane_.data() + tail_;
    Entry* const end = start + std::min(most, lane_.size() - tail_);
    Entry* tail = start;
    bool in_order = true;
    for (; in_order && tail != end; ++head, ++tail) {
      Time due = head->due;
      const std::uint32_t slot = head->slot;
      if (due > latest || !serve(due, slot)) break;
      tail->due = due;
      tail->slot = slot;
      if (due <= tail[-1].due) [[unlikely]]
        in_order = tail[-1] < *tail;
    }
    const auto served = static_cast<std::size_t>(tail - start);
    head_ += served;
    tail_ += served;
    if (!in_order) add(lane_[--tail_]);
    return served;
  }

  /// Ignores one that it lacks.
  void erase(Entry entry) {
    if (overtakers_.erase(entry) > 0) return;
    const auto found = std::lower_bound(at(head_), at(tail_), entry);
    if (found == at(tail_) || *found != entry) return;
    std::copy_backward(at(head_++), found, found + 1);
  }

 private:
  bool lane_leads() const {
    return overtakers_.empty() || (head_ != tail_ && lane_[head_] < *overtakers_.begin());
  }
  std::pmr::vector<Entry>::iterator at(std::size_t index) {
    return lane_.begin() + static_cast<std::ptrdiff_t>(index);
  }

  [[gnu::noinline]] void make_room() {
    if (head_ > 0) std::copy(at(head_), at(tail_), at(0));
    tail_ -= head_;
    head_ = 0;
    lane_.resize(std::max(lane_.size(), 2 * tail_ + 16));
  }

  /// In order, from `head_` up to `tail_`.
  std::pmr::vector<Entry> lane_;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  std::pmr::set<Entry> overtakers_;
};

}  // namespace rocelab
