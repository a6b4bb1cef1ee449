#include "host/fabric/fabrics.hpp"

namespace rocelab::fabric {
namespace {

using nlohmann::json;

/// Job a crosses the spines for 2 s, and job b stays under its leaf.
json two_jobs(const std::string& words, int status = 0) {
  const test::Scratch scratch;
  const std::string flows =
      scratch.write("f.csv", "source,destination,bytes,job\n0,2,2000000000,a\n4,5,2000000000,b\n");
  return ask("simulate leaf-spine:3,2,2 --rate 8Gbps --flows " + flows + " " + words, status);
}

TEST(AFailure, StallsItsFlowsForDetectionAndReconvergence) {
  for (const char* part : {"spine1", "leaf0:spine1"}) {
    const json result = two_jobs(fmt::format("--fail {}@10ms", part));
    const json& failure = result["failures"][0];
    const double detection = failure["detection_ns"];
    const double reconvergence = failure["reconvergence_ns"];
    EXPECT_THAT(detection, testing::AllOf(testing::Gt(400e6), testing::Le(600e6)));
    EXPECT_THAT(reconvergence, testing::AllOf(testing::Ge(15e6), testing::Le(40e6)));
    EXPECT_EQ(failure["jobs_affected"], json{"a"});
    EXPECT_NEAR(result["fct_ns"][0], 2e9 + detection + reconvergence, 1);
    EXPECT_NEAR(result["jobs"][0]["stall_ns"], detection + reconvergence, 1);
    EXPECT_EQ(result["fct_ns"][1], 2e9);
  }
}

TEST(AFailure, IsFoundSoonerByFasterHeartbeatsOrLossOfSignal) {
  EXPECT_LE(
      two_jobs("--fail spine0@1ms --heartbeat 10ms --misses 2")["failures"][0]["detection_ns"],
      20e6);
  EXPECT_EQ(two_jobs("--fail spine0@1ms --carrier 2ms")["failures"][0]["detection_ns"], 2e6);
}

TEST(AFailure, ThatIsRepairedInTimeGoesUnnoticed) {
  const json result = two_jobs("--fail spine0@10ms --repair spine0@110ms");
  EXPECT_EQ(result["failures"][0]["detection_ns"], nullptr);
  EXPECT_NEAR(result["fct_ns"][0], 2.1e9, 1);
}

TEST(AFailure, ThatCutsAGpuOffLeavesItsFlowsUnfinishedUntilARepair) {
  const json cut = two_jobs("--fail leaf0@10ms", 1);
  EXPECT_EQ(cut["unfinished"], 1);
  EXPECT_EQ(cut["fct_ns"], (json{nullptr, 2e9}));
  EXPECT_EQ(cut["jobs"][0]["finish_ns"], nullptr);
  const json mended = two_jobs("--fail leaf0@10ms --repair leaf0@3s");
  const json& repair = mended["failures"][1];
  EXPECT_NEAR(
      mended["fct_ns"][0],
      4.99e9 + repair["detection_ns"].get<double>() + repair["reconvergence_ns"].get<double>(), 1);
}

TEST(AFailure, OfACableOutlastsTheRepairOfItsSwitch) {
  EXPECT_EQ(two_jobs("--fail gpu0:leaf0@1ms --fail leaf0@2ms --repair leaf0@3ms", 1)["unfinished"],
            1);
}

TEST(ADegradedLink, IsFoundByItsCongestionAndThenSpared) {
  const json result = two_jobs("--degrade leaf0:spine0@0ms=10% --degrade leaf2:spine0@0ms=10%");
  const json& used = result["failures"][0];
  const double slow_for =
      used["detection_ns"].get<double>() + used["reconvergence_ns"].get<double>();
  // Half of the flow is held to a tenth of a link, until it is split 1 to 10.
  EXPECT_NEAR(result["fct_ns"][0], slow_for + (2e9 - slow_for / 5), 1);
  EXPECT_EQ(result["failures"][1]["detection_ns"], nullptr);
  EXPECT_EQ(result["failures"][1]["flows_affected"], 0);
}

TEST(EverySingleFailure, LeavesARouteForEachConnectedPair) {
  for (const char* name : {"zcube:4,2", "zcube:3,3", "fat-tree:4", "rail:4,2,4,2 --server-gpus 2",
                           "hypercube:4", "torus:4x5"}) {
    for (const char* routing : {"shortest", "ecmp", "load-aware"}) {
      const json sweep = ask(fmt::format("break {} --sample all --routing {}", name, routing));
      EXPECT_EQ(sweep["failures"].size(), sweep["parts"]) << name;
      EXPECT_EQ(sweep["pairs_stranded"], 0) << name;
    }
  }
  const json sweep = ask("break fat-tree:4 --sample all");
  for (const json& failure : sweep["failures"]) {
    const std::string part = failure["part"];
    const int cut_off = part.starts_with("gpu")                        ? 2 * 15
                        : part.starts_with("leaf") && part.size() == 5 ? 2 * 2 * 14 + 2
                                                                       : 0;
    EXPECT_EQ(failure["pairs_cut_off"], cut_off) << part;
  }
}

TEST(Gossip, ReachesAThousandNodesWithinATenthOfASecond) {
  for (const char* name : {"zcube:32,2", "fat-tree:16", "hypercube:10", "torus:32x32"})
    EXPECT_LE(ask(fmt::format("break {} --sample 6", name))["max_reconvergence_ns"], 100e6) << name;
  // Between neighbours alone, it takes a round for each link of the way.
  EXPECT_GT(ask("break torus:32x32 --sample 2 --fanout 0")["max_reconvergence_ns"], 150e6);
}

TEST(Failures, ThatNameNothingAreRefused) {
  const std::string words = "simulate fat-tree:4 --traffic permutation ";
  EXPECT_THAT(refusal_of(words + "--fail spine9@1ms"),
              testing::HasSubstr("such as gpu0, leaf0, spine0 or core0"));
  EXPECT_THAT(refusal_of(words + "--fail leaf0:core0@1ms"), testing::HasSubstr("leaf0:spine0"));
  EXPECT_THAT(refusal_of(words + "--degrade leaf0@1ms"), testing::HasSubstr("=25%"));
}

}  // namespace
}  // namespace rocelab::fabric
