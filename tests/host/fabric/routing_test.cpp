#include "fabric/routing/audit.hpp"
#include "fabric/simulation/run.hpp"
#include "host/fabric/fabrics.hpp"
#include "support/misses.hpp"

namespace rocelab::fabric {
namespace {

using nlohmann::json;

/// Water-filling as the textbook has it, anew at each end.
std::vector<double> plain_rates(const Topology& topology,
                                const std::vector<std::vector<LinkShare>>& routes,
                                const std::vector<double>& left) {
  std::vector<double> rates(routes.size());
  std::vector<bool> rising(routes.size());
  for (std::size_t flow = 0; flow < routes.size(); ++flow) rising[flow] = left[flow] > 1e-3;
  while (std::ranges::count(rising, true) > 0) {
    std::vector<double> room(topology.links());
    std::vector<double> weights(topology.links());
    for (std::size_t flow = 0; flow < routes.size(); ++flow) {
      for (const auto& [link, share] : routes[flow]) {
        room[link] -= share * rates[flow];
        weights[link] += rising[flow] ? share : 0;
      }
    }
    for (Link link = 0; link < room.size(); ++link)
      room[link] = weights[link] > 0
                       ? (room[link] + bytes_per_ns(topology.spec_of(link).rate)) / weights[link]
                       : HUGE_VAL;
    const auto fullest = static_cast<Link>(std::ranges::min_element(room) - room.begin());
    for (std::size_t flow = 0; flow < routes.size(); ++flow) {
      if (!rising[flow] || std::ranges::count(routes[flow], fullest, &LinkShare::link) == 0)
        continue;
      rates[flow] = room[fullest];
      rising[flow] = false;
    }
  }
  return rates;
}

TEST(SplitFlows, EndWhenPlainWaterFillingSays) {
  for (std::uint64_t seed = 0; seed < seeds(20); ++seed) {
    Blueprint blueprint = random_topology(seed).blueprint();
    for (Cable& cable : blueprint.cables) cable.spec.latency = {};
    const Topology topology(blueprint);
    Routing routing(topology, RoutingOptions());
    Random random(seed);
    Traffic traffic{{}, {{30}}, {"job"}};
    std::vector<std::vector<LinkShare>> routes;
    std::vector<double> left;
    while (routes.size() < 30) {
      const auto source = static_cast<Gpu>(random.next() % topology.gpus());
      const auto destination =
          static_cast<Gpu>((source + random.between(1, topology.gpus() - 1)) % topology.gpus());
      traffic.flows.push_back({source, destination, {1'000'000 + random.next() % 4 * 700'000}});
      routes.push_back(routing.route({source, destination}).link_shares(source));
      left.push_back(static_cast<double>(traffic.flows.back().size.count));
    }
    const SimulationResult simulated = simulate_demand(topology, traffic, {});
    for (double now = 0; std::ranges::max(left) > 1e-3;) {
      const std::vector<double> rates = plain_rates(topology, routes, left);
      double step = HUGE_VAL;
      for (std::size_t flow = 0; flow < 30; ++flow)
        step = rates[flow] > 0 ? std::min(step, left[flow] / rates[flow]) : step;
      now += step;
      for (std::size_t flow = 0; flow < 30; ++flow) {
        left[flow] -= rates[flow] * step;
        ASSERT_TRUE(rates[flow] == 0 || left[flow] > 1e-3 ||
                    std::abs(simulated.fct_by_flow[flow].count() / now - 1) < 1e-6)
            << seed << " " << flow;
      }
    }
  }
}

TEST(AnAlltoAll, ByDestinationsIsAsFlowByFlow) {
  for (std::uint64_t seed = 0; seed < seeds(40); ++seed) {
    SCOPED_TRACE(seed);
    const Topology topology =
        seed < 3 ? open_topology(std::array{"torus:6x5", "zcube:3,3", "ston:3,4x4,3"}.at(seed),
                                 {.server_gpus = 4})
                 : random_topology(seed);
    const Iterations alltoall{{{"job",
                                topology.gpus(),
                                {},
                                {{Pattern::alltoall, {std::uint64_t{topology.gpus()} * 50'000}}}}}};
    SimulationResult fast = simulate_demand(topology, alltoall, {});
    SimulationResult slow = simulate_demand(topology, traffic_of(alltoall, 1), {});
    ASSERT_TRUE(fast.fct_by_flow.empty());
    EXPECT_EQ(fast.flows, slow.fct_by_flow.size());
    EXPECT_NEAR(fast.fct.mean() / slow.fct.mean(), 1, 1e-7);
    for (const double share : {0.1, 0.5, 0.9, 1.0})
      EXPECT_NEAR(fast.fct.quantile(share) / slow.fct.quantile(share), 1, 1e-7);
    for (Link link = 0; link < topology.links(); ++link)
      ASSERT_NEAR(fast.link_bytes[link], slow.link_bytes[link], 1e-3);
  }
}

TEST(Patterns, HaveTheirClosedForms) {
  const auto makespan = [](const std::string& words) -> double {
    return ask("simulate fat-tree:4 --rate 8Gbps --bytes 1.6MB --traffic " + words)["makespan_ns"];
  };
  EXPECT_EQ(makespan("ring-allreduce"), 2 * 15 * 100'000);
  EXPECT_EQ(makespan("ring-allreduce --latency 1us"), 2 * 15 * (100'000 + 6000));
  EXPECT_EQ(makespan("allgather"), 15 * 100'000);
  EXPECT_EQ(makespan("tree-allreduce"), 2 * 1'600'000);
  EXPECT_EQ(makespan("permutation"), 1'600'000);
  EXPECT_EQ(makespan("incast --count 5"), 5 * 1'600'000);
  EXPECT_EQ(makespan("alltoall --job-gpus 4 --iterations 3 --compute 1ms"),
            3 * 3 * 1'600'000 + 2'000'000);
  EXPECT_EQ(makespan("ring-allreduce --job-gpus 4 --server-gpus 4 --server-rate 80Gbps"),
            2 * 3 * 40'000);
}

TEST(Patterns, OfATreeJoinEveryRankTwice) {
  for (std::uint32_t ranks = 2; ranks < 70; ++ranks) {
    const Traffic traffic =
        traffic_of(Iterations{{{"job", ranks, {}, {{Pattern::tree_allreduce, {2}}}}}}, 1);
    ASSERT_EQ(traffic.flows.size(), 4 * (ranks - 1));
    for (const std::uint32_t tree : {0, 1}) {
      std::set<Gpu> reached{0};
      for (std::size_t step = 0; step < 16 * traffic.flows.size(); ++step) {
        const Transfer& flow = traffic.flows[step % traffic.flows.size()];
        if (flow.qp == tree && reached.contains(flow.source)) reached.insert(flow.destination);
      }
      EXPECT_EQ(reached.size(), ranks);
    }
  }
}

TEST(Patterns, OfInferenceGoFromPrefillToDecodeAtTheirLoad) {
  const Collective requests{
      .pattern = Pattern::inference, .size = {8'000'000}, .count = 20'000, .load = 0.25};
  const Traffic traffic = traffic_of(Iterations{{{"job", 64, {}, {requests}}}, 1, gbps(8)}, 1);
  double bytes = 0;
  for (const Transfer& flow : traffic.flows) {
    ASSERT_TRUE(flow.source < 32 && flow.destination >= 32 &&
                flow.source % 8 == flow.destination % 8);
    bytes += static_cast<double>(flow.size.count);
  }
  EXPECT_NEAR(bytes / traffic.flows.back().start.count() / 32, 0.25, 0.01);
}

double tail_of(const std::string& words, const std::string& routing,
               const char* figure = "p99_fct_ns") {
  return ask("simulate " + words + " --routing " + routing)[figure];
}

TEST(LoadAware, HalvesTheTailOfCollidingFlows) {
  for (const char* topology : {"fat-tree:8", "leaf-spine:8,8,8", "zcube:32,2", "hypercube:7"}) {
    for (std::uint64_t seed = 1; seed <= seeds(4); ++seed) {
      const std::string words = fmt::format("{} --traffic permutation --seed {}", topology, seed);
      EXPECT_LE(tail_of(words, "load-aware"), tail_of(words, "ecmp") / 2 * (1 + 1e-9)) << words;
    }
  }
}

/// On a small ZCube, 13% of seeds fall a little short of a half. See docs/traffic.md.
TEST(LoadAware, MostlyHalvesTheTailOnASmallZCube) {
  Words misses;
  for (std::uint64_t seed = 1; seed <= seeds(4); ++seed) {
    const std::string words = fmt::format("zcube:12,2 --traffic permutation --seed {}", seed);
    const double share = tail_of(words, "load-aware") / tail_of(words, "ecmp");
    EXPECT_LE(share, 0.6) << words;
    if (share > 0.5 * (1 + 1e-9))
      misses.push_back(fmt::format("{}: the tail is {:.3f} of ECMP's", words, share));
  }
  expect_misses_within(0.13, misses, seeds(4));
}

TEST(LoadAware, IsNoWorseOnUniformTraffic) {
  for (const char* topology : {"fat-tree:6", "zcube:6,2", "torus:6x6"}) {
    for (const char* traffic : {"alltoall", "uniform --count 2000"}) {
      const std::string words = fmt::format("{} --traffic {}", topology, traffic);
      for (const char* figure : {"p99_fct_ns", "mean_fct_ns"})
        EXPECT_LE(tail_of(words, "load-aware", figure), tail_of(words, "ecmp", figure) * (1 + 1e-9))
            << words << figure;
    }
  }
}

/// No heartbeat has found it yet, so only the samples tell of it.
TEST(LoadAware, LeavesASlowLinkThatAnEvenSplitKeepsTo) {
  const std::string words = "leaf-spine:4,8,4 --traffic permutation --degrade leaf0:spine0@0ms=10%";
  EXPECT_LT(tail_of(words, "load-aware"), tail_of(words, "shortest") / 2);
}

/// It sends everything by the last link that it is offered.
class LastLinkRouter final : public Router {
 public:
  void split(const FlowKey& /*flow*/, Node /*at*/, std::span<const Link> /*links*/,
             std::span<double> weights) override {
    std::ranges::fill(weights.first(weights.size() - 1), 0);
  }
};

TEST(Routes, OfAnyPolicyReachEveryConnectedPairWithoutALoop) {
  for (std::uint64_t seed = 0; seed < seeds(60); ++seed) {
    const Topology topology = random_topology(seed);
    Random random(seed);
    Health health = perfect_health(topology);
    for (double& share : health) share = std::array{0.0, 0.3, 1.0, 1.0, 1.0}.at(random.next() % 5);
    std::uint64_t connected = 0;
    for (const std::uint64_t pairs : path_lengths(topology, health).pairs) connected += pairs;
    Routing own(topology, [](Paths&) { return std::make_unique<LastLinkRouter>(); });
    Routing built_in(topology, {static_cast<RoutingPolicy>(seed / 3 % 3), seed});
    for (Routing* routing : {&own, &built_in}) {
      routing->paths().set_health(health);
      const RouteAudit audit = audit_routes(*routing);
      EXPECT_EQ(audit.routed, connected) << seed;
      EXPECT_EQ(audit.stranded, 0U) << seed;
    }
  }
}

TEST(Routes, ThatCanDeadlockPfcAreReported) {
  for (const char* safe : {"fat-tree:6", "zcube:5,2", "hypercube:5", "torus:3x3"})
    EXPECT_EQ(ask(std::string("routes ") + safe)["buffer_cycle"], nullptr) << safe;
  EXPECT_EQ(ask("routes torus:5x3", 1)["buffer_cycle"].size(), 5U);
  EXPECT_EQ(ask("routes hypercube:3 --routing ecmp", 1)["buffer_cycle"].size(), 4U);
  // Traffic bounces off leaves once two of them share no spine.
  EXPECT_NE(ask("routes leaf-spine:4,2,1 --without leaf0:spine0,leaf1:spine1", 1)["buffer_cycle"],
            nullptr);

  const test::Scratch scratch;
  const std::string four = "source,destination,bytes\n0,2,9\n1,3,9\n2,4,9\n3,0,9\n";
  EXPECT_EQ(ask("simulate torus:5x3 --flows " + scratch.write("open.csv", four))["buffer_cycle"],
            nullptr);
  EXPECT_EQ(ask("simulate torus:5x3 --flows " +
                scratch.write("closed.csv", four + "4,1,9\n"))["buffer_cycle"]
                .size(),
            5U);
}

}  // namespace
}  // namespace rocelab::fabric
