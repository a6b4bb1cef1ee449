#include "engine/forwarding.hpp"

#include "engine/contract.hpp"

namespace rocelab {
namespace {

void check_depth(const char* what, Bytes depth) {
  if (depth > Forwarding::memory) {
    throw RunError("the engine's queue holds {}, and cannot have {} of {}; use less",
                   to_text(Forwarding::memory), what, to_text(depth));
  }
}

}  // namespace

bool Marking::marks(Bytes depth, Random& random) const {
  if (depth <= kmin) return false;
  // The top 53 bits make a uniform draw from [0, 1).
  const double draw = static_cast<double>(random.next() >> 11) * 0x1p-53;
  const auto over_kmin = static_cast<double>(depth.count - kmin.count);
  return depth > kmax || over_kmin * pmax > draw * static_cast<double>(kmax.count - kmin.count);
}

void Forwarding::check_limits(Duration mac_delay) const {
  contract::check_delay("a forwarding latency", latency, min_latency + mac_delay, max_latency);
  if (rate && *rate < min_rate) {
    throw RunError("the engine cannot drain its queue at {}; use {} or more", to_text(*rate),
                   to_text(min_rate));
  }
  if (capacity) check_depth("a capacity", *capacity);
  if (pausing) check_depth("a pause threshold", pausing->xoff);
  if (marking) {
    check_depth("a marking threshold", marking->kmax);
    constexpr double min_pmax = 0.005;
    if (marking->pmax < min_pmax) {
      throw RunError("the engine cannot mark with a pmax of {}; use {} to 1", marking->pmax,
                     min_pmax);
    }
  }
}

}  // namespace rocelab
