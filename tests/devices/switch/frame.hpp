#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "settings.hpp"

namespace independent_switch {

constexpr std::size_t min_frame_bytes = 60;

/// A frame without its FCS, and what the switch has worked out about it.
struct Frame {
  std::vector<std::uint8_t> bytes;
  /// A frame that is cut through is forwarded while its end is still arriving.
  bool is_complete = false;
  bool has_bad_fcs = false;
  /// The size of `bytes` once the frame is complete.
  std::size_t length = 0;
  /// 0 if the frame is not IP.
  std::size_t ip_offset = 0;
  std::size_t ingress = 0;
  std::size_t egress = 0;
  unsigned priority = 0;
  /// The bytes of the buffer cells that it occupies.
  std::uint64_t cost = 0;
  /// When it leaves the ingress pipeline.
  Cycle ready = 0;
  unsigned references = 0;
  Frame* next = nullptr;
};

/// A FIFO that links the frames themselves, so a frame can be in only one at a time.
class FrameQueue {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  const Frame& front() const { return *head_; }

  void push(Frame& frame) {
    (empty() ? head_ : tail_->next) = &frame;
    tail_ = &frame;
    ++size_;
  }

  Frame& pop() {
    Frame& frame = *head_;
    head_ = frame.next;
    --size_;
    return frame;
  }

 private:
  Frame* head_ = nullptr;
  Frame* tail_ = nullptr;
  std::size_t size_ = 0;
};

/// Owns the frames and reuses them, so that steady traffic allocates nothing.
class FramePool {
 public:
  /// Returns an empty frame with one reference.
  Frame& acquire() {
    Frame& frame = free_.empty() ? frames_.emplace_back() : free_.pop();
    frame.bytes.clear();
    frame.is_complete = false;
    frame.has_bad_fcs = false;
    frame.references = 1;
    return frame;
  }

  void release(Frame& frame) {
    if (--frame.references == 0) free_.push(frame);
  }

 private:
  std::deque<Frame> frames_;
  FrameQueue free_;
};

}  // namespace independent_switch
