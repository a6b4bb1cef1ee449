#pragma once

#include "base/random.hpp"
#include "port/forwarding.hpp"
#include "port/soft/pauses.hpp"
#include "port/statistics.hpp"
#include "port/train.hpp"

namespace rocelab {

/// A frame on its way from one Port to another.
struct Parcel {
  /// When it reaches the queue.
  Time at;
  Frame frame;
  bool marked = false;
  bool corrupted = false;
  Priority priority = 0;
  bool ecn_capable = false;
};

/// The queue of forwarded frames that leave by one Port.
class ForwardQueue {
 public:
  /// It counts its marks, drops and losses in `counters`, which must outlive it.
  ForwardQueue(Counters& counters, Workspace& workspace, bool bounded)
      : counters_(counters),
        workspace_(workspace),
        bounded_(bounded),
        parcels_(workspace.queues()) {}

  void configure(const Forwarding& forwarding) { terms_ = forwarding; }

  void enter(Parcel parcel);
  Time next_due(const Pauses& pauses) const;
  Parcel take(Time now);

  /// Whether the sender is to be paused.
  bool congested() const { return congested_; }

 private:
  void mark_by_depth(Parcel& parcel, bool entering);
  void judge_depth();

  Counters& counters_;
  Workspace& workspace_;
  bool bounded_;
  Forwarding terms_;
  Fifo<Parcel> parcels_;
  Bytes depth_;
  std::size_t words_ = 0;
  /// When the rate next allows a frame.
  FineTime free_ = 0;
  bool congested_ = false;
  Random random_{0};
};

}  // namespace rocelab
