#pragma once

#include <functional>
#include <map>

#include "sim/cable.hpp"

namespace rocelab::sim {

/// A witness at one end of a cable, independent of any engine. It reports the whole frames of both
/// directions in the order in which their first bits passed.
class Tap {
 public:
  using Sink = std::function<void(Time first_bit, Octets frame)>;

  Tap(Cable::End& end, Sink sink);
  Tap(const Tap&) = delete;
  Tap& operator=(const Tap&) = delete;
  ~Tap();

  /// Reports the frames that have started to pass by now.
  void flush();

 private:
  Cable::End& end_;
  Sink sink_;
  std::multimap<Time, std::shared_ptr<const Transit>> passing_;
};

}  // namespace rocelab::sim
