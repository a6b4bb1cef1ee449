#include "buffer.hpp"

#include <algorithm>
#include <bit>

namespace independent_switch {

Buffer::Buffer(const Settings& settings)
    : settings_(settings.buffer), lossless_(settings.pfc.lossless), ports_(settings.ports) {}

std::uint64_t Buffer::cost_of(std::size_t length) const {
  const std::uint64_t stored = length + fcs_bytes + settings_.frame_overhead;
  return (stored + settings_.cell - 1) / settings_.cell * settings_.cell;
}

double Buffer::xoff() const {
  if (settings_.alpha == 0) return static_cast<double>(settings_.xoff);
  const std::uint64_t unused = settings_.shared - std::min(settings_.shared, shared_in_use_);
  return settings_.alpha * static_cast<double>(unused);
}

double Buffer::xon() const {
  if (settings_.alpha == 0) return static_cast<double>(settings_.xon);
  return std::max(0.0, xoff() - static_cast<double>(settings_.xon_offset));
}

bool Buffer::admit(const Frame& frame) {
  Port& port = ports_[frame.ingress];
  Group& group = port.groups[frame.priority];
  const auto is_full = [&] { return static_cast<double>(group.shared) >= xoff(); };
  if (contains(port.congested, frame.priority) && (group.headroom > 0 || is_full())) {
    if (group.headroom + frame.cost > settings_.headroom) return false;
    group.headroom += frame.cost;
    return true;
  }
  group.shared += frame.cost;
  shared_in_use_ += frame.cost;
  if (is_full()) port.congested |= lossless_ & mask_of(frame.priority);
  return true;
}

void Buffer::release(const Frame& frame, Cycle now) {
  const Credit credit{now + settings_.credit_delay, frame.ingress, frame.priority, frame.cost};
  if (settings_.credit_delay == 0)
    free_cells(credit);
  else
    credits_.push_back(credit);
}

void Buffer::advance(Cycle now) {
  for (; next_event() <= now; credits_.pop_front()) free_cells(credits_.front());
}

void Buffer::free_cells(const Credit& credit) {
  // Headroom is freed first, so that it is whole again before the sender resumes.
  Group& freed = ports_[credit.port].groups[credit.priority];
  const std::uint64_t from_headroom = std::min(freed.headroom, credit.bytes);
  freed.headroom -= from_headroom;
  freed.shared -= credit.bytes - from_headroom;
  shared_in_use_ -= credit.bytes - from_headroom;

  // A dynamic threshold has now risen for every group, and not only for this one.
  for (Port& port : ports_) {
    for (PriorityMask rest = port.congested; rest != 0; rest &= rest - 1) {
      const auto priority = static_cast<unsigned>(std::countr_zero(rest));
      const Group& group = port.groups[priority];
      if (group.headroom == 0 && static_cast<double>(group.shared) <= xon())
        port.congested &= ~mask_of(priority);
    }
  }
}

}  // namespace independent_switch
