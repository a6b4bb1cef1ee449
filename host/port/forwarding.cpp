#include "port/forwarding.hpp"

#include "port/contract.hpp"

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
  const double draw = static_cast<double>(random.next() >> 11) * 0x1p-53;
  const auto above = static_cast<double>(depth.count - kmin.count);
  return depth > kmax || above * pmax > draw * static_cast<double>(kmax.count - kmin.count);
}

void Forwarding::check_limits(Duration mac_delay) const {
  contract::check_delay("a forwarding latency", latency, quickest + mac_delay, slowest);
  if (rate && *rate < slowest_rate) {
    throw RunError("the engine cannot drain its queue at {}; use {} or more", to_text(*rate),
                   to_text(slowest_rate));
  }
  if (capacity) check_depth("a capacity", *capacity);
  if (pausing) check_depth("a pause threshold", pausing->xoff);
  if (marking) {
    check_depth("a marking threshold", marking->kmax);
    constexpr double least_pmax = 0.005;
    if (marking->pmax < least_pmax) {
      throw RunError("the engine cannot mark with a pmax of {}; use {} to 1", marking->pmax,
                     least_pmax);
    }
  }
}

}  // namespace rocelab
