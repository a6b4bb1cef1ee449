#pragma once

#include <functional>
#include <map>

#include "sim/cable.hpp"

namespace rocelab::sim {

/// A passive capture point at one end of a cable, independent of any engine. It reports the
/// complete frames of both directions, in the order in which their first bits passed.
class Tap {
 public:
  using Sink = std::function<void(Time first_bit, Octets frame)>;

  Tap(Cable::End& end, Sink sink);
  Tap(const Tap&) = delete;
  Tap& operator=(const Tap&) = delete;
  ~Tap();

  /// Reports the frames whose first bit has passed, up to the first that is still incomplete.
  void flush();

 private:
  Cable::End& end_;
  Sink sink_;
  /// By the time at which the first bit passes, which may still be in the future.
  std::multimap<Time, std::shared_ptr<const WireFrame>> unreported_;
};

}  // namespace rocelab::sim
