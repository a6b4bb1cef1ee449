// Prebuilt frames and the quick way in, against the software engine's plain ones.

#include "support/random_commands.hpp"

namespace rocelab::test {
namespace {

/// The frame with zeros for the pattern, and its ICRC made anew.
Frame blanked(const Frame& frame) {
  const std::optional<ParsedFrame> parsed = parse_frame(frame);
  if (!parsed || !holds_pattern(frame, *parsed)) return frame;
  Frame blank = build_frame(parsed->route, parsed->packet, blank_payload());
  const Frame whole = build_frame(parsed->route, parsed->packet);
  if (whole.size() != frame.size()) return frame;
  // A rule's damage stays.
  for (std::size_t at = 0; at < frame.size(); ++at)
    blank[at] ^= static_cast<std::uint8_t>(frame[at] ^ whole[at]);
  return blank;
}

TEST(Prebuilt, RandomCommandsGiveTheModelsFramesAtItsTimes) {
  for (std::uint64_t seed = 1; seed <= seeds(8) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const BenchOptions options{.ports = 2, .nic = {.blank_payloads = true}};
    PortBench model(Engine::model, options);
    PortBench dpdk(Engine::dpdk, options);
    play_random_commands(model, seed);
    play_random_commands(dpdk, seed, Watch::nothing);
    for (const std::size_t side : {0, 1}) {
      const std::vector<Witnessed>& wanted = model.peer(side).received;
      const std::vector<Witnessed>& found = dpdk.peer(side).received;
      ASSERT_EQ(found.size(), wanted.size());
      for (std::size_t index = 0; index < wanted.size(); ++index) {
        ASSERT_TRUE(near(found[index].first_bit, wanted[index].first_bit, 0s)) << index;
        ASSERT_EQ(blanked(found[index].bytes), blanked(wanted[index].bytes)) << index;
      }
      Counters counters = model.port(side).counters();
      counters.bad_payloads = 0;
      EXPECT_EQ(dpdk.port(side).counters(), counters);
    }
  }
}

/// Trains of random shapes on a wire that they more than fill, with ACKs to send between them.
void crowd(PortBench& bench, std::uint64_t seed) {
  Random random(seed);
  Port& port = bench.port();
  if (seed % 2 == 0) port.record({RecordFilter::nothing(), RecordFilter::nothing()});
  port.arm({.ack_delay = 10us, .pause_delay = 10us, .pausable = all_priorities});
  const Time start(1ms);
  for (int count = 0; count < 40; ++count) {
    const Qpn qp =
        bench.connect({.route = PortBench::route(0, static_cast<IpVersion>(random.between(0, 1))),
                       .traffic_class = static_cast<std::uint8_t>(random.between(0, 2) << 5),
                       .mtu = 256U << random.between(0, 4),
                       .acknowledge = true});
    Train train{.connection = qp,
                .verb = random.between(0, 1) == 0 ? Verb::write : Verb::send,
                .first_psn = Psn(0) - 9,
                .messages = 5,
                .message_size = {random.next() % 9000},
                .start = start + Duration(random.between(0, 20'000'000))};
    if (count % 2 == 0) train.pace = gbps(random.between(1, 9));
    if (count % 3 == 0) train.ack_every = 4;
    port.start(train);
    bench.peer().send(bench.frame_for(qp, write_only(0)), start + count * 1us);
  }
  bench.peer().send(build_pause(Mac{2}, Pause::of(only(1), 2000)), start + 41us);
  bench.run_past(start + 1ms);
}

TEST(Prebuilt, BurstsHandedOverEarlyAreTheModelsFramesAtItsTimes) {
  for (std::uint64_t seed = 1; seed <= seeds(6) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    BenchOptions options{
        .nic = {.timing = {.pacing = Pacing::scheduled, .lead = 2us}, .blank_payloads = true}};
    options.nic.facts.has_tx_scheduling = true;
    PortBench model(Engine::model, options);
    PortBench dpdk(Engine::dpdk, options);
    crowd(model, seed);
    crowd(dpdk, seed);
    const std::vector<Witnessed>& wanted = model.peer().received;
    const std::vector<Witnessed>& found = dpdk.peer().received;
    ASSERT_GT(wanted.size(), 500U);
    ASSERT_EQ(found.size(), wanted.size());
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      ASSERT_TRUE(near(found[index].first_bit, wanted[index].first_bit, gbps(100).time_of(1)))
          << index;
      ASSERT_EQ(found[index].bytes, blanked(wanted[index].bytes)) << index;
    }
    EXPECT_EQ(dpdk.port().counters(), model.port().counters());
    const auto content = [](const Record& record) {
      return std::tie(record.number, record.first_bit, record.last_bit, record.length,
                      record.packet, record.connection, record.late);
    };
    EXPECT_TRUE(std::ranges::equal(dpdk.records(Direction::sent), model.records(Direction::sent),
                                   {}, content, content));
  }
}

}  // namespace
}  // namespace rocelab::test
