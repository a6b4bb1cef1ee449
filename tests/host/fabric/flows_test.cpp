#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "common/random.hpp"
#include "fabric/catalogue.hpp"
#include "fabric/ston/alltoall_flows.hpp"
#include "fabric/ston/simulation.hpp"
#include "fabric/ston/weighted_max_min.hpp"
#include "support/checks.hpp"
#include "support/simgrid.hpp"

namespace rocelab::fabric {
namespace {

using nlohmann::json;
using test::rocelab;
using test::Scratch;

TEST(Tori, HaveTheirClosedForms) {
  for (const int k : {3, 4, 5, 8, 9, 12}) {
    const std::string name = fmt::format("torus:{0}x{0}", k);
    const json parts = rocelab({"fabric", "describe", name, "--json"}).json();
    EXPECT_EQ(parts["gpus"], k * k);
    EXPECT_EQ(parts["switches"], 0);
    EXPECT_EQ(parts["cables"], 2 * k * k);
    EXPECT_EQ(parts["diameter_links"], k - k % 2);
    EXPECT_NEAR(parts["mean_path_links"], k % 2 == 1 ? k / 2.0 : k * k * k / (2.0 * (k * k - 1)),
                1e-12);
    const json times =
        rocelab({"fabric", "alltoall", name, "--bytes", "1MB", "--rate", "100Gbps", "--json"})
            .json();
    for (const char* key : {"makespan_ns", "mean_fct_ns", "p95_fct_ns"})
      EXPECT_EQ(times[key], 80'000 * k * (k * k - k % 2) / 8) << name << key;
  }
}

TEST(Tori, AddLatencyOnceForEachLink) {
  const json times = rocelab({"fabric", "alltoall", "torus:5x5", "--bytes", "1MB", "--rate",
                              "100Gbps", "--latency", "1us", "--json"})
                         .json();
  EXPECT_EQ(times["makespan_ns"], 1'204'000);
  EXPECT_EQ(times["mean_fct_ns"], 1'202'500);
}

TEST(Tori, ThatCannotBeAreRefused) {
  for (const char* name : {"torus:2x8", "torus:8", "torus:200x200", "ring:8", "torus:8x8x8"})
    EXPECT_EQ(rocelab({"fabric", "describe", name}).status, 2) << name;
  EXPECT_THAT(rocelab({"fabric", "alltoall", "torus:100x100", "--routing", "ecmp"}).err,
              testing::HasSubstr("limit of 20000000 flows"));
  EXPECT_THAT(rocelab({"fabric", "descibe"}).err, testing::HasSubstr("did you mean describe"));
}

TEST(Flows, FromAFileShareALinkAndThenHaveIt) {
  const Scratch scratch;
  const std::string path = scratch.write(
      "f.csv", "source,destination,bytes,start_ns\n0,1,3000,\n0,1,1000,1000\n5,6,0,7\n");
  EXPECT_EQ(
      rocelab({"fabric", "simulate", "torus:4x4", "--flows", path, "--rate", "8Gbps", "--json"})
          .json()["fct_ns"],
      (json{4000, 2000, 0}));
}

void expect_as_in_simgrid(const std::vector<Nanoseconds>& times,
                          std::span<const Transfer> transfers, const test::LinkLists& paths) {
  const std::vector<Nanoseconds> theirs = test::in_simgrid(transfers, paths, LinkSpec().rate).times;
  for (std::size_t flow = 0; flow < times.size(); ++flow)
    ASSERT_NEAR(times[flow] / theirs[flow], 1, 0.001) << "flow " << flow;
}

TEST(Flows, OfAnySizeAndStartEndWhenSimGridSays) {
  for (std::uint64_t seed = 0; seed < seeds(16); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const auto draw = [&](std::int64_t low, std::int64_t high) {
      return static_cast<std::uint32_t>(random.between(low, high));
    };
    const std::array names{fmt::format("torus:{}x{}", draw(3, 7), draw(3, 7)),
                           std::string("fat-tree:4"), std::string("zcube:3,3"),
                           std::string("hypercube:4")};
    const Topology topology = open_topology(names.at(seed % 4));
    // Few sizes and starts make ties, and many make none.
    const std::uint32_t kinds = seed / 4 % 2 == 0 ? 3 : 1000;
    std::vector<Transfer> transfers(draw(20, 400));
    for (Transfer& transfer : transfers) {
      const Gpu source = draw(0, topology.gpus() - 1);
      transfer = {source,
                  (source + draw(1, topology.gpus() - 1)) % topology.gpus(),
                  {std::uint64_t{draw(1, kinds)} * 900'000'000 / kinds},
                  Nanoseconds(draw(0, kinds) * static_cast<double>(seed % 3) * 2e8 / kinds)};
    }
    Routing routing(topology,
                    {seed % 4 == 0 ? RoutingPolicy::shortest : RoutingPolicy::ecmp, seed});
    expect_as_in_simgrid(simulate_flows(routing, test::in_one_stage(transfers), {}).fct_by_flow,
                         transfers, test::links_of(routing, transfers));
  }
}

/// Its flows cross three tori, and one water-filling stands for their whole course.
TEST(Flows, OfAJobsExchangeEndWhenSimGridSays) {
  for (const Policy::Kind kind :
       {Policy::Kind::fixed_spread, Policy::Kind::ston, Policy::Kind::best}) {
    Cluster cluster = new_cluster({7, Torus(4, 4), 3}, {kind});
    admit(cluster, "a", must(propose(cluster, 41)));
    const AlltoAllFlows exchange(cluster, cluster.jobs().at("a"));
    ASSERT_EQ(exchange.flows().paths().size(), 41U * 40);
    WeightedMaxMin sharing(cluster.hardware().links());
    const auto& tiers = sharing.allocate(std::array{WeightedMaxMin::Input{&exchange.flows()}});
    std::vector<Transfer> transfers;
    std::vector<Nanoseconds> times;
    test::LinkLists paths(std::size_t{41} * 40);
    for (Gpu flow = 0; flow < 41 * 40; ++flow) {
      transfers.push_back({flow / 41, 100 + flow % 41, {25'000'000}});
      exchange.flows().for_each_link(flow, [&](Link link) { paths[flow].push_back(link); });
      times.emplace_back(1ms / tiers[sharing.class_of_flow(0, flow)].level);
    }
    expect_as_in_simgrid(times, transfers, paths);
  }
}

TEST(Flows, ShareALinkByTheirWeights) {
  FlowSet one;
  const FlowSet::Segment shared = one.add_segment(std::array<Link, 1>{0});
  one.add_flow({shared});
  one.add_flow({shared, one.add_segment(std::array<Link, 1>{1})});
  one.build_index();
  WeightedMaxMin sharing(2);
  const std::array<std::uint8_t, 2> first_absent{1, 0};
  const auto& tiers = sharing.allocate(
      std::array{WeightedMaxMin::Input{&one, 1}, WeightedMaxMin::Input{&one, 3, first_absent}});
  ASSERT_EQ(tiers.size(), 2U);
  EXPECT_DOUBLE_EQ(tiers[0].level, 0.2);
  EXPECT_EQ(tiers[0].flows + 10 * tiers[1].flows, 12U);
}

}  // namespace
}  // namespace rocelab::fabric
