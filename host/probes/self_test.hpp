#pragma once

#include <string>
#include <vector>

#include "port/loop.hpp"
#include "port/port.hpp"

namespace rocelab {

/// From a frame's first bit leaving to its first bit coming back.
struct LoopDelay {
  Duration mean{};
  Duration least{};
  Duration most{};
};

/// Tests an engine whose frames come back to it: from `from` to `to`, which may be one Port. Each
/// test returns what it found, or throws RunError with what to do.
class SelfTest {
 public:
  /// Throws RunError, having sent one frame, unless that comes back.
  SelfTest(Loop& loop, Port& from, Port& to);

  std::string frames();
  std::string line_rate();
  std::string pacing();
  std::string pauses();
  LoopDelay delay();

 private:
  /// Fills `sent_` and `came_` with the train's records.
  void send(Train train);
  void send_paced();

  Loop& loop_;
  Port& from_;
  Port& to_;
  Qpn qp_{};
  std::vector<Record> sent_;
  std::vector<Record> came_;
  std::array<Subscription, 2> records_;
};

}  // namespace rocelab
