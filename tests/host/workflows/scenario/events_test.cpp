#include "support/runs.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;

class Events : public OnBothEngines {
 protected:
  /// Twenty messages of one packet, 1 us apart, from PSN 100.
  static Tapped with(const std::string& play, const std::string& events,
                     const std::string& flow = "", std::uint64_t seed = 1) {
    return run(fmt::format("play = '{}'\nevent = [{}]\n[[flow]]\nfirst_psn = 100\n{}", play, events,
                           flow.empty() ? "messages = 20\nmessage_size = '8B'\ngap = '1us'" : flow),
               "", seed);
  }

  static std::vector<std::uint32_t> psns(const Tapped& tapped, PacketKind kind) {
    std::vector<std::uint32_t> found;
    for (const auto& [time, packet] : tapped.packets(kind)) found.push_back(packet.psn.value());
    return found;
  }
};
ROCELAB_ON_BOTH_ENGINES(Events);

TEST_P(Events, OfEachKindHitThePacketNamedInEveryPlay) {
  struct Case {
    const char* event;
    std::uint64_t naks, cnps;
  };
  for (const std::string& play : play_names()) {
    for (const Case& each : {Case{"'drop'", 1, 0},
                             {"'corrupt'", 1, 0},
                             {"'mark'", 0, 1},
                             {"'duplicate'", 0, 0},
                             {"'delay', delay = '500ns'", 0, 0},
                             {"'reorder'", 1, 0},
                             {"'pause'", 0, 0}}) {
      SCOPED_TRACE(play + " " + each.event);
      const Tapped tapped = with(play, fmt::format("{{action = {}, packet = 5}}", each.event));
      EXPECT_THAT(tapped.problems, ElementsAre());
      EXPECT_EQ(tapped.events[0].hits, 1U);
      EXPECT_EQ(tapped.events[0].psn, Psn(105));
      EXPECT_EQ(tapped.totals.cnps, each.cnps);
      EXPECT_EQ(psns(tapped, PacketKind::nak).empty(), each.naks == 0);
      EXPECT_THAT(psns(tapped, PacketKind::nak), testing::Each(testing::AnyOf(105, 106)));
    }
  }
}

TEST_P(Events, AnswerAPacketWithOneNakOrCnp) {
  for (const char* play : {"receiver", "switch", "none"}) {
    for (const char* choice : {"packet = 5", "nth = 6"}) {
      SCOPED_TRACE(fmt::format("{} {}", play, choice));
      const Tapped nak = with(play, fmt::format("{{action = 'nak', {}}}", choice));
      EXPECT_EQ(nak.outcome, Outcome::complete);
      EXPECT_THAT(psns(nak, PacketKind::nak), ElementsAre(105));
      EXPECT_EQ(nak.packets(PacketKind::nak).at(0).second.aeth, (Aeth{Aeth::sequence_nak, 5}));
      EXPECT_EQ(
          with(play, fmt::format("{{action = 'cnp', {}}}", choice)).packets(PacketKind::cnp).size(),
          1U);
    }
    const Tapped rnr = with(play, "{action = 'rnr', packet = 5, rnr_timer = 8}");
    EXPECT_EQ(rnr.outcome, Outcome::complete);
    EXPECT_TRUE(near(rnr.elapsed, 5us + 2us + 160us + 15us, 3us));
    EXPECT_EQ(
        with(play, "{action = 'nak', packet = 5, code = 'access-error'}", "messages = 9").outcome,
        Outcome::incomplete);
  }
  EXPECT_THAT(error_of([] { with("sender", "{action = 'nak', packet = 5}"); }),
              testing::HasSubstr("play receiver, switch or none"));
}

TEST_P(Events, NeverAcknowledgeWhatAnotherHasLost) {
  for (const char* play : {"receiver", "switch", "none"}) {
    for (const std::string loss : {"drop", "rnr"}) {
      const Tapped tapped = with(
          play, fmt::format("{{action = '{}', packet = 3}}, {{action = 'nak', packet = 9}}", loss),
          "messages = 8\nmessage_size = '2KiB'");
      EXPECT_THAT(tapped.problems, ElementsAre()) << play << loss;
      EXPECT_THAT(psns(tapped, PacketKind::nak), testing::Each(103U));
    }
  }
}

