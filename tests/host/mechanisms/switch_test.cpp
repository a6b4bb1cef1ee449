#include "mechanisms/ecn/traits.hpp"
#include "mechanisms/forwarding/traits.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "probing/experiment.hpp"
#include "truth.hpp"
#include "workflows/diagnosis/verdict.hpp"

namespace rocelab::test {
namespace {

using namespace trait;
using testing::HasSubstr;

/// A bench of one switch, and what that switch truly is.
struct Subject {
  explicit Subject(const std::string& keys, const std::string& link = "",
                   Engine engine = Engine::model)
      : bench(read_bench(Setting::parse(fmt::format("[link]\n{}\n[switch]\n{}", link, keys), "b"),
                         "")),
        truth(std::get<sim::DeviceModel>(bench.device({Role::network_switch}).kind).personality) {
    bench.engine = engine;
    for (const Trait trait : TraitList{switch_ecn_kmin, switch_ecn_kmax, switch_pfc_xon}) {
      if (const std::optional<Bytes> scaled = truth.depth(trait)) truth.set(trait, *scaled);
    }
  }

  Fingerprint probe(std::uint64_t seed = 1) const {
    return probe_role(bench, Role::network_switch, seed);
  }

  Bench bench;
  Personality truth;
};

void expect_found(const std::string& keys, const TraitList& hidden = {},
                  const std::string& link = "", Engine engine = Engine::model) {
  SCOPED_TRACE(keys);
  const Subject subject(keys, link, engine);
  const Fingerprint found = subject.probe();
  expect_recovered(found, subject.truth);
  TraitList absent;
  for (const auto& [trait, measurement] : found) {
    if (!measurement.value) absent.push_back(trait);
  }
  EXPECT_EQ(absent, hidden);
}

const TraitList of_pauses{switch_pfc_xoff, switch_pfc_xon, switch_pfc_headroom, switch_pfc_watchdog,
                          switch_buffer_alpha};

TEST(SwitchProbes, FindTheClassThatIsLossless) {
  expect_found("lossless_dscp = [3, 4, 63]\necn_point = 'enqueue'");
}

TEST(SwitchProbes, OverloadASwitchThatIgnoresPauses) {
  expect_found("lossless_dscp = []", of_pauses);
  expect_found("lossless_dscp = []\necn_point = 'enqueue'\necn_kmax = '2MB'\npfc_headroom = '0B'",
               of_pauses);
}

TEST(SwitchProbes, HoldASwitchThatNeverPauses) {
  expect_found("pfc_xoff = 'never'\necn_kmax = '5MB'",
               {switch_pfc_xon, switch_pfc_headroom, switch_buffer_alpha});
}

TEST(SwitchProbes, SeeASwitchThatNeverMarksOrFlushes) {
  expect_found("ecn_kmin = 'never'\npfc_watchdog = 'never'",
               {switch_ecn_kmax, switch_ecn_pmax, switch_ecn_point});
}

TEST(SwitchProbes, KeepAQueuePausedAt800Gbps) { expect_found("", {}, "rate = '800Gbps'"); }

TEST(SwitchProbes, CountAShallowBufferBehindALongLatency) {
  expect_found("pfc_xoff = '50001B'\npfc_xon = '50KB'\npfc_headroom = '0B'\nlatency = '100us'", {},
               "delay = '1ms'");
}

TEST(SwitchProbes, FillForLongerThanTheWatchdogAllows) {
  expect_found("pfc_xoff = '16MB'\npfc_watchdog = '10ms'", {}, "rate = '1Gbps'");
}

TEST(SwitchProbes, FindTheFootOfTheFaintestRamp) {
  expect_found("pfc_xoff = '16MB'\necn_kmin = '20KB'\necn_kmax = '16MB'\necn_pmax = 0.05");
}

TEST(SwitchProbes, FindTheTopOfARampOfThreeFrames) {
  expect_found("ecn_kmin = '400KB'\necn_kmax = '403.3KB'\necn_pmax = 0.6");
}

TEST(SwitchProbes, HideWhatNoQueueCanShow) {
  expect_found("ecn_kmin = '400KB'\necn_kmax = '400KB'", {switch_ecn_pmax});
  expect_found("ecn_kmax = '2MB'\npfc_headroom = '0B'", {switch_ecn_kmax, switch_ecn_pmax});
}

TEST(SwitchProbes, BlameARampThatOutrunsTheBuffer) {
  const Subject subject("ecn_kmax = '4MB'");
  const Fingerprint found = subject.probe();
  for (const Trait trait : TraitList{switch_ecn_kmax, switch_ecn_pmax})
    EXPECT_TRUE(found.at(trait).interval.holds(subject.truth[trait]));
  EXPECT_EQ(diagnose(found, must(built_in_profile("reference"))).standings.at(switch_ecn_kmax),
            Standing::deviates);
}

TEST(SwitchProbes, HoldAndOverloadOnTheRtl) {
  const std::string small = "pfc_xoff = '200KB'\npfc_headroom = '0B'\npfc_watchdog = '10ms'\n";
  expect_found(small, {}, "delay = '25ns'", Engine::rtl);
  expect_found(small + "lossless_dscp = []\necn_point = 'enqueue'", of_pauses, "", Engine::rtl);
}

TEST(SwitchProbes, PassAnUnchangedSwitchAHundredTimesRunning) {
  const Subject subject("jitter = '100ns'");
  const Profile baseline = profile_of(subject.probe(1000));
  std::uint64_t misses = 0;
  for (std::uint64_t seed = 1; seed <= seeds(100); ++seed) {
    const Fingerprint found = subject.probe(seed);
    EXPECT_EQ(diagnose(found, baseline).verdict, Verdict::healthy) << "seed " << seed;
    for (const auto& [trait, measurement] : found)
      misses += measurement.interval.holds(subject.truth[trait]) ? 0 : 1;
  }
  EXPECT_LE(misses, seeds(1));
}

TEST(SwitchProbes, GiveAFingerprintThatLoadsAsATwin) {
  for (const char* keys : {"pfc_xon = '1999999B'",
                           "pfc_xoff = '1MB'\necn_kmin = '900KB'\n"
                           "ecn_kmax = '1MB'\npfc_headroom = '0B'"}) {
    const Personality twin = personality_of(Subject(keys).probe());
    EXPECT_LT(must(twin.depth(switch_pfc_xon)), must(twin.depth(switch_pfc_xoff))) << keys;
    EXPECT_LE(must(twin.depth(switch_ecn_kmin)), must(twin.depth(switch_ecn_kmax))) << keys;
  }
}

/// Runs the experiment that measures `trait`, on a rig that is already cabled.
Fingerprint measure(Trait trait, Rig& rig) {
  const Experiment experiment = experiments_for({trait}).front();
  for (const Need need : experiment.needs) require(rig, need);
  return experiment.perform(rig);
}

/// One switch for several experiments, under limits that only a real bench can state.
class OneSwitch : public testing::Test {
 protected:
  Rig& cable(
      bool slow_egress, const std::function<void(Capabilities&)>& limit = [](Capabilities&) {}) {
    Cabling cabling = Cabling::alone(Role::network_switch);
    cabling.slow_egress = slow_egress;
    rig_.reset();
    rig_ = testbed_.cable(cabling);
    limit(const_cast<Capabilities&>(rig_->capabilities()));
    return *rig_;
  }

