// The senders' models in whole scenarios.

#include "support/runs.hpp"

namespace rocelab::sender_runs_test {
namespace {

using test::run_on;

double gigabits(Rate rate) { return static_cast<double>(rate.bits_per_second) / 1e9; }

TEST(SenderModels, RequestAnAckAtAnyInterval) {
  for (const std::int32_t interval : {8, 12}) {
    const auto run = run_on(Engine::model, "play = 'receiver'\nflow = [{messages = 1}]",
                            fmt::format("[sender]\nack_request_interval = {}", interval));
    std::vector<Psn> requests;
    for (const auto& [time, packet] : run.packets(PacketKind::data)) {
      if (packet.ack_request) requests.push_back(packet.psn);
    }
    ASSERT_GE(requests.size(), 5U);
    // The message's last packet has the bit too.
    for (std::size_t index = 1; index + 1 < requests.size(); ++index)
      EXPECT_EQ(requests[index].distance_from(requests[index - 1]), interval);
  }
}

TEST(SenderModels, SendBurstsThatKeepTheMeanRate) {
  const auto run = run_on(Engine::model, R"(play = "receiver"
      flow = [{messages = 1, message_size = "1MiB"}]
      event = [{action = "cnp", packet = 10}])",
                          "[sender]\npacing_burst = '8688B'\nfirst_cut = 0.25");
  const auto packets = run.packets(PacketKind::data);
  std::vector<std::size_t> starts;
  for (std::size_t index = 1; index < packets.size() && starts.size() < 50; ++index) {
    if (packets[index].first - packets[index - 1].first > 100ns) starts.push_back(index);
  }
  ASSERT_EQ(starts.size(), 50U);
  for (std::size_t index = 1; index < starts.size(); ++index) {
    EXPECT_EQ(starts[index] - starts[index - 1], 8U);
    EXPECT_TRUE(near(packets[starts[index]].first - packets[starts[index - 1]].first,
                     gbps(25).time_of(std::uint64_t{8} * 1106), 1ns));
  }
}

TEST(SenderModels, StopAtASmallerWindowOneReactionAfterACnp) {
  const auto run = run_on(
      Engine::model, R"(play = "receiver"
      flow = [{messages = 1, message_size = "1MiB"}]
      event = [{action = "cnp", packet = 300}])",
      "link = {delay = '2us'}\nsender = {congestion_control = 'dctcp', cnp_reaction = '10us'}");
  const auto packets = run.packets(PacketKind::data);
  const auto last = std::ranges::adjacent_find(
      packets, [](const auto& one, const auto& next) { return next.first - one.first > 1us; });
  ASSERT_NE(last, packets.end());
  // The tap is at the receiver, so the cable is crossed twice.
  EXPECT_TRUE(near(last->first, run.packets(PacketKind::cnp).at(0).first + 14us, 200ns));
}

TEST(SenderModels, ShareALinkAndBoundItsQueue) {
  // Without congestion control, the queue grows until PFC holds it at 8 MB.
  for (const auto& [algorithm, deepest] :
       {std::pair{"timely", Bytes{1'000'000}}, {"swift", {200'000}}, {"dctcp", {200'000}}}) {
    SCOPED_TRACE(algorithm);
    const auto run =
        run_on(Engine::model, R"(play = "none"
        duration = "30ms"
        warmup = "15ms"
        flow = [{senders = 4, messages = "unlimited"}])",
               fmt::format("link = {{rate = '10Gbps'}}\nsender = {{congestion_control = '{}'}}\n"
                           "switch = {{ecn_kmin = '20KB', ecn_kmax = '80KB'}}",
                           algorithm));
    EXPECT_GT(must(run.totals.fairness), 0.95);
    EXPECT_GT(gigabits(must(run.totals.steady_goodput)), 7.5);
    EXPECT_LT(must(run.fabric).deepest.count, deepest.count);
  }
}

}  // namespace
}  // namespace rocelab::sender_runs_test
