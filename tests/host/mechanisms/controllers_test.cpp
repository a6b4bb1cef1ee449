// Worked examples of the congestion controllers other than DCQCN, and how traits choose among them.

#include "mechanisms/congestion_signals/model/congestion_window.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "mechanisms/models.hpp"
#include "mechanisms/send_window/traits.hpp"
#include "support/checks.hpp"
#include "traits/mechanism.hpp"
#include "traits/personality_file.hpp"

namespace rocelab::controllers_test {
namespace {

using testing::HasSubstr;

Personality sender_with(const std::string& settings) {
  Personality sender;
  read_personality(Setting::parse(settings, "bench.toml"), Role::sender, sender);
  return sender;
}

/// An algorithm at 100 Gb/s, which is given one ACK in each round trip.
struct Controller {
  explicit Controller(const std::string& settings)
      : algorithm(behaviour_of(sender_with(settings)).nic.make_congestion_control(gbps(100))) {}

  void round_trip(Duration rtt, std::uint64_t in_flight = 1000) {
    const Time sent = std::exchange(now, now + rtt);
    algorithm->advance(now);
    algorithm->on_ack(now, {in_flight, in_flight, {{sent, rtt}}});
  }
  void cnp() const { algorithm->on_answer(now, {.opcode = Opcode::cnp}); }
  double megabits() const { return static_cast<double>(algorithm->rate().bits_per_second) / 1e6; }
  double window() const { return must(algorithm->window()); }

