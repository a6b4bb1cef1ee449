#include "support/runs.hpp"

namespace rocelab::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr const char* selective_sender = "[sender]\nrecovery = 'selective-repeat'\n";
constexpr const char* keeping_receiver = "[receiver]\nout_of_order = 'keep'\n";

std::string one_loss(const std::string& play) {
  return fmt::format(
      "play = '{}'\nduration = '2s'\n[[flow]]\nmessages = 20\n[[event]]\naction = 'drop'\n"
      "packet = 5\n",
      play);
}

class ModernDevices : public OnBothEngines {};
ROCELAB_ON_BOTH_ENGINES(ModernDevices);

TEST_P(ModernDevices, OneLossCostsOneRetransmissionWhicheverEndTheTesterPlays) {
  for (const Tapped& result :
       {run(one_loss("none"), std::string(selective_sender) + keeping_receiver),
        run(one_loss("sender") + "[tester]\nrecovery = 'selective-repeat'\n", keeping_receiver),
        run(one_loss("receiver") + "[tester]\nout_of_order = 'keep'\n", selective_sender)}) {
    EXPECT_EQ(result.outcome, Outcome::complete);
    EXPECT_EQ(result.totals.retransmitted, 1U);
    EXPECT_GT(result.totals.steady_goodput, gbps(50));
    EXPECT_THAT(result.notes, Not(Contains(HasSubstr("selective repeat"))));
  }
}

TEST(ModernReceivers, ThatDropAreNamedAsAMismatchForSelectiveRepeat) {
  EXPECT_THAT(run_on(Engine::model, one_loss("none"), selective_sender).notes,
              Contains(HasSubstr("The sender uses selective repeat")));
  EXPECT_THAT(run_on(Engine::model, one_loss("none"), keeping_receiver).notes, testing::IsEmpty());
}

TEST(ModernReceivers, CoalesceAcksUpToTheirLimit) {
  const Tapped result =
      run_on(Engine::model, "play = 'sender'\n[[flow]]\nmessages = 42\nmessage_size = '64B'\n",
             "[receiver]\nack_coalescing = 8\n");
  EXPECT_EQ(result.outcome, Outcome::complete);
  EXPECT_EQ(result.totals.acks, 6U);
}

TEST(ModernSwitches, ShareTheirBufferAmongCongestedPorts) {
  const auto deepest = [](const char* alpha) {
    const Tapped result =
        run_on(Engine::model, "play = 'none'\n[[flow]]\nsenders = 4\nmessages = 60\necn = false\n",
               fmt::format("[switch]\nbuffer_alpha = {}\n", alpha));
    return static_cast<double>(result.fabric.value_or(FabricCounts()).deepest.count);
  };
  // Each of four ports stops at x, where x = 2 MB - 3 x alpha / (1 + alpha).
  EXPECT_NEAR(deepest("0"), 8e6, 0.2e6);
  EXPECT_NEAR(deepest("1"), 3.2e6, 0.2e6);
}

TEST(ModernSwitches, RewriteTheDscpAndLeaveTheFrameValid) {
  for (const int version : {4, 6}) {
    const Tapped result =
        run_on(Engine::model, fmt::format("play = 'none'\n[[flow]]\nip = {}\n", version),
               "[switch]\nrewrites_dscp = true\n");
    EXPECT_EQ(result.outcome, Outcome::complete);
    EXPECT_EQ(result.packets(PacketKind::data).at(0).second.traffic_class, ecn_capable_class(0));
  }
}

}  // namespace
}  // namespace rocelab::test
