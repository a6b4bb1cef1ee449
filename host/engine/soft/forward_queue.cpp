#include "engine/soft/forward_queue.hpp"

#include "engine/store.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

// The RTL accepts a frame only if it has room for the longest frame and a few words more.
constexpr std::size_t max_words =
    (Forwarding::memory.count - ethernet::longest) / Store::word_bytes - 7;
// If the wire or a pause delays a frame by at most this long, later frames may exceed the rate
// limit to catch up. After a longer delay, the rate limit starts afresh.
constexpr Duration max_credit = 60ns;

}  // namespace

void ForwardQueue::mark_by_depth(ForwardedFrame& transit, bool at_enqueue) {
  if (!config_.marking || config_.marking->at_enqueue != at_enqueue || !transit.ecn_capable) return;
  if (config_.marking->marks(depth_, random_)) {
    transit.marked = true;
    ++counters_.queue_marks;
  }
}

void ForwardQueue::update_congestion() {
  congested_ = config_.pausing &&
               (congested_ ? depth_ > config_.pausing->xon : depth_ >= config_.pausing->xoff);
}

void ForwardQueue::enqueue(ForwardedFrame transit) {
  const Bytes new_depth{depth_.count + transit.frame.size() + ethernet::fcs};
  if (config_.capacity && new_depth > *config_.capacity) {
    ++counters_.queue_drops;
  } else if (bounded_ && used_words_ >= max_words) {
    ++counters_.lost_frames;
  } else {
    mark_by_depth(transit, true);
    depth_ = new_depth;
    used_words_ += Store::words_for(transit.frame.size());
    frames_.push_back(std::move(transit));
    update_congestion();
    return;
  }
  workspace_.give_back(std::move(transit.frame));
}

Time ForwardQueue::next_due(const Pauses& pauses) const {
  return std::max(pauses.head_time_of(frames_), Time(from_fine(next_allowed_)));
}

ForwardedFrame ForwardQueue::take(Time now) {
  ForwardedFrame transit = pop(frames_);
  mark_by_depth(transit, false);
  depth_.count -= transit.frame.size() + ethernet::fcs;
  used_words_ -= Store::words_for(transit.frame.size());
  update_congestion();
  if (config_.rate) {
    next_allowed_ = std::max(next_allowed_, to_fine(transit.at.time_since_epoch()));
    if (now - Time(from_fine(next_allowed_)) > max_credit)
      next_allowed_ = to_fine(now.time_since_epoch());
    next_allowed_ += fine_time_of(ethernet::wire_bytes(transit.frame.size()), *config_.rate);
  }
  return transit;
}

}  // namespace rocelab
