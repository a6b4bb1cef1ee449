#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "mechanisms/receive_path/traits.hpp"
#include "mechanisms/reordering/traits.hpp"
#include "probing/capacity_search.hpp"
#include "truth.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab::test {
namespace {

using namespace trait;
using testing::HasSubstr;

constexpr Role receiver = Role::receiver;

Bench parsed_bench(const std::string& text) {
  Bench bench = read_bench(Setting::parse(text, "bench.toml"), "");
  bench.engine = Engine::model;
  return bench;
}

const Personality& truth_of(const Bench& bench) {
  return std::get<sim::DeviceModel>(bench.device({receiver}).kind).personality;
}

/// No packet can tell a drain that is quicker than the link from an unlimited one.
Personality as_seen_at(Rate link, Personality truth) {
  if (truth.get<Rate>(receiver_drain_rate) >= Rate{link.bits_per_second / 100 * 99})
    truth.set(receiver_drain_rate, Beyond{});
  return truth;
}

void expect_honest(const Fingerprint& fingerprint, const Personality& truth) {
  for (const auto& [trait, found] : fingerprint) {
    EXPECT_TRUE(found.value
                    ? found.interval.holds(truth[trait])
                    : found.absence == Absence::hidden || found.absence == Absence::unreachable)
        << describe(trait, found);
  }
}

TEST(ReceiverProbes, RecoverAwkwardCombinations) {
  for (const char* text : {
           "[receiver]\ndrain_rate = '1Gbps'\nack_delay = '1ms'\ncnp_interval = '1us'\n"
           "cnp_scope = 'source'\naddress_cache = '1MB'\nmigreq0_slow_path = true",
           "[receiver]\ndrain_rate = '1Gbps'\nack_delay = '500ns'\nnak_delay = '500ns'\n"
           "address_cache = '256MiB'\nrnr_stalls_port = true\nacks_duplicates = false",
           "[receiver]\ndrain_rate = '95Gbps'\nack_delay = '1ms'\ncnp_delay = '1ms'\n"
           "cnp_interval = '1ms'\ncnp_scope = 'port'\ncnp_on_loss = true\nchecks_icrc = false",
           // The pause comes too late, so the receiver drops.
           "[link]\ndelay = '50us'\n[receiver]\ndrain_rate = '10Gbps'\nnak_delay = '1ms'\n"
           "acks_duplicates = false",
           "[link]\nrate = '1Gbps'\n[receiver]\ncnp_interval = '1us'\ncnp_scope = 'port'\n"
           "address_cache = '3MB'\nmigreq0_slow_path = true\nrnr_stalls_port = true",
           "[link]\nrate = '400Gbps'\n[receiver]\ndrain_rate = '95Gbps'",
           "[receiver]\nout_of_order = 'accept'\nreorder_window = 4096\ncnp_on_loss = true\n"
           "ack_coalescing = 64\nread_depth = 128\nacks_duplicates = false",
           "[receiver]\nout_of_order = 'keep'\nreorder_window = 1\nnak_delay = '1ms'\n"
           "drain_rate = '1Gbps'\nread_depth = 127",
       }) {
    SCOPED_TRACE(text);
    const Bench bench = parsed_bench(text);
    expect_recovered(probe_role(bench, receiver), truth_of(bench));
  }
}

TEST(ReceiverProbes, ReadTheDscpOfACnpThatOnlyALossDraws) {
  const std::string deaf = "[receiver]\ncnp_delay = 'never'\ncnp_dscp = 9\n";
  const Fingerprint on_loss = probe_role(parsed_bench(deaf + "cnp_on_loss = true"), receiver);
  EXPECT_EQ(on_loss.at(receiver_cnp_dscp).value, Value(Count{9}));
  EXPECT_TRUE(on_loss.at(receiver_cnp_scope).is_absent(Absence::hidden));
  EXPECT_TRUE(
      probe_role(parsed_bench(deaf), receiver).at(receiver_cnp_dscp).is_absent(Absence::hidden));
}

TEST(ReceiverProbes, SayNothingOfTheNaksOfAReceiverThatSendsNone) {
  const Fingerprint fingerprint = probe_role(
      parsed_bench("[receiver]\nout_of_order = 'accept'\nreorder_window = 'unlimited'"), receiver);
  EXPECT_EQ(fingerprint.at(receiver_reorder_window).value, Value(Beyond{}));
  EXPECT_EQ(fingerprint.at(receiver_checks_icrc).value, Value(Flag{true}));
  EXPECT_TRUE(fingerprint.at(receiver_nak_delay).is_absent(Absence::hidden));
  EXPECT_TRUE(fingerprint.at(receiver_cnp_on_loss).is_absent(Absence::hidden));
}

TEST(CapacitySearch, IsExactWhateverAnOverflowDiscards) {
  constexpr std::uint32_t limit = 300;
  for (std::uint32_t capacity = 0; capacity <= limit + 1; ++capacity) {
    for (const std::uint32_t after_overflow : {0U, capacity / 2, capacity}) {
      const auto offer = [&](std::uint32_t count) {
        return count <= capacity ? count : after_overflow;
      };
      EXPECT_EQ(search_capacity(/*first=*/1, limit, offer), std::min(capacity, limit));
    }
  }
}

TEST(ReceiverProbes, RecoverRandomTraitsOnAnyLink) {
  for (std::uint64_t seed = 1; seed <= seeds(24); ++seed) {
    Random random(seed);
    const Rate link = gbps(std::array{100, 100, 50, 25, 10}[random.next() % 5]);
    const Personality truth = drawn_personality(receiver, random);
    Bench bench = bench_of(receiver, truth, seed % 24 == 2 ? Engine::rtl : Engine::model);
    bench.rate = link;
    bench.delay = Duration(random.between(0, 1) * random.between(0, 20'000'000));
    SCOPED_TRACE(
        fmt::format("seed {} at {}: {}", seed, to_text(bench.rate), describe(receiver, truth)));
    expect_recovered(probe_role(bench, receiver, seed), as_seen_at(bench.rate, truth));
  }
}

TEST(ReceiverProbes, HoldTheTruthDespiteJitter) {
  std::map<Trait, std::uint64_t> misses;
  const std::uint64_t runs = seeds(20);
  for (std::uint64_t seed = 1; seed <= runs; ++seed) {
    Random random(seed + 1000);
    const Duration jitter = std::array<Duration, 3>{100ns, 1us, 4us}[seed % 3];
    const Personality truth = seed % 4 == 0 ? Personality() : drawn_personality(receiver, random);
    SCOPED_TRACE(fmt::format("seed {}, {}: {}", seed, to_text(jitter), describe(receiver, truth)));
    for (const auto& [trait, found] :
         probe_role(bench_of(receiver, truth, Engine::model, jitter), receiver, seed)) {
      if (found.is_absent(Absence::hidden)) continue;
      ASSERT_TRUE(found.value) << describe(trait, found);
      if (found.interval.holds(truth[trait])) continue;
      ++misses[trait];
      EXPECT_NE(found.interval.low, found.interval.high) << describe(trait, found);
    }
  }
  for (const auto& [trait, count] : misses) EXPECT_LE(count, runs / 50) << name_of(trait);
}

TEST(ReceiverProbes, StayHonestBehindALoadedSwitchThatMarksPausesOrDrops) {
  const std::array switches{"", "ecn_kmin = '0B'\necn_kmax = '20KB'\necn_pmax = 1\n",
                            "pfc_xoff = '50KB'\n", "pfc_xoff = '50KB'\nlossless_dscp = []\n"};
  for (std::uint64_t seed = 1; seed <= seeds(8); ++seed) {
    Random random(seed + 2000);
    const Personality truth = drawn_personality(receiver, random);
    const std::string text = fmt::format("[tester]\nin_place = true\n[switch]\nload = {}\n{}",
                                         std::array{0.3, 0.8, 0.95}[seed % 3], switches[seed % 4]);
    SCOPED_TRACE(fmt::format("seed {}: {}; {}", seed, text, describe(receiver, truth)));
    Bench bench = parsed_bench(text);
    bench.devices[receiver] = {{.kind = sim::DeviceModel{truth, seed / 4 % 2 * 200ns},
                                .rate = gbps(std::array{100, 400}[random.next() % 2])}};
    const Fingerprint fingerprint = probe_role(bench, receiver, seed);
    expect_honest(fingerprint, truth);
    for (const Trait trait : TraitList{receiver_acks_duplicates, receiver_checks_icrc,
                                       receiver_cnp_on_loss, receiver_rnr_stalls_port})
      EXPECT_TRUE(fingerprint.at(trait).value) << describe(trait, fingerprint.at(trait));
  }
}

TEST(ReceiverProbes, TakeNoSilenceOfAWedgedReceiverForAnAnswer) {
  for (const char* after : {"0us", "200us", "2.5ms", "5ms", "30ms"}) {
    const Bench bench =
        parsed_bench(fmt::format("[receiver]\ncnp_on_loss = true\nhang_after = '{}'", after));
    std::size_t wedged = 0;
    for (const auto& [trait, found] : probe_role(bench, receiver)) {
      wedged += found.is_absent(Absence::wedged) ? 1 : 0;
      EXPECT_TRUE(found.value ? found.interval.holds(truth_of(bench)[trait])
                              : found.absence == Absence::wedged)
          << after << ": " << describe(trait, found);
    }
    EXPECT_GT(wedged, 0U) << after;
  }
}

TEST(ReceiverProbes, KeepUnderMaxRate) {
  const Bench bench = parsed_bench("[tester]\nmax_rate = '2Gbps'\n[receiver]");
  std::map<std::int64_t, std::uint64_t> bytes_in_each_ms;
  Time last;
  std::int64_t experiment = 0;
  BenchTestbed testbed(bench, {.tap = [&](Time time, Octets frame) {
                         experiment += time + 1ms < std::exchange(last, time) ? 1 : 0;
                         const auto parsed = parse_frame(frame);
                         if (parsed && parsed->packet.is_from_requester()) {
                           bytes_in_each_ms[(experiment << 32) + time.time_since_epoch() / 1ms] +=
                               ethernet::wire_bytes(frame.size());
                         }
                       }});
  const Fingerprint fingerprint = probe(testbed, traits_of(testbed));
  expect_honest(fingerprint, truth_of(bench));
  EXPECT_TRUE(fingerprint.at(receiver_drain_rate).is_bound());
  EXPECT_EQ(fingerprint.at(receiver_drain_rate).value, Value(gbps(2)));
  EXPECT_THAT(fingerprint.at(receiver_address_cache).reason, HasSubstr("max_rate"));
  EXPECT_THAT(bytes_in_each_ms, testing::Each(testing::Pair(testing::_, testing::Le(252'000U))));
}

TEST(ReceiverProbes, FindADrainBelowMaxRate) {
  const Bench bench =
      parsed_bench("[tester]\nmax_rate = '20Gbps'\n[receiver]\ndrain_rate = '5Gbps'");
  expect_recovered(probe_role(bench, receiver), truth_of(bench));
}

TEST(ReceiverProbes, NeedASecondAddressOnlyForASharedLimit) {
  const auto scope_from_one_address = [](const std::string& scope) {
    BenchTestbed testbed(parsed_bench(fmt::format("[receiver]\ncnp_scope = '{}'", scope)), {});
    const std::unique_ptr<Rig> rig = testbed.cable(Cabling::alone(receiver));
    // Only a real bench can have so few.
    const_cast<Capabilities&>(rig->capabilities()).addresses = 1;
    return experiments_for({receiver_cnp_scope}).front().perform(*rig).at(receiver_cnp_scope);
  };
  EXPECT_EQ(scope_from_one_address("qp").value, Value(Choice{0}));
  EXPECT_TRUE(scope_from_one_address("source").is_absent(Absence::unreachable));
}

}  // namespace
}  // namespace rocelab::test
