#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "port/loop.hpp"
#include "sim/cable.hpp"

namespace rocelab {

struct TesterPort {
  sim::Cable::End* cable;
  Mac mac;
};

/// How the Verilated design is run. The frames do not depend on `skip_idle`.
struct RtlOptions {
  bool skip_idle = true;
  std::uint64_t seed = 1;
  std::optional<std::string> waves;
};

/// An engine, plugged into simulated cables.
class Tester {
 public:
  /// Throws RunError if this build lacks the engine, or the engine cannot run at the cables' rate.
  static std::unique_ptr<Tester> make(Engine engine, Loop& loop,
                                      const std::vector<TesterPort>& ports,
                                      const RtlOptions& options);

  virtual ~Tester() = default;
  virtual Port& port(std::size_t index) = 0;
};

}  // namespace rocelab
