#include "fabric/formats/formats.hpp"

#include "host/fabric/fabrics.hpp"

namespace rocelab::fabric {
namespace {

using nlohmann::json;
using test::Scratch;
using testing::HasSubstr;

class Samples : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder))
      GTEST_SKIP() << "the other tools' samples are not at " << folder;
  }
  const std::string folder = test::source_path("../shared/data/formats/");
  Scratch scratch;
};

/// What must not change in another format.
json essence_of(const std::string& topology) {
  const json parts = ask("describe " + topology);
  return {parts["gpus"],
          parts["switches"],
          parts["cables"],
          parts["path_lengths"],
          parts["bisection"]["high_bps"],
          ask("alltoall " + topology)["mean_fct_ns"]};
}

TEST_F(Samples, OfTopologiesAreReadAndSurviveEachFormatThatHoldsThem) {
  const std::vector<std::tuple<std::string, json, Words>> samples{
      {"hpcc/topology.txt", {65, 1, 65}, {"hpcc", "simai", "graphml"}},
      {"hpcc/fat.txt", {320, 56, 480}, {"hpcc", "simai", "graphml", "htsim"}},
      {"simai/Spectrum-X_16g_8gps_100Gbps_A100", {16, 14, 64}, {"simai", "graphml"}},
      {"htsim/leaf_spine_tiny.topo", {32, 6, 40}, {"htsim", "hpcc", "graphml"}},
      {"htsim/fat_tree_1024.topo", {1024, 320, 3072}, {"htsim"}},
      {"astra-sim/tpu_v3_32_2dtorus.yml", {32, 0, 64}, {"astra-sim", "hpcc", "graphml"}}};
  for (const auto& [name, counts, formats] : samples) {
    const json essence = essence_of(folder + name);
    EXPECT_EQ((json{essence[0], essence[1], essence[2]}), counts) << name;
    for (const std::string& format : formats) {
      ask(fmt::format("convert {} --to {} -o {}", folder + name, format, scratch.path("there")));
      ask(fmt::format("convert {} --to {} -o {}", scratch.path("there"), formats.front(),
                      scratch.path("back")));
      EXPECT_EQ(essence_of(scratch.path("there")), essence) << name << " as " << format;
      EXPECT_EQ(essence_of(scratch.path("back")), essence) << name << " from " << format;
    }
  }
  const Topology torus = open_topology(folder + "astra-sim/tpu_v3_32_2dtorus.yml");
  EXPECT_EQ(torus.spec_of(0), (LinkSpec{{80ULL << 33}, 1us}));
}

TEST_F(Samples, OfFlowsAreReadAndSurvive) {
  const std::vector<std::tuple<std::string, std::string, std::string, double>> samples{
      {"hpcc/flow.txt", "hpcc-flows", "hpcc/topology.txt", 2 * 16e6 + 2000},
      {"htsim/incast.cm", "htsim-flows", "htsim/leaf_spine_tiny.topo", 15 * 160e3 + 2000},
      {"htsim/perm_16n_16c_2MB.cm", "htsim-flows", "htsim/fat_tree_1024.topo", 160e3 + 4000}};
  for (const auto& [name, format, topology, makespan] : samples) {
    const json played =
        ask(fmt::format("simulate {} --flows {}", folder + topology, folder + name));
    EXPECT_NEAR(played["makespan_ns"], makespan, 2000) << name;
    ask(fmt::format("convert {} --to {} -o {}", folder + name, format, scratch.path("once")));
    ask(fmt::format("convert {} -o {}", scratch.path("once"), scratch.path("flows.csv")));
    ask(fmt::format("convert {} --to {} -o {}", scratch.path("flows.csv"), format,
                    scratch.path("twice")));
    EXPECT_EQ(test::contents_of(scratch.path("once")), test::contents_of(scratch.path("twice")));
    EXPECT_EQ(ask(fmt::format("simulate {} --flows {}", folder + topology, scratch.path("twice"))),
              played);
  }
}

