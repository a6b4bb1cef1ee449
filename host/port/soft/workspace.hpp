#pragma once

#include <deque>
#include <memory_resource>

#include "wire/octets.hpp"

namespace rocelab {

template <typename Item>
using Fifo = std::pmr::deque<Item>;

/// The memory of the software engines that one thread runs. Once it is stocked, and given a pool,
/// their frames and queues take nothing from the heap.
class Workspace {
 public:
  explicit Workspace(std::pmr::memory_resource* queues = std::pmr::new_delete_resource())
      : queues_(queues) {}

  std::pmr::memory_resource* queues() const { return queues_; }

  /// Makes up the spare frames to `count`, each with room for `length` bytes.
  void stock(std::size_t count, std::size_t length) {
    spares_.reserve(2 * count);
    while (spares_.size() < count) spares_.emplace_back().reserve(length);
  }

  /// A frame of any content.
  Frame take() {
    if (spares_.empty()) return {};
    Frame frame = std::move(spares_.back());
    spares_.pop_back();
    return frame;
  }
  Frame copy_of(Octets octets) {
    Frame frame = take();
    frame.assign(octets.begin(), octets.end());
    return frame;
  }
  void give_back(Frame frame) {
    if (frame.capacity() > 0 && spares_.size() < spares_.capacity())
      spares_.push_back(std::move(frame));
  }

 private:
  std::pmr::memory_resource* queues_;
  std::vector<Frame> spares_;
};

}  // namespace rocelab
