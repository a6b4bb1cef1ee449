#include "bench/bench_testbed.hpp"
#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "mechanisms/congestion_control/traits.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "support/qualifying.hpp"
#include "traits/survey_json.hpp"
#include "workflows/qualify/built_in_tests.hpp"
#include "workflows/qualify/campaign.hpp"
#include "workflows/qualify/checkpoint.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Simulated devices, whose hosts say what a test tells them to.
class TestbedWithHostFacts final : public Testbed {
 public:
  explicit TestbedWithHostFacts(const std::string& bench)
      : inner_(read_bench(Setting::parse(bench + "[tester]\nengine = 'model'", "bench.toml"), ""),
               {}) {}

  bool has(Role role) const override { return inner_.has(role); }
  Words names(Role role) const override { return inner_.names(role); }
  Network network(const Cabling& cabling) const override { return inner_.network(cabling); }
  Rate rate_of(const Seat& seat) const override { return inner_.rate_of(seat); }
  std::uint64_t seed() const override { return inner_.seed(); }
  void check(const Cabling& cabling) const override { inner_.check(cabling); }
  Words commands(const Seat& /*seat*/, const Workload& /*workload*/, std::size_t /*first_qp*/,
                 bool /*rping*/) const override {
    return {};
  }
  Rerouting rerouting(const Cabling& /*cabling*/) const override { return {}; }
  HostFacts facts(const Seat& /*seat*/) override { return said; }
  std::unique_ptr<Rig> cable(const Cabling& cabling) override {
    if (said.counters["cablings"] == fails_at) throw RunError("the host does not answer");
    ++said.counters["cablings"];
    return inner_.cable(cabling);
  }

  HostFacts said{.firmware = "1.0", .counters = {{"cablings", 0}, {"still", 5}}};
  std::optional<std::uint64_t> fails_at;

 private:
  BenchTestbed inner_;
};

class Resuming : public Qualifying {
 protected:
  static constexpr const char* noisy =
      "[sender]\njitter = '50ns'\ncongestion_control = 'aimd'\n"
      "[receiver]\njitter = '50ns'\ncnp_delay = 'never'\n";

  Campaign campaign() const {
    using namespace trait;
    const DeviceId receiver = DeviceId::of(Role::receiver, "");
    return {.subjects = {{DeviceId::of(Role::sender, ""),
                          0,
                          {sender_nak_reaction, sender_first_cut, sender_additive_step}},
                         {receiver, 0, {receiver_ack_delay, receiver_cnp_interval}}},
            .tests = built_in_tests(receiver, {}),
            .isolated_testbed =
                [](const Subject&) { return std::make_unique<TestbedWithHostFacts>(noisy); },
            .resumed = checkpoint.exists() ? checkpoint.load() : Survey(),
            .on_progress = [this](const Survey& progress) { checkpoint.save(progress); }};
  }

  /// Ends the program with a signal once it has a checkpoint.
  Finished signalled(const char* signal, const Words& arguments) const {
    Words command{"sh",
                  "-c",
                  R"(signal=$0 file=$1; shift; "$@" &
        while [ ! -e "$file" ] && kill -0 $!; do sleep 0.01; done; kill -"$signal" $!; wait $!)",
                  signal,
                  scratch.path("out/checkpoint.json"),
                  program_path()};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return execute(command);
  }

  Checkpoint checkpoint{scratch.path("checkpoint.json"), {{"seed", "1"}}};
};

TEST_F(Resuming, FromAnyStepRepeatsNothingAndChangesNothing) {
  TestbedWithHostFacts first(noisy);
  std::size_t steps = 0;
  Campaign counted = campaign();
  counted.on_start = [&](const std::string&) { ++steps; };
  const Survey whole = run_campaign(counted, first);
  EXPECT_THAT(whole.devices.front().host.counter_changes, ElementsAre(testing::Key("cablings")));

  for (std::size_t stop = 0; stop < steps; ++stop) {
    checkpoint.remove();
    TestbedWithHostFacts testbed(noisy);
    std::size_t begun = 0;
    Campaign cut = campaign();
    cut.on_start = [&](const std::string&) {
      if (begun++ == stop) throw RunError("interrupted");
    };
    EXPECT_EQ(run_campaign(cut, testbed).interruption, "interrupted");
    Campaign rest = campaign();
    rest.on_start = [&](const std::string&) { ++begun; };
    EXPECT_EQ(dump(json_of(run_campaign(rest, testbed))), dump(json_of(whole))) << stop;
    EXPECT_EQ(begun, steps + 1) << stop;
  }
}

TEST_F(Resuming, KeepsWhatCameBeforeAHostFailedAndRefusesOtherFirmware) {
  TestbedWithHostFacts testbed(noisy);
  testbed.fails_at = 1;
  const Survey partial = run_campaign(campaign(), testbed);
  EXPECT_EQ(partial.interruption, "the host does not answer");
  EXPECT_TRUE(partial.devices.front().traits.at(trait::sender_nak_reaction).value);
  EXPECT_FALSE(partial.devices.back().traits.at(trait::receiver_ack_delay).value);

  testbed.said.firmware = "1.1";
  EXPECT_THAT(error_of([&] { run_campaign(campaign(), testbed); }),
              HasSubstr("the firmware of the sender was 1.0, and is now 1.1"));
}

TEST_F(Resuming, WorksAfterASignalAndOnlyForTheSameRun) {
  const std::string text = "[receiver]\njitter = '50ns'\n";
  const Words command{"qualify",
                      scratch.write("bench.toml", text),
                      "--json",
                      "--out",
                      scratch.path("out"),
                      "receiver.nak_delay",
                      "receiver.throughput",
                      "receiver.qp_scale"};
  const auto resumed = [&](Words flags) {
    flags.insert(flags.begin(), command.begin(), command.end());
    flags.emplace_back("--resume");
    return rocelab(flags);
  };
  const std::string whole = resumed({}).out;

  const Finished ended = signalled("TERM", command);
  EXPECT_EQ(ended.status, 3);
  EXPECT_EQ(ended.json()["error"], "interrupted");
  EXPECT_THAT(checks(ended, "passed"), testing::Contains("receiver.nak_delay"));
  EXPECT_THAT(resumed({"--seed", "2"}).err, HasSubstr("another seed"));
  EXPECT_THAT(resumed({"--engine", "model"}).err, HasSubstr("another engine"));
  scratch.write("bench.toml", text + "nak_delay = '9us'");
  EXPECT_THAT(resumed({}).err, HasSubstr("another bench"));
  scratch.write("bench.toml", text);
  EXPECT_EQ(resumed({}).out, whole);

  EXPECT_EQ(signalled("KILL", command).status, 137);
  EXPECT_EQ(resumed({}).out, whole);
  EXPECT_EQ(execute({"ls", scratch.path("out")}).out, "junit.xml\nreport.html\nresult.json\n");
}

}  // namespace
}  // namespace rocelab::test
