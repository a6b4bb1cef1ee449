#pragma once

#include <memory>

#include "wire/pause.hpp"
#include "wire/stencil.hpp"

namespace rocelab {

/// A packet that is to leave on a connection.
struct Departure {
  Time at;
  Qpn connection{};
  Priority priority = 0;
  Packet packet;
  /// It follows the one before as soon as it can, and so is never late.
  bool eager = false;
  /// If the host gave the message's bytes: those, and where this packet's begin.
  std::shared_ptr<const Frame> message;
  std::size_t offset = 0;
  /// If its frame is prebuilt. Valid until the next train starts.
  const Stencil* stencil = nullptr;

  Octets payload() const { return message ? Octets(*message).subspan(offset) : Octets(); }
};

/// One frame that is printed from a Stencil.
struct Impression {
  const Stencil* stencil;
  std::uint32_t word;
  Qpn connection;
  Time due;
  Time first_bit;
};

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
