#include "transport/ack_coalescer.hpp"

#include <algorithm>

namespace rocelab {

AckCoalescer::AckCoalescer(Port& port, ReplyScheduler& replies, std::uint32_t limit)
    : port_(port),
      replies_(replies),
      limit_(limit),
      timer_(port.clock(), [this] { release_due(); }) {}

void AckCoalescer::send(Train reply) {
  auto held = held_.extract(reply.connection);
  const bool is_ack = reply.verb == Verb::acknowledge && reply.aeth.is_ack();
  const std::uint32_t requests = 1 + (held ? held.mapped().requests : 0);
  if (held && !is_ack) replies_.send(std::move(held.mapped().ack));
  if (!is_ack || requests == limit_) {
    replies_.send(std::move(reply));
    return;
  }
  const Qpn qp = reply.connection;
  held_.emplace(qp, HeldAck{std::move(reply), requests});
  release_due();
}

void AckCoalescer::release_due() {
  Time next = end_of_time;
  for (auto held = held_.begin(); held != held_.end();) {
    if (const Time due = release_time(held->second.ack); due > port_.clock().now()) {
      next = std::min(next, due);
      ++held;
    } else {
      replies_.send(std::move(held->second.ack));
      held = held_.erase(held);
    }
  }
  next == end_of_time ? timer_.clear() : timer_.set(next);
}

}  // namespace rocelab
