#pragma once

#include <algorithm>
#include <memory_resource>
#include <set>
#include <vector>

#include "common/units.hpp"

namespace rocelab {

/// A priority queue of trains, ordered by due time.
///
/// Trains with equal gaps are served round-robin: the one just served is due last. So entries
/// normally live in a sorted FIFO, where each operation takes constant time. An entry that is due
/// before the FIFO's last goes into a separate ordered set instead.
class Timetable {
 public:
  struct Entry {
    Time due = end_of_time;
    /// The train's TrainId::slot.
    std::uint32_t slot = 0;

    friend bool operator==(const Entry&, const Entry&) = default;
    friend bool operator<(const Entry& a, const Entry& b) {
      return a.due < b.due || (a.due == b.due && a.slot < b.slot);
    }
  };

  explicit Timetable(std::pmr::memory_resource* memory) : fifo_(memory), out_of_order_(memory) {}

  bool empty() const { return head_ == tail_ && out_of_order_.empty(); }
  /// The queue must not be empty.
  Entry first() const { return fifo_leads() ? fifo_[head_] : *out_of_order_.begin(); }

  void pop() {
    if (fifo_leads()) [[likely]] {
      ++head_;
    } else {
      out_of_order_.erase(out_of_order_.begin());
    }
  }

  void add(Entry entry) {
    if (head_ != tail_ && entry < fifo_[tail_ - 1]) [[unlikely]] {
      out_of_order_.insert(entry);
      return;
    }
    if (tail_ == fifo_.size()) [[unlikely]]
      make_room();
    fifo_[tail_++] = entry;
  }

  /// A fast `pop` and `add` for round-robin order. Calls `serve(due, slot)` on up to `limit`
  /// entries that are due by `latest`. `serve` either advances `due` or returns false to stop. The
  /// loop also stops when an entry falls out of order. Returns the number served.
  template <typename Serve>
  std::size_t rotate(std::size_t limit, Time latest, Serve serve) {
    if (head_ == tail_) return 0;
    if (!out_of_order_.empty()) latest = std::min(latest, out_of_order_.begin()->due - Duration(1));
    const Entry* head = &fifo_[head_];
    Entry* const old_tail = fifo_.data() + tail_;
    Entry* const end = old_tail + std::min(limit, fifo_.size() - tail_);
    Entry* tail = old_tail;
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
    const auto served = static_cast<std::size_t>(tail - old_tail);
    head_ += served;
    tail_ += served;
    // The last entry served is due before its predecessor, so move it to `out_of_order_`.
    if (!in_order) add(fifo_[--tail_]);
    return served;
  }

  /// Does nothing if the entry is absent.
  void erase(Entry entry) {
    if (out_of_order_.erase(entry) > 0) return;
    const auto found = std::lower_bound(at(head_), at(tail_), entry);
    if (found == at(tail_) || *found != entry) return;
    std::copy_backward(at(head_++), found, found + 1);
  }

 private:
  /// Whether the earliest entry is in the FIFO.
  bool fifo_leads() const {
    return out_of_order_.empty() || (head_ != tail_ && fifo_[head_] < *out_of_order_.begin());
  }
  std::pmr::vector<Entry>::iterator at(std::size_t index) {
    return fifo_.begin() + static_cast<std::ptrdiff_t>(index);
  }

  /// Moves the FIFO's entries to the front of the vector, and grows it if it is over about half
  /// full.
  [[gnu::noinline]] void make_room() {
    if (head_ > 0) std::copy(at(head_), at(tail_), at(0));
    tail_ -= head_;
    head_ = 0;
    fifo_.resize(std::max(fifo_.size(), 2 * tail_ + 16));
  }

  /// Sorted, from `head_` up to `tail_`.
  std::pmr::vector<Entry> fifo_;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  std::pmr::set<Entry> out_of_order_;
};

}  // namespace rocelab
