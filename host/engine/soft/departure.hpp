#pragma once

#include <memory>

#include "wire/frame_template.hpp"
#include "wire/pause.hpp"

namespace rocelab {

/// A packet that is waiting to be sent on a connection.
struct Departure {
  /// When the packet is due.
  Time at;
  Qpn connection{};
  Priority priority = 0;
  Packet packet;
  /// The packet follows the previous one as soon as possible, and so is never counted as late.
  bool unscheduled = false;
  /// A host-supplied message, if there is one.
  std::shared_ptr<const Frame> message;
  /// The offset of this packet's payload in `message`.
  std::size_t offset = 0;
  /// Set if the frame is prebuilt. The pointer is valid until the next train starts.
  const FrameTemplate* frame_template = nullptr;

  Octets payload() const { return message ? Octets(*message).subspan(offset) : Octets(); }
};

/// One frame to send from a FrameTemplate, so that only its PSN, AckReq and ICRC need writing.
struct PrebuiltFrame {
  const FrameTemplate* frame_template;
  /// The BTH word that holds the PSN and AckReq; see FrameTemplate::word_of.
  std::uint32_t word;
  Qpn connection;
  /// When the frame was scheduled to start.
  Time due;
  /// When the frame does start.
  Time first_bit;
};

/// When a queue's first item is due.
template <typename Queue>
Time head_time(const Queue& queue) {
  return queue.empty() ? end_of_time : queue.front().at;
}

template <typename Queue>
auto pop(Queue& queue) {
  auto head = std::move(queue.front());
  queue.pop_front();
  return head;
}

}  // namespace rocelab
