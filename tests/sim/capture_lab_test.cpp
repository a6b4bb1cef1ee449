#include <future>

#include "lab.hpp"
#include "support/captures.hpp"

namespace rocelab::test {
namespace {

using SoftRoceCaptures = Lab;

TEST_F(SoftRoceCaptures, ShowTheSameRecoveryWhenReproducedOnTheGuest) {
  for (const auto& [name, recovery] : {std::pair{"loss_write_middle.b", "nak_recovery"},
                                       {"loss_write_last.a", "timeout_recovery"},
                                       {"loss_read_response.b", "read_recovery"}}) {
    const Finished finished =
        in_lab({"reproduce", softroce_capture(name), "-o", scratch.path("s.toml"), "--bench",
                bench("sender"), "--json"});
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    EXPECT_EQ(finished.json()["came_back"], (json{"loss", recovery})) << name;

    in_lab({"run", scratch.path("s.toml"), "--bench", bench("sender"), "--tap",
            scratch.path("tap.pcap")});
    const auto story = [](const std::string& path) {
      const analysis::Analysis found = analysis::analyze({path});
      std::vector<std::pair<analysis::FindingKind, std::int32_t>> steps;
      steps.reserve(found.findings.size());
      for (const analysis::Finding& finding : found.findings)
        steps.emplace_back(finding.kind,
                           must(finding.psn).distance_from(found.flows.at(0).first_psn));
      return steps;
    };
    EXPECT_EQ(story(scratch.path("tap.pcap")), story(softroce_capture(name))) << name;
  }
}

/// One rocelab sends to the guest, and another listens on the same interface, and so hears the
/// answers.
TEST_F(SoftRoceCaptures, AreTakenFromALinuxInterfaceOnEveryEngine) {
  const std::string scenario = scratch.write("s.toml",
                                             "play = 'sender'\nflow = [{messages = 5, message_size "
                                             "= '4KiB'}]\nevent = [{action = 'drop', packet = 6}]");
  for (const char* engine : {"model", "rtl", "dpdk"}) {
    auto capturing = std::async(std::launch::async, [&] {
      return in_lab({"capture", scratch.write("mirror.toml", "tester.interface = 'tester0'"),
                     "--engine", engine, "--trigger", "nak", "--after", "1s", "--duration", "90s",
                     "-o", scratch.path("m.pcap"), "--json"});
    });
    // Until the listener is surely up.
    while (capturing.wait_for(2s) != std::future_status::ready)
      in_lab({"run", scenario, "--bench", bench("receiver"), "--engine", "model"});
    const Finished finished = capturing.get();
    ASSERT_EQ(finished.status, 0) << engine << finished.out << finished.err;
    EXPECT_EQ(finished.json()["trigger"]["kind"], "nak");
    EXPECT_TRUE(
        analysis::analyze({scratch.path("m.pcap")}).has(analysis::FindingKind::nak_recovery))
        << engine;
  }
}

}  // namespace
}  // namespace rocelab::test