TEST_P(Events, ActOnAcksNaksAndCnps) {
  for (const std::string& play : play_names()) {
    SCOPED_TRACE(play);
    // Only the loss of the last ACK, or of a NAK, costs a timeout.
    EXPECT_EQ(with(play, "{action = 'drop', on = 'ack', packet = 5}").totals.timeouts, 0U);
    EXPECT_EQ(with(play, "{action = 'drop', on = 'ack', packet = 19}").totals.timeouts, 1U);
    EXPECT_EQ(
        with(play, "{action = 'drop', packet = 5}, {action = 'corrupt', on = 'nak', packet = 5}")
            .totals.timeouts,
        1U);
    const Tapped cnps =
        with(play, "{action = 'mark', every = 5}, {action = 'drop', on = 'cnp', every = 2}",
             "messages = 24\nmessage_size = '8B'\ngap = '1us'");
    EXPECT_EQ(cnps.events[1].hits, 2U);
    EXPECT_EQ(cnps.totals.cnps, 2U);
  }
}

TEST_P(Events, FindAReadsDataInItsResponses) {
  for (const std::string& play : play_names()) {
    SCOPED_TRACE(play);
    const Tapped tapped = with(play, "{action = 'drop', packet = 5}",
                               "verb = 'read'\nmessages = 1\nmessage_size = '8KiB'");
    EXPECT_EQ(tapped.outcome, Outcome::complete);
    EXPECT_THAT(psns(tapped, PacketKind::request), ElementsAre(100, 105));
  }
}

TEST_P(Events, AreChosenByTime) {
  for (const std::string& play : play_names()) {
    SCOPED_TRACE(play);
    const Tapped tapped = with(
        play,
        "{action = 'duplicate', at = '4.5us'}, {action = 'mark', at = '9.5us', until = '12.5us'}");
    EXPECT_EQ(tapped.events[0].hits, 1U);
    EXPECT_EQ(tapped.events[0].psn, Psn(105));
    EXPECT_EQ(tapped.events[1].hits, 3U);
    EXPECT_EQ(tapped.events[1].psn, Psn(110));
    EXPECT_EQ(tapped.totals.ce_marked, 3U);
    EXPECT_EQ(with(play, "{action = 'drop', at = '1ms'}").outcome, Outcome::not_met);
  }
}

TEST_P(Events, AreChosenByChanceAsTheSeedSays) {
  const auto marked = [](std::uint64_t seed, Engine engine) {
    const Tapped tapped = run_on(engine, R"(play = "sender"
        flow = [{messages = 4000, message_size = "8B", gap = "20ns"}]
        event = [{action = "mark", chance = 0.1}, {action = "duplicate", chance = "1%"}])",
                                 "[receiver]\ncnp_delay = 'never'", seed);
    EXPECT_NEAR(static_cast<double>(tapped.events[0].hits), 400, 70);
    EXPECT_NEAR(static_cast<double>(tapped.events[1].hits), 40, 25);
    std::set<std::uint32_t> found;
    for (const auto& [time, packet] : tapped.packets(PacketKind::data)) {
      if (packet.is_marked()) found.insert(packet.psn.value());
    }
    EXPECT_EQ(found.size(), tapped.events[0].hits);
    return found;
  };
  EXPECT_EQ(marked(1, GetParam()), marked(1, Engine::model));
  EXPECT_NE(marked(2, GetParam()), marked(1, Engine::model));
}

TEST_P(Events, HoldAPauseForItsWholeLength) {
  for (const char* play : {"receiver", "switch", "none"}) {
    const Tapped tapped = with(play, "{action = 'pause', at = '4.5us', length = '1ms'}");
    const auto data = tapped.packets(PacketKind::data);
    // The sender takes 1 us to stop, and as long to go on.
    EXPECT_TRUE(near(data.at(5).first, data[0].first + 5us, 20ns)) << play;
    EXPECT_TRUE(near(data.at(6).first, data[0].first + 1'005'500ns, 50ns)) << play;
  }
}

TEST_P(Events, SayWhenNothingOvertookAPacket) {
  EXPECT_EQ(with("sender", "{action = 'reorder', packet = 19}").outcome, Outcome::not_met);
}

}  // namespace
}  // namespace rocelab::test
