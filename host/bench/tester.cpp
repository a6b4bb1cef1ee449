#include "bench/tester.hpp"

#include <algorithm>
#include <deque>

#include "bench/card_tester.hpp"
#include "bench/dpdk_tester.hpp"
#include "common/interrupt.hpp"
#include "engine/soft/soft_port.hpp"

#ifdef ROCELAB_HAS_RTL
#include "sim/card/verilated_card.hpp"
#endif

namespace rocelab {
namespace {

class ModelTester final : public Tester {
 public:
  explicit ModelTester(const std::vector<TesterPort>& ports) : loop_(ports.front().cable->world()) {
    for (const PortSetup& setup : setups_of(ports))
      ports_.emplace_back(loop_, links_.emplace_back(*ports[ports_.size()].cable), setup);
  }

  Loop& loop() override { return loop_; }
  Port& port(std::size_t index) override { return ports_.at(index); }

 private:
  Loop loop_;
  std::deque<sim::CableLink> links_;
  std::deque<SoftPort> ports_;
};

#ifdef ROCELAB_HAS_RTL
class RtlTester final : public Tester {
 public:
  RtlTester(const std::vector<TesterPort>& ports, const TesterOptions& options)
      : loop_(ports.front().cable->world()),
        design_(sim::make_engine(
            ports.size(), options.next_waves ? std::optional(options.next_waves()) : std::nullopt)),
        card_(ports.front().cable->world(), *design_, cables_of(ports),
              {.skip_idle = options.skip_idle, .seed = options.seed}),
        engine_(loop_, card_, setups_of(ports)) {}

  Loop& loop() override { return loop_; }
  Port& port(std::size_t index) override { return engine_.port(index); }

 private:
  Loop loop_;
  std::unique_ptr<sim::Design> design_;
  sim::VerilatedCard card_;
  FpgaEngine engine_;
};
#endif

}  // namespace

std::vector<sim::Cable::End*> cables_of(const std::vector<TesterPort>& ports) {
  std::vector<sim::Cable::End*> cables;
  std::ranges::transform(ports, std::back_inserter(cables), &TesterPort::cable);
  return cables;
}

std::vector<PortSetup> setups_of(const std::vector<TesterPort>& ports) {
  std::vector<PortSetup> setups;
  std::ranges::transform(ports, std::back_inserter(setups), [](const TesterPort& port) {
    return PortSetup{.mac = port.mac, .rate = port.cable->rate()};
  });
  return setups;
}

std::unique_ptr<Tester> Tester::make(const Bench& bench, const std::vector<TesterPort>& ports,
                                     const TesterOptions& options, const TesterSetup& setup) {
  require_orderly_stop();
  CardSettings card = bench.card;
  card.port += setup.first_arm;
  switch (bench.engine) {
    case Engine::model: return std::make_unique<ModelTester>(ports);
    case Engine::xrt: return std::make_unique<CardTester>(card, ports);
    case Engine::dpdk: return make_dpdk_tester(bench, ports, options, setup);
    case Engine::rtl: break;
  }
#ifdef ROCELAB_HAS_RTL
  return std::make_unique<RtlTester>(ports, options);
#else
  throw RunError(
      "this build has no rtl engine; install Verilator and build again, or use --engine model");
#endif
}

}  // namespace rocelab