  std::unique_ptr<CongestionControl> algorithm;
  Time now;
};

TEST(Timely, FollowsItsThresholdsAndTheGradientBetweenThem) {
  Controller timely("congestion_control = 'timely'");
  const std::vector<std::pair<Duration, double>> steps{
      {48us, 100'000},      // Below the low threshold.
      {52us, 86'000},       // The gradient is 0.875 x 4 / 20, and the cut 0.8 times that.
      {52us, 84'495},       // An eighth of the gradient remains.
      {51us, 84'595},       // The gradient is negative.
      {625us, 71'059.8},    // Above the high threshold: 1 - 0.8 x (1 - 500 / 625).
      {5000us, 35'529.9}};  // No cut is deeper than half.
  for (const auto& [rtt, megabits] : steps) {
    timely.round_trip(rtt);
    EXPECT_NEAR(timely.megabits(), megabits, 0.001) << to_text(rtt);
  }
  for (int round = 0; round < 7; ++round) timely.round_trip(10us);
  EXPECT_NEAR(timely.megabits(), 35'529.9 + 5 * 100 + 2 * 500, 0.001);
}

TEST(Timely, UpdatesOnceInARoundTrip) {
  Controller timely("congestion_control = 'timely'");
  timely.round_trip(625us);
  timely.algorithm->on_ack(timely.now + 1us, {1, 1, {{Time(1us), 625us}}});
  EXPECT_NEAR(timely.megabits(), 84'000, 0.001);
}

TEST(Swift, CutsByTheExcessOverItsTargetAndAddsAPacketBelowIt) {
  Controller swift("congestion_control = 'swift'");
  swift.round_trip(20us);
  EXPECT_EQ(swift.window(), 256);
  swift.round_trip(31'250ns);
  EXPECT_NEAR(swift.window(), 256 * 0.84, 1e-6);
  swift.round_trip(20us);
  EXPECT_NEAR(swift.window(), 256 * 0.84 + 1, 1e-6);
  swift.round_trip(1ms);
  EXPECT_NEAR(swift.window(), (256 * 0.84 + 1) / 2, 1e-6);
  for (int round = 0; round < 20; ++round) swift.round_trip(1ms);
  EXPECT_EQ(swift.window(), 0.01);
  EXPECT_EQ(dynamic_cast<CongestionWindow&>(*swift.algorithm).target_delay(), 125us);
}

TEST(Dctcp, CutsWhatIsInFlightOnceInARoundTripByAlpha) {
  Controller dctcp("congestion_control = 'dctcp'");
  dctcp.round_trip(10us, 100);
  dctcp.cnp();
  dctcp.cnp();
  EXPECT_EQ(dctcp.window(), 50);
  // The first of these round trips had the CNPs, and alpha decays in the other two.
  for (int round = 0; round < 3; ++round) dctcp.round_trip(10us, 100);
  EXPECT_EQ(dctcp.window(), 53);
  dctcp.cnp();
  EXPECT_NEAR(dctcp.window(), 53 * (1 - 15.0 / 16 * 15 / 16 / 2), 1e-9);
}

TEST(LossSignal, CutsTheRateThatTheQpHasAndRecovers) {
  Controller both("congestion_signals = ['cnp', 'loss']\nincrease_period = '5ms'");
  both.cnp();
  both.algorithm->on_loss(both.now);
  EXPECT_EQ(both.megabits(), 25'000);
  both.algorithm->advance(Time(600us));
  EXPECT_EQ(both.megabits(), 31'250);
  both.algorithm->advance(Time(100s));
  EXPECT_EQ(both.megabits(), 100'000);
  EXPECT_EQ(both.algorithm->next_change(), end_of_time);
}

TEST(Controllers, ReactToExactlyTheirSignalsWithEitherLimit) {
  for (const char* const limit : {"rate", "window"}) {
    for (std::uint32_t bits = 1; bits < 8; ++bits) {
      const Words names = names_in(trait::sender_congestion_signals, {bits});
      const std::string settings = fmt::format(
          "congestion_limit = '{}'\ncongestion_signals = ['{}']", limit, join(names, "', '"));
      for (const std::string signal : {"cnp", "delay", "loss"}) {
        Controller controller(settings);
        controller.round_trip(signal == "delay" ? 1000us : 5us);
        if (signal == "cnp" && controller.algorithm->reacts_to({.opcode = Opcode::cnp}))
          controller.cnp();
        if (signal == "loss") controller.algorithm->on_loss(controller.now);
        const bool slower = std::string_view(limit) == "rate" ? controller.megabits() < 100'000
                                                              : controller.window() < 256;
        EXPECT_EQ(slower, has(names, signal)) << settings << '\n' << signal;
      }
    }
  }
}

TEST(Controllers, ImplyTheTraitsThatFollowFromThem) {
  using namespace trait;
  const auto implied = [](const std::string& settings) {
    const Personality sender = sender_with(settings);
    Words values;
    for (const Trait each :
         TraitList{sender_congestion_signals, sender_cnp_reaction, sender_ack_request_interval})
      values.push_back(to_text(each, sender[each]));
    return join(values, " ");
  };
  EXPECT_EQ(implied(""), "[cnp] 3us unlimited");
  EXPECT_EQ(implied("congestion_control = 'none'"), "[] never unlimited");
  EXPECT_EQ(implied("cnp_reaction = 'never'"), "[] never unlimited");
  EXPECT_EQ(implied("congestion_signals = ['delay']"), "[delay] never 1");
  EXPECT_EQ(implied("congestion_control = 'swift'"), "[delay] never 1");
  EXPECT_EQ(implied("congestion_control = 'dctcp'"), "[cnp] 3us 1");
  EXPECT_EQ(implied("congestion_control = 'timely'\ncongestion_signals = ['cnp', 'delay']"),
            "[cnp, delay] 3us 1");
}

TEST(Controllers, AreRefusedContradictoryKeys) {
  for (const auto& [settings, message] : std::vector<std::pair<std::string, std::string>>{
           {"congestion_control = 'timely'\ncnp_reaction = '5us'", "ignores them"},
           {"congestion_control = 'none'\ncongestion_signals = ['loss']", "is not empty"},
           {"congestion_signals = ['cnp']\ncnp_reaction = 'never'", "is never"},
           {"congestion_control = 'swift'\nack_request_interval = 'unlimited'", "too few ACKs"},
           {"timely_t_low = '1ms'", "make the first the smaller"},
           {"selective_repeat = false\nrecovery = 'selective-repeat'", "contradicts"}})
    EXPECT_THAT(error_of([text = settings] { sender_with(text); }), HasSubstr(message)) << settings;
}

TEST(Controllers, KeepThePrecedenceOfTheReleasedKeys) {
  using namespace trait;
  const Personality sender = sender_with(
      "congestion_control = 'none'\ncnp_reaction = '5us'\nselective_repeat = true\n"
      "recovery = 'go-back-0'");
  EXPECT_FALSE(sender.get<Duration>(sender_cnp_reaction));
  EXPECT_EQ(to_text(sender_recovery, sender[sender_recovery]), "selective-repeat");
}

TEST(Controllers, OfATwinFollowItsCnpReactionAndGetTheirAcks) {
  using namespace trait;
  Personality twin = sender_with("congestion_control = 'timely'");
  twin.set(sender_cnp_reaction, Duration(3us));
  twin.set(sender_ack_request_interval, Beyond{});
  for (const Mechanism& mechanism : mechanisms()) {
    if (mechanism.reconcile != nullptr) mechanism.reconcile(twin);
  }
  EXPECT_EQ(to_text(sender_congestion_signals, twin[sender_congestion_signals]), "[cnp, delay]");
  EXPECT_EQ(twin.at<Count>(sender_ack_request_interval).number, 1);
}

}  // namespace
}  // namespace rocelab::controllers_test
