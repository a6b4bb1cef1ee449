#include "engine/dpdk/cores.hpp"
#include "lab.hpp"

namespace rocelab::test {
namespace {

/// The `dpdk` engine on `net_af_packet`, against the Soft-RoCE guests.
class DpdkLab : public Lab {
 protected:
  std::string dpdk_bench(const std::string& hosts) const {
    return scratch.write("dpdk.toml", fmt::format(R"([tester]
        engine = "dpdk"
        device = "net_af_packet0,iface=tester0"
        cores = [{}]
        address = "192.0.2.10"
        control = "192.0.2.254"
        timeout = "60s"
        {})",
                                                  core, hosts));
  }

  static json probe(const std::string& bench_path, const Words& wrapper = {}) {
    const Finished finished = in_lab({"probe", bench_path, "--json"}, wrapper);
    EXPECT_THAT(finished.status, testing::AnyOf(0, 3)) << finished.out << finished.err;
    return finished.json();
  }

  static void expect_same(const json& found, const json& wanted, const std::string& trait) {
    SCOPED_TRACE(fmt::format("{}: {} against {}", trait, found.dump(), wanted.dump()));
    if (!found["value"].is_number() || !wanted["value"].is_number()) {
      EXPECT_EQ(found["value"], wanted["value"]);
      return;
    }
    const double value = wanted["value"];
    EXPECT_NEAR(found["value"].get<double>(), value,
                0.15 * value + (wanted["unit"] == "ns" ? 10e6 : 0));
  }

  const unsigned core = allowed_cores().back();
};

TEST_F(DpdkLab, PerftestCompletesEitherWayWithNoFrameRejected) {
  const std::string rejected = rejections();
  for (const std::string verb : {"write", "send", "read"}) {
    for (const bool sending : {true, false}) {
      const json totals = run(fmt::format(R"(play = "{}"
          flow = [{{verb = "{}", qps = 2, messages = 20, message_size = "10001B", depth = 4, timeout_code = 21}}])",
                                          sending ? "sender" : "receiver", verb),
                              dpdk_bench(host(sending ? "receiver" : "sender", {})));
      EXPECT_EQ(totals["messages"], 40) << verb;
      EXPECT_EQ(totals["retransmitted"], 0) << verb;
    }
  }
  EXPECT_EQ(rejections(), rejected);
}

TEST_F(DpdkLab, ProbesAgreeWithTheRtlAndBesideABusyProcessGiveNoWrongValue) {
  const Words busy{
      "sh", "-c",
      R"(taskset -c "$0" sh -c 'while :; do :; done' & "$@"; status=$?; kill $!; exit $status)",
      std::to_string(core)};
  for (const std::string role : {"sender", "receiver"}) {
    const json rtl = probe(bench(role))["traits"];
    const json quiet = probe(dpdk_bench(host(role, {})));
    const json crowded = probe(dpdk_bench(host(role, {})), busy);
    std::size_t agreed = 0;
    for (const auto& [trait, wanted] : rtl.items()) {
      for (const json* document : {&quiet, &crowded}) {
        const json& found = (*document)["traits"][trait];
        if (found["value"].is_null() || wanted["value"].is_null()) continue;
        expect_same(found, wanted, trait);
        agreed += document == &quiet ? 1 : 0;
      }
    }
    // The machine's own noise may spoil an experiment or two.
    EXPECT_GE(agreed, 3U) << quiet.dump(1);
    EXPECT_GT(crowded["timing"]["longest_absence_ns"], 500'000);
    EXPECT_EQ(quiet["timing"]["resolution_ns"], 5000);
  }
}

TEST_F(DpdkLab, TheDoctorPassesIt) {
  const Finished finished = in_lab({"doctor", dpdk_bench(host("receiver", {}))});
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  for (const char* check : {"huge pages", "driver binding", "NUMA", "core isolation", "offloads"})
    EXPECT_THAT(finished.out, testing::HasSubstr(check));
}

}  // namespace
}  // namespace rocelab::test
