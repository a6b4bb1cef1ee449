#pragma once

#include <deque>
#include <memory_resource>

#include "wire/octets.hpp"

namespace rocelab {

template <typename Item>
using Fifo = std::pmr::deque<Item>;

/// Memory shared by the software engines of one thread: spare frame buffers, and an allocator for
/// queues. After `stock`, and with a pool as the allocator, the packet path does not use the heap.
class Workspace {
 public:
  explicit Workspace(std::pmr::memory_resource* queues = std::pmr::new_delete_resource())
      : queues_(queues) {}

  std::pmr::memory_resource* queues() const { return queues_; }

  /// Tops up the spare frames to `count`, each with a capacity of `length` bytes.
  void stock(std::size_t count, std::size_t length) {
    spares_.reserve(2 * count);
    while (spares_.size() < count) spares_.emplace_back().reserve(length);
  }

  /// A spare frame, whose contents are unspecified.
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
  /// Keeps the buffer as a spare, unless the list of spares would have to grow.
  void give_back(Frame frame) {
    if (frame.capacity() > 0 && spares_.size() < spares_.capacity())
      spares_.push_back(std::move(frame));
  }

 private:
  std::pmr::memory_resource* queues_;
  std::vector<Frame> spares_;
};

}  // namespace rocelab
