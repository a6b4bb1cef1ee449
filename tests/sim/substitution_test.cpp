// localize on two guests, of which one is impaired in a way that no trait describes.

#include "lab.hpp"

namespace rocelab::test {
namespace {

class SoftRoceSubstitution : public Lab {
 protected:
  /// Plays `scenario` with a token bucket on the receiver's tap, and expects its blame.
  void expect_blame_of_shaped_receiver(const char* rate, const char* bucket_bytes,
                                       const std::string& scenario) {
    const std::string bench_path = scratch.write(
        "pair.toml", tester("address = '192.0.2.10'") + host("sender", {}) +
                         host("receiver", {.address = "192.0.2.2", .launch = in_guest("b")}));
    const auto through_tester = [](const char* guest, const std::string& peer) {
      return change_guest(guest, "neigh replace " + peer + " lladdr 02:72:c0:00:02:0a dev eth0",
                          "neigh del " + peer + " dev eth0");
    };
    const Subscription from_a = through_tester("a", "192.0.2.2");
    const Subscription from_b = through_tester("b", "192.0.2.1");
    const auto shape = [](const Words& change) {
      Words command{"ip", "netns", "exec", lab_namespace(), "tc", "qdisc"};
      command.insert(command.end(), change.begin(), change.end());
      return execute(command).status;
    };
    ASSERT_EQ(shape({"add", "dev", "tap-b", "root", "tbf", "rate", rate, "burst", bucket_bytes,
                     "limit", "3mb"}),
              0);
    const Subscription shaper{nullptr,
                              [&](void* /*nothing*/) { shape({"del", "dev", "tap-b", "root"}); }};

    // Substitution needs no trait, so only the sound guest is probed.
    const Finished finished =
        in_lab({"localize", bench_path, "--scenario", scratch.write("s.toml", scenario), "--device",
                "sender", "--engine", "model", "--json"});
    ASSERT_EQ(finished.status, 1) << finished.out << finished.err;
    const json report = finished.json();
    EXPECT_EQ(report["roles"][0]["status"], "cleared");
    EXPECT_EQ(report["roles"][2]["status"], "blamed");
  }
};

TEST_F(SoftRoceSubstitution, NamesTheGuestThatLosesLongFrames) {
  // A token bucket drops every frame that is longer than the bucket.
  expect_blame_of_shaped_receiver(
      "1gbit", "900",
      "play = 'switch'\nduration = '2s'\nflow = [{messages = 5, message_size = '1100B'}]");
}

TEST_F(SoftRoceSubstitution, NamesTheGuestBehindARateLimit) {
  expect_blame_of_shaped_receiver(
      "500kbit", "3000",
      "play = 'switch'\nduration = '5s'\nflow = [{messages = 10, message_size = '8KiB'}]\n"
      "assert = [{metric = 'goodput', min = '1Mbps'}]");
}

}  // namespace
}  // namespace rocelab::test
