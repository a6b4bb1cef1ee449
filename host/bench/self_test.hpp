#pragma once

#include <string>
#include <vector>

#include "engine/loop.hpp"
#include "engine/port.hpp"

namespace rocelab {

/// The time from a frame's first bit leaving to its first bit coming back.
struct LoopDelay {
  Duration mean{};
  Duration min{};
  Duration max{};
};

/// Tests an engine in loopback: frames go from the Port `from` to the Port `to`, which may be the
/// same. Each test returns a summary of its result, or throws RunError with advice.
class SelfTest {
 public:
  /// Sends one frame, and throws RunError if it does not come back.
  SelfTest(Loop& loop, Port& from, Port& to);

  /// Checks that frames of many sizes come back intact, and that a bad ICRC is detected.
  std::string frames();
  /// Checks that back-to-back frames fill the link.
  std::string line_rate();
  /// Checks that paced frames keep their spacing.
  std::string pacing();
  /// Checks that the MAC passes received pause frames to the engine.
  std::string pauses();
  LoopDelay delay();

 private:
  /// Sends a train, and fills `sent_` and `received_` with its records.
  void send(Train train);
  void send_paced();

  Loop& loop_;
  Port& from_;
  Port& to_;
  Qpn qp_{};
  std::vector<Record> sent_;
  std::vector<Record> received_;
  std::array<Subscription, 2> subscriptions_;
};

}  // namespace rocelab
