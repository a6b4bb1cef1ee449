#pragma once

#include <memory>

#include "capture/captured_frame.hpp"
#include "report/page/page.hpp"

namespace rocelab {

/// Draws frames as they pass: ladders around the first events of each kind, and PSNs and rates over
/// time. Its memory does not grow with the frames.
class Sketch {
 public:
  Sketch();
  Sketch(const Sketch&) = delete;
  Sketch& operator=(const Sketch&) = delete;
  ~Sketch();

  void add(const CapturedFrame& frame);
  Pictures pictures();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace rocelab