  const Subject subject{""};

 private:
  BenchTestbed testbed_{subject.bench, {}};
  std::unique_ptr<Rig> rig_;
};

TEST_F(OneSwitch, IsLeftCleanByEveryExperiment) {
  Rig& rig = cable(false);  // NOLINT(misc-const-correctness): the experiments change it
  for (const Trait trait :
       TraitList{switch_pfc_watchdog, switch_latency, switch_pfc_xoff, switch_latency,
                 switch_ecn_kmin, switch_lossless_dscp, switch_pfc_watchdog, switch_pfc_xoff})
    expect_recovered(measure(trait, rig), subject.truth);
}

TEST_F(OneSwitch, IsOverloadedWhereStallsAreForbidden) {
  const auto forbid = [](Capabilities& network) { network.may_stall = false; };
  EXPECT_THAT(error_of<OutOfReach>([&] { measure(switch_ecn_kmin, cable(false, forbid)); }),
              HasSubstr("shape the switch's egress port"));

  Rig& rig = cable(true, forbid);
  std::size_t pauses = 0;
  const Subscription records = rig.port(1).listen(
      [&](const Record& record) { pauses += record.sent() && record.length == 60 ? 1 : 0; });
  expect_recovered(measure(switch_ecn_kmin, rig), subject.truth);
  expect_recovered(measure(switch_pfc_xoff, rig), subject.truth);
  for (const Trait trait : TraitList{switch_pfc_watchdog, switch_lossless_dscp})
    EXPECT_THAT(error_of<OutOfReach>([&] { measure(trait, rig); }), HasSubstr("allow_stalls"));
  // Each experiment that ran introduced the second port with one such frame.
  EXPECT_EQ(pauses, 2U);
}

TEST_F(OneSwitch, IsSentOnlyWhatTheBenchAllows) {
  Rig& rig = cable(false, [](Capabilities& network) {
    network.max_rate = gbps(10);
    network.dscp = 26;
  });
  std::optional<Time> free;
  std::size_t breaches = 0;
  const Subscription records = rig.port(0).listen([&](const Record& record) {
    if (!record.sent() || must(record.packet).payload_bytes < 1024) return;
    breaches += record.first_bit < free || record.packet->traffic_class >> 2 != 26 ? 1 : 0;
    free = record.first_bit + gbps(10).time_of(record.length);
  });
  expect_recovered(measure(switch_pfc_xoff, rig), subject.truth);
  EXPECT_THAT(error_of<OutOfReach>([&] { measure(switch_ecn_kmin, rig); }),
              HasSubstr("tester.max_rate"));
  EXPECT_THAT(error_of<OutOfReach>([&] { measure(switch_lossless_dscp, rig); }),
              HasSubstr("tester.dscp"));
  EXPECT_EQ(breaches, 0U);
}

TEST(RealSwitch, NeedsTwoPortsAndAGatewayForEach) {
  const auto refusal = [](const std::string& tester) {
    return error_of([&] {
      probe_role(read_bench(Setting::parse("[switch]\nreal = true\n[tester]\n" + tester, "b"), ""),
                 Role::network_switch);
    });
  };
  EXPECT_THAT(refusal("interface = 'one'"), HasSubstr("two Linux interfaces"));
  for (const char* keys :
       {"gateway = '192.0.2.2'", "address = ['192.0.2.1', '203.0.113.1']\ngateway = '192.0.2.2'",
        "address = ['192.0.2.1', '2001:db8::1']\ngateway = ['192.0.2.2', '2001:db8::2']"})
    EXPECT_THAT(refusal(keys), HasSubstr("one for each port"));
}

}  // namespace
}  // namespace rocelab::test
