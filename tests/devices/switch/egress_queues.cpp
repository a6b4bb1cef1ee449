#include "egress_queues.hpp"

#include <bit>

namespace independent_switch {
namespace {

/// An empty queue is sampled for its average depth this often.
constexpr double idle_sample_ps = 100'000;

}  // namespace

void EgressQueues::push(Frame& frame) {
  const Settings& settings = core_->settings;
  Queue& queue = queues_[frame.priority];
  const bool overflows = !contains(settings.pfc.lossless, frame.priority) &&
                         queue.depth + frame.cost > settings.buffer.lossy_limit;
  if (overflows || contains(dropping_, frame.priority)) {
    drop(frame);
    return;
  }
  if (queue.waiting.empty()) {
    const auto idle = static_cast<double>(core_->now - queue.last_dequeue);
    queue.marker.decay(settings.ecn, idle * settings.clock_period_ps / idle_sample_ps);
  }
  if (settings.ecn.at_enqueue) queue.marker.apply(settings.ecn, frame, queue.depth, core_->random);
  queue.waiting.push(frame);
  queue.depth += frame.cost;
  occupied_ |= mask_of(frame.priority);
  fill_fifo(queue);
}

Frame* EgressQueues::pop(PriorityMask blocked) {
  while ((occupied_ & ~blocked) != 0) {
    const auto priority = static_cast<unsigned>(std::bit_width(occupied_ & ~blocked) - 1);
    Queue& queue = queues_[priority];
    Frame& frame = queue.fifo.empty() ? dequeue(queue) : queue.fifo.pop();
    fill_fifo(queue);
    if (queue.fifo.empty() && queue.waiting.empty()) occupied_ &= ~mask_of(priority);
    // Cut-through queues a frame before its FCS has arrived.
    if (!frame.has_bad_fcs) return &frame;
    core_->pool.release(frame);
  }
  return nullptr;
}

void EgressQueues::set_dropping(PriorityMask priorities) {
  dropping_ = priorities;
  for (PriorityMask rest = occupied_ & priorities; rest != 0; rest &= rest - 1) {
    Queue& queue = queues_[static_cast<unsigned>(std::countr_zero(rest))];
    while (!queue.fifo.empty()) core_->pool.release(queue.fifo.pop());
    while (!queue.waiting.empty()) drop(queue.waiting.pop());
    queue.depth = 0;
    queue.marker = {};
  }
  occupied_ &= ~priorities;
}

Frame& EgressQueues::dequeue(Queue& queue) {
  const Settings::Ecn& ecn = core_->settings.ecn;
  Frame& frame = queue.waiting.pop();
  queue.depth -= frame.cost;
  queue.last_dequeue = core_->now;
  if (!ecn.at_enqueue) queue.marker.apply(ecn, frame, queue.depth, core_->random);
  core_->buffer.release(frame, core_->now);
  return frame;
}

void EgressQueues::fill_fifo(Queue& queue) {
  while (!queue.waiting.empty() && queue.fifo.size() < core_->settings.buffer.egress_fifo)
    queue.fifo.push(dequeue(queue));
}

void EgressQueues::drop(Frame& frame) {
  core_->buffer.release(frame, core_->now);
  core_->pool.release(frame);
}

}  // namespace independent_switch