TEST_F(Samples, OfWorkloadsAreReadAndSurvive) {
  for (const std::string name : {"simai/microAllReduce.txt", "simai/workload_analytical.txt"}) {
    ask(fmt::format("convert {} --to simai-workload -o {}", folder + name, scratch.path("again")));
    EXPECT_EQ(words_of(test::contents_of(scratch.path("again"))),
              words_of(test::contents_of(folder + name)));
  }
  const std::string micro = folder + "simai/microAllReduce.txt";
  ask(fmt::format("convert {} -o {}", micro, scratch.path("jobs.toml")));
  for (const std::string& jobs : {micro, scratch.path("jobs.toml")}) {
    EXPECT_NEAR(ask("simulate fat-tree:4 --rate 8Gbps --jobs " + jobs)["jobs"][0]["finish_ns"],
                2 * 556'003 + (80 << 20) * 14 / 8.0, 1);
  }
  const TrainingJob job =
      read_training_jobs(read_source(folder + "simai/workload_analytical.txt"), 0).at(0);
  EXPECT_EQ(job.gpus, 9216U);
  EXPECT_THAT(job.collectives, testing::Contains(testing::Truly([](const Collective& step) {
                return step.size.count == 38'654'705'664 && step.group == 24 && step.stride == 32;
              })));
}

TEST(Formats, HoldRandomTopologiesExactly) {
  for (std::uint64_t seed = 0; seed < seeds(60); ++seed) {
    const Topology topology = random_topology(seed);
    const Format format =
        topology.blueprint().gpus_relay
            ? Format::graphml
            : std::array{Format::graphml, Format::hpcc, Format::simai}.at(seed / 3 % 3);
    const Blueprint back = read_blueprint({"file", write_topology(topology, format).text}, {});
    EXPECT_EQ(back.gpus_relay, topology.blueprint().gpus_relay);
    EXPECT_TRUE(std::ranges::equal(back.cables, topology.cables(),
                                   [](const Cable& one, const Cable& other) {
                                     return one.a == other.a && one.b == other.b &&
                                            one.spec == other.spec;
                                   }))
        << seed;
  }
}

TEST(Formats, ThatAreDamagedAreReadOrRefusedAndNoMore) {
  const Scratch scratch;
  Words texts;
  for (const Format format : {Format::graphml, Format::hpcc, Format::simai, Format::htsim})
    texts.push_back(write_topology(open_topology("fat-tree:4", {.latency = 1us}), format).text);
  texts.emplace_back(
      "topology: [Ring, Switch, FullyConnected]\nnpus_count: [3, 2, 4]\nbandwidth: [1, 2, "
      "3]\nlatency: [0, 1, 2]\n");
  Random random(1);
  std::size_t refused = 0;
  for (std::uint64_t trial = 0; trial < seeds(1000); ++trial) {
    std::string text = texts[trial % texts.size()];
    text.replace(random.next() % text.size(), random.next() % 4,
                 std::array{"", "0", "7", " ", "\n", "-1", "99999999999"}.at(random.next() % 7));
    const std::string error = error_of([&] { open_topology(scratch.write("file", text)); });
    refused += error.starts_with(scratch.path("file")) ? 1 : 0;
    ASSERT_TRUE(error.starts_with(scratch.path("file")) || error == "(nothing was thrown)")
        << error;
  }
  EXPECT_GT(refused, 300U);
}

TEST(Formats, NameTheLineOrTheNodeAtFault) {
  const Scratch scratch;
  const std::string link = " 100Gbps 1us 0\n";
  const std::vector<std::pair<std::string, std::string>> faults{
      {"6 2 4\n4 5\n0 4" + link + "1 4" + link + "2 5" + link + "3 5" + link,
       "t: gpu2 cannot reach gpu0"},
      {"4 1 2\n3\n0 3" + link + "1 3" + link, "t: gpu2 has no cable"},
      {"3 1 2\n2\n0 2" + link + "1 7" + link, "t:4: node: "},
      {"3 1 2\n2\n0 2" + link + "1 2 fast 1us 0\n", "t:4: rate: "},
      {"3 1 3\n2\n0 2" + link + "1 2" + link, "t:4: the file ends after 2 links of 3"},
      {"3 1 2\n0 2" + link + "1 2" + link, "t:2: the first line promises 1 switches"},
      {"topology: [Ring]\nnpus_count: [4, 2]\nbandwidth: [1]\nlatency: [1]\n",
       "t:2: npus_count: must be a list"},
      {"Nodes 32\nTiers 2\nPodsize 32\nTier 0\nRadix_Dwn 8\n", "did you mean radix_down"},
      {"<graphml><graph>\n<node id='a'/>\n<edge source='a' target='b'/></graph></graphml>",
       "t:3: the edge's target"},
      {"source,destination,bytes\n0,1,5\n", "t:1: is not a known format for a topology"}};
  for (const auto& [text, error] : faults)
    EXPECT_THAT(refusal_of("describe " + scratch.write("t", text)), HasSubstr(error));
}

TEST(Formats, ThatCannotHoldATopologyWriteNothing) {
  const Scratch scratch;
  for (const char* words :
       {"zcube:4,2 --latency 1us --to htsim", "rail:8,2,2 --latency 1us --to htsim",
        "fat-tree:4 --to htsim", "zcube:4,2 --to astra-sim", "fat-tree:4 --server-gpus 4 --to hpcc",
        "fat-tree:4 --to csv"})
    refusal_of(fmt::format("convert {} -o {}", words, scratch.path("out")));
  EXPECT_EQ(scratch.names(), Words());
}

TEST(Formats, KeepNamesAsText) {
  const Scratch scratch;
  const std::string odd =
      scratch.write("odd.graphml", R"(<graphml><graph><node id="&lt;a&gt;&quot;\"/><node id="=1+1"/>
                                                        <edge source="&lt;a&gt;&quot;\" target="=1+1"/></graph></graphml>)");
  ask("convert " + odd + " -o " + scratch.path("again.graphml"));
  EXPECT_EQ(ask("routes " + scratch.path("again.graphml") + " --from 1 --to 0")["route"][0]["to"],
            "<a>\"\\");
  ask("convert " + odd + " -o " + scratch.path("odd.dot"));
  EXPECT_EQ(words_of(test::execute({"gc", "-ne", scratch.path("odd.dot")}).out).at(0), "2");
  EXPECT_THAT(refusal_of("deploy " + odd + " -o " + scratch.path("site")),
              HasSubstr("cannot be a host's name"));
}

}  // namespace
}  // namespace rocelab::fabric
