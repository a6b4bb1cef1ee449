#include "fabric/description.hpp"
#include "host/fabric/fabrics.hpp"

namespace rocelab::fabric {
namespace {

using nlohmann::json;
using testing::HasSubstr;

struct Form {
  std::string name;
  std::array<int, 4> gpus_switches_cables_diameter;
  double mean_path;
  /// In times of one flow alone. Zero where no form is known.
  double alltoall;
  int bisection;
};

std::vector<Form> closed_forms() {
  std::vector<Form> forms{
      {"zcube:32,2", {1024, 64, 3072, 3}, 2.93939, 511.5},
      {"zcube:4,3", {64, 48, 320, 4}, 3.25},
      {"fat-tree:16", {1024, 320, 3072, 6}, 5.86315, 1023, 512},
      {"fat-tree:8,4", {64, 40, 192, 6}, (3 * 2 + 12 * 4 + 48 * 6) / 63.0, 63, 32},
      {"leaf-spine:4,2,8", {32, 6, 40, 4}, (7 * 2 + 24 * 4) / 31.0, 8 * 24 / 2.0, 4},
      {"rail:16,4,4", {64, 20, 128, 4}, (3 * 2 + 60 * 4) / 63.0, 63, 32}};
  for (const int d : {1, 3, 7}) {
    const int half = 1 << (d - 1);
    forms.push_back({fmt::format("hypercube:{}", d),
                     {2 * half, 0, d * half, d},
                     1.0 * d * half / (2 * half - 1),
                     1.0 * half,
                     half});
  }
  for (const int n : {3, 8})
    forms.push_back({fmt::format("zcube:{},2", n),
                     {n * n, 2 * n, 3 * n * n, 3},
                     (4.0 + 3 * (n - 1)) / (n + 1),
                     (n * n - 1) / 2.0});
  return forms;
}

TEST(Topologies, HaveTheirClosedForms) {
  for (const auto& [name, counts, mean_path, alltoall, bisection] : closed_forms()) {
    SCOPED_TRACE(name);
    const json parts = ask("describe " + name);
    EXPECT_EQ((json{parts["gpus"], parts["switches"], parts["cables"], parts["diameter_links"]}),
              json(counts));
    EXPECT_NEAR(parts["mean_path_links"], mean_path, 1e-5);
    if (bisection > 0) {
      EXPECT_EQ(parts["bisection"]["cables"], bisection);
      EXPECT_EQ(parts["bisection"]["exact"], true);
    }
    if (alltoall == 0) continue;
    const json times = ask("alltoall " + name + " --bytes 1MB --rate 100Gbps");
    EXPECT_NEAR(times["makespan_ns"], 80'000 * alltoall, 0.01);
    if (!name.starts_with("leaf")) {
      EXPECT_EQ(times["mean_fct_ns"], times["makespan_ns"]);
    }
  }
}

TEST(Topologies, OfTheLargestSizeAreDescribed) {
  const json parts = ask("describe zcube:128,2");
  EXPECT_EQ(parts["cables"], 49'152);
  EXPECT_NEAR(parts["mean_path_links"], 2.98450, 1e-5);
}

TEST(Topologies, OnRailsGiveALeafOneGpuOfEachServer) {
  const Topology topology = open_topology("rail:16,4,4");
  for (Gpu gpu = 0; gpu < 64; ++gpu)
    EXPECT_EQ(topology[topology.end_of(topology.out_links(gpu)[0])].name,
              fmt::format("leaf{}", gpu / 32 * 8 + gpu % 8));
}

TEST(Topologies, WithLongPathsKeepToTheShortest) {
  EXPECT_EQ(ask("routes torus:3x700 --from 0 --to 1000")["route"].size(), 334U);
}

Topology without_theorems(const Topology& topology) {
  Blueprint blueprint = topology.blueprint();
  blueprint.bisection_bound.reset();
  blueprint.known_half.clear();
  return Topology(blueprint);
}

TEST(Bisection, ByATheoremIsWhatTryingEveryCutFinds) {
  for (const char* name :
       {"torus:3x3", "torus:3x4", "torus:4x4", "torus:5x3", "hypercube:4", "zcube:2,2", "zcube:3,2",
        "zcube:4,2", "fat-tree:4", "fat-tree:4,2", "leaf-spine:4,1,4", "rail:4,2,4,2"}) {
    const Topology topology = open_topology(name);
    const Bisection known = bisection_of(topology);
    EXPECT_TRUE(known.is_exact()) << name;
    EXPECT_EQ(known.low, bisection_of(without_theorems(topology)).high) << name;
  }
}

TEST(Bisection, WithoutATheoremIsBoundedAroundIt) {
  for (const char* name :
       {"torus:7x9", "torus:8x8", "hypercube:6", "zcube:9,2", "zcube:16,2", "fat-tree:8"}) {
    const Topology topology = open_topology(name);
    const Bisection known = bisection_of(topology);
    const Bisection bounded = bisection_of(without_theorems(topology));
    ASSERT_TRUE(known.is_exact()) << name;
    EXPECT_LE(bounded.low, known.low) << name;
    EXPECT_GE(bounded.low.bits_per_second, known.low.bits_per_second / 2) << name;
    EXPECT_GE(bounded.high, known.high) << name;
    EXPECT_LE(bounded.high.bits_per_second, known.high.bits_per_second / 4 * 5) << name;
  }
}

TEST(Topologies, SayWhatASwitchTakesDown) {
  const auto losses = [](const std::string& name) {
    json found;
    const json parts = ask("describe " + name);
    for (const json& tier : parts["switch_failures"])
      found[tier["tier"]] = {tier["gpus_cut_off"], tier["gpus_slowed"]};
    return found;
  };
  EXPECT_EQ(losses("fat-tree:6"), (json{{"leaf", {3, 0}}, {"spine", {0, 0}}, {"core", {0, 0}}}));
  EXPECT_EQ(losses("zcube:5,2"), (json{{"level0", {0, 5}}, {"level1", {0, 5}}}));
  EXPECT_EQ(losses("leaf-spine:3,1,4"), (json{{"leaf", {4, 0}}, {"spine", {8, 0}}}));
}

TEST(Topologies, ThatCannotBeAreRefusedWithACure) {
  for (const auto& [name, cure] :
       std::map<std::string, std::string>{{"zcube:129,2", "limit of 16384 GPUs"},
                                          {"zcube:2,14", "limit of 65536"},
                                          {"zcube:32", "as in zcube:32,2"},
                                          {"fattree:4", "did you mean fat-tree"},
                                          {"fat-tree:5", "even number"},
                                          {"fat-tree:8,3", "even divisor of 8"},
                                          {"hypercube:15", "from 1 to 14"},
                                          {"rail:12,4,4", "multiple of 8"},
                                          {"leaf-spine:16384,16384,1", "limit of 1000000 cables"},
                                          {"hypercube", "as in hypercube:12"},
                                          {"absent.graphml", "cannot be read"}})
    EXPECT_THAT(refusal_of("describe " + name), HasSubstr(cure));
}

}  // namespace
}  // namespace rocelab::fabric
