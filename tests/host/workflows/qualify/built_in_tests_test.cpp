#include "workflows/qualify/built_in_tests.hpp"

#include "bench/bench_testbed.hpp"
#include "support/checks.hpp"

namespace rocelab::test {
namespace {

/// The goodput that `qualify` would require of a real receiver on this DPDK device. Nothing is
/// cabled, so the device need not exist.
Rate goodput_required_on(const std::string& device) {
  const std::string text = fmt::format(
      "[tester]\nengine = 'dpdk'\ndevice = '{}'\naddress = '192.0.2.10'\ncontrol = '192.0.2.254'\n"
      "[receiver]\naddress = '192.0.2.1'",
      device);
  const BenchTestbed testbed(read_bench(Setting::parse(text, "bench.toml"), ""), {});
  const std::vector<TestCase> tests = built_in_tests(
      DeviceId::of(Role::receiver, ""), {.network = testbed.network(Cabling::alone(Role::receiver)),
                                         .expected = must(built_in_profile("reference"))});
  return must(tests.front().min_goodput);
}

TEST(BuiltInTests, RunAtLineRateOnAPhysicalDpdkNic) {
  EXPECT_GT(goodput_required_on("0000:3b:00.0"), gbps(50));
  EXPECT_LE(goodput_required_on("net_af_packet0,iface=eth1"), Rate{20'000'000});
}

}  // namespace
}  // namespace rocelab::test
