#pragma once

#include "bench/bench_testbed.hpp"

namespace rocelab {

/// Builds the cables, devices and tester of a Cabling that the testbed has checked. The testbed
/// must outlive the Rig.
std::unique_ptr<Rig> make_rig(const BenchTestbed& testbed, const Cabling& cabling);

}  // namespace rocelab
