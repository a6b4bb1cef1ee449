#include "port/soft/forward_queue.hpp"

#include "port/store.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

// The RTL takes a frame only if it has room for the longest, and a few words more.
constexpr std::size_t most_words =
    (Forwarding::memory.count - ethernet::longest) / Store::word_bytes - 7;
// A frame that waited longer than this for the wire or a pause earns no credit.
constexpr Duration longest_credit = 60ns;

}  // namespace

void ForwardQueue::mark_by_depth(Parcel& parcel, bool entering) {
  if (!terms_.marking || terms_.marking->at_enqueue != entering || !parcel.ecn_capable) return;
  if (terms_.marking->marks(depth_, random_)) {
    parcel.marked = true;
    ++counters_.queue_marks;
  }
}

void ForwardQueue::judge_depth() {
  congested_ = terms_.pausing &&
               (congested_ ? depth_ > terms_.pausing->xon : depth_ >= terms_.pausing->xoff);
}

void ForwardQueue::enter(Parcel parcel) {
  const Bytes deeper{depth_.count + parcel.frame.size() + ethernet::fcs};
  if (terms_.capacity && deeper > *terms_.capacity) {
    ++counters_.queue_drops;
  } else if (bounded_ && words_ >= most_words) {
    ++counters_.lost_frames;
  } else {
    mark_by_depth(parcel, true);
    depth_ = deeper;
    words_ += Store::words_for(parcel.frame.size());
    parcels_.push_back(std::move(parcel));
    judge_depth();
    return;
  }
  workspace_.give_back(std::move(parcel.frame));
}

Time ForwardQueue::next_due(const Pauses& pauses) const {
  return std::max(pauses.head_time_of(parcels_), Time(from_fine(free_)));
}

Parcel ForwardQueue::take(Time now) {
  Parcel parcel = pop(parcels_);
  mark_by_depth(parcel, false);
  depth_.count -= parcel.frame.size() + ethernet::fcs;
  words_ -= Store::words_for(parcel.frame.size());
  judge_depth();
  if (terms_.rate) {
    free_ = std::max(free_, to_fine(parcel.at.time_since_epoch()));
    if (now - Time(from_fine(free_)) > longest_credit) free_ = to_fine(now.time_since_epoch());
    free_ += fine_time_of(ethernet::wire_bytes(parcel.frame.size()), *terms_.rate);
  }
  return parcel;
}

}  // namespace rocelab
