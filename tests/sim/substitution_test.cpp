// localize on two guests, of which one is impaired in a way that no trait describes.

#include "lab.hpp"

namespace rocelab::test {
namespace {

using SoftRoceSubstitution = Lab;

TEST_F(SoftRoceSubstitution, NamesTheGuestThatLosesLongFrames) {
  const std::string bench_path = scratch.write(
      "pair.toml", tester("address = '192.0.2.10'") + host("sender", {}) +
                       host("receiver", {.address = "192.0.2.2", .launch = in_guest("b")}));
  const auto through_tester = [](const char* guest, const std::string& peer) {
    return change_guest(guest, "neigh replace " + peer + " lladdr 02:72:c0:00:02:0a dev eth0",
                        "neigh del " + peer + " dev eth0");
  };
  const Subscription from_a = through_tester("a", "192.0.2.2");
  const Subscription from_b = through_tester("b", "192.0.2.1");
  // A token bucket drops every frame that is longer than the bucket.
  guest_says("/opt/bin/tc qdisc add dev eth0 root tbf rate 1gbit burst 900 limit 3000000");
  const Subscription shaper{
      nullptr, [](void* /*nothing*/) { guest_says("/opt/bin/tc qdisc del dev eth0 root"); }};

  const std::string scenario = scratch.write(
      "s.toml",
      "play = 'switch'\nduration = '2s'\nflow = [{messages = 5, message_size = '1100B'}]");
  // Substitution needs no trait, so only the sound guest is probed, which is the quicker.
  const Finished finished = in_lab({"localize", bench_path, "--scenario", scenario, "--device",
                                    "receiver", "--engine", "model", "--json"});
  ASSERT_EQ(finished.status, 1) << finished.out << finished.err;
  const json report = finished.json();
  EXPECT_EQ(report["roles"][0]["status"], "blamed");
  EXPECT_EQ(report["roles"][2]["status"], "cleared");
}

}  // namespace
}  // namespace rocelab::test
