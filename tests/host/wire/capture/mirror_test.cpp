#include "support/captures.hpp"
#include "wire/capture/ring.hpp"

namespace rocelab::test {
namespace {

using nlohmann::json;

class Mirroring : public testing::TestWithParam<const char*> {
 protected:
  Finished capture(const std::string& events, const Words& flags,
                   const std::string& flows = "{messages = 6, rate = '50Gbps'}") const {
    const std::string scenario =
        fmt::format("play = 'receiver'\nflow = [{}]\nevent = [{}]", flows, events);
    tap_of(scratch, scenario);
    Words arguments{"capture",    scratch.path("bench.toml"),
                    "--scenario", scratch.path("played.toml"),
                    "-o",         path,
                    "--engine",   GetParam(),
                    "--json"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return rocelab(arguments);
  }

  Scratch scratch;
  std::string path = scratch.path("mirror.pcap");
};

TEST_P(Mirroring, KeepsEveryFramesHeadersAndTime) {
  const Finished finished = capture("{action = 'drop', packet = 70}", {});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(finished.json()["dropped"], (json{{"engine", 0}, {"port", 0}, {"mirror", 0}}));
  const Frames tapped = frames_of({scratch.path("tap.pcap")});
  const Frames kept = frames_of({path});
  ASSERT_EQ(kept.size(), tapped.size());
  for (std::size_t index = 0; index < kept.size(); ++index) {
    ASSERT_LE(kept[index].bytes.size(), 70U);
    ASSERT_TRUE(std::ranges::equal(kept[index].bytes,
                                   Octets(tapped[index].bytes).first(kept[index].bytes.size())));
    ASSERT_TRUE(near(kept[index].time - kept[0].time, tapped[index].time - tapped[0].time, 2us))
        << index;
  }
  const analysis::Analysis found = analysis::analyze({path});
  EXPECT_EQ(findings_of(found), (Words{"loss after", "nak_recovery"}));
  EXPECT_EQ(found.flows.at(0).bytes, Bytes{6U << 16});
}

TEST_P(Mirroring, KeepsTheRingRoundATrigger) {
  const Finished finished =
      capture("{action = 'drop', packet = 200}", {"--trigger", "pause,NAK", "--frames", "100"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(finished.json()["trigger"], (json{{"kind", "nak"}, {"frame", 50}}));
  const Frames kept = frames_of({path});
  ASSERT_EQ(kept.size(), 100U);
  EXPECT_TRUE(kept[49].packet().is_sequence_nak());
}

TEST_P(Mirroring, WritesNothingUnlessItsTriggerFires) {
  scratch.write("mirror.pcap", "earlier");
  EXPECT_EQ(
      capture("{action = 'drop', packet = 20}", {"--trigger", "cnp"}, "{messages = 1}").status, 3);
  EXPECT_EQ(contents_of(path), "earlier");
}

INSTANTIATE_TEST_SUITE_P(Engines, Mirroring, testing::Values("model", "rtl", "dpdk"),
                         [](const auto& engine) { return engine.param; });

TEST(Mirror, CountsWhatItsLinkCannotCarry) {
  const Scratch scratch;
  const Frames tapped = frames_of(
      {tap_of(scratch, "play = 'none'\nflow = [{messages = 60}, {verb = 'read', messages = 60}]")});
  const json report =
      rocelab({"capture", scratch.path("bench.toml"), "--scenario", scratch.path("played.toml"),
               "--engine", "model", "-o", scratch.path("m.pcap"), "--json"})
          .json();
  EXPECT_GT(report["dropped"]["mirror"], 100);
  EXPECT_EQ(report["frames"].get<std::size_t>() + report["dropped"]["mirror"].get<std::size_t>(),
            tapped.size());
  EXPECT_EQ(findings_of(analysis::analyze({scratch.path("m.pcap")})), Words());
}

TEST(Ring, TakesOnlyCloseCnpsForABurstAndOnlyAHoldForAPause) {
  const Frame cnp = build_frame(
      {.source = IpAddress::parse("192.0.2.1"), .destination = IpAddress::parse("192.0.2.2")},
      {.opcode = Opcode::cnp});
  CaptureRing ring({.triggers = {Trigger::cnp, Trigger::pause}, .cnp_burst = 3, .after = 5ms});
  ring.add(Time(), build_pause(Mac{}, Pause::of(only(3), 0)));
  for (const Duration time : {0us, 600us, 1200us, 1800us}) ring.add(Time(time), cnp);
  EXPECT_FALSE(ring.fired());
  ring.add(Time(1900us), cnp);
  EXPECT_EQ(must(ring.fired()).frame, 6U);
  for (const Duration time : {6ms, 7ms}) ring.add(Time(time), cnp);
  EXPECT_EQ(ring.kept().size(), 7U);

  CaptureRing other({.triggers = {Trigger::pause}});
  other.add(Time(), build_pause(Mac{}, Pause::of(only(3), 9)));
  EXPECT_TRUE(other.fired());
}

}  // namespace
}  // namespace rocelab::test
