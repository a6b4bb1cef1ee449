#pragma once

#include "common/random.hpp"
#include "engine/forwarding.hpp"
#include "engine/soft/pauses.hpp"
#include "engine/statistics.hpp"
#include "engine/train.hpp"

namespace rocelab {

/// A frame on its way from one Port to another.
struct ForwardedFrame {
  /// When the frame reaches the egress queue.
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
  /// Marks, drops and losses are counted in `counters`, which must outlive the queue. If `bounded`,
  /// the queue has only as much memory as the RTL's.
  ForwardQueue(Counters& counters, Workspace& workspace, bool bounded)
      : counters_(counters),
        workspace_(workspace),
        bounded_(bounded),
        frames_(workspace.queues()) {}

  void configure(const Forwarding& forwarding) { config_ = forwarding; }

  void enqueue(ForwardedFrame transit);
  Time next_due(const Pauses& pauses) const;
  ForwardedFrame take(Time now);

  /// Whether the sender is to be paused.
  bool congested() const { return congested_; }

 private:
  /// Does nothing unless `at_enqueue` agrees with Marking::at_enqueue.
  void mark_by_depth(ForwardedFrame& transit, bool at_enqueue);
  void update_congestion();

  Counters& counters_;
  Workspace& workspace_;
  bool bounded_;
  Forwarding config_;
  Fifo<ForwardedFrame> frames_;
  Bytes depth_;
  /// The 64-byte words that the queued frames would occupy in the RTL's memory.
  std::size_t used_words_ = 0;
  /// The earliest time at which the rate limit allows the next frame.
  FineTime next_allowed_ = 0;
  bool congested_ = false;
  Random random_{0};
};

}  // namespace rocelab
