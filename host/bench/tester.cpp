#include "bench/tester.hpp"

#include <algorithm>
#include <deque>

#include "port/soft/soft_port.hpp"

#ifdef ROCELAB_HAS_RTL
#include "port/fpga/fpga_engine.hpp"
#include "sim/card/verilated_card.hpp"
#endif

namespace rocelab {
namespace {

PortSetup setup_of(const TesterPort& port) { return {.mac = port.mac, .rate = port.cable->rate()}; }

class ModelTester final : public Tester {
 public:
  ModelTester(Loop& loop, const std::vector<TesterPort>& ports) {
    for (const TesterPort& port : ports)
      ports_.emplace_back(loop, links_.emplace_back(*port.cable), setup_of(port));
  }

  Port& port(std::size_t index) override { return ports_.at(index); }

 private:
  std::deque<sim::CableLink> links_;
  std::deque<SoftPort> ports_;
};

#ifdef ROCELAB_HAS_RTL
template <typename Project>
auto each(const std::vector<TesterPort>& ports, Project project) {
  std::vector<std::decay_t<std::invoke_result_t<Project, const TesterPort&>>> values;
  std::ranges::transform(ports, std::back_inserter(values), project);
  return values;
}

class RtlTester final : public Tester {
 public:
  RtlTester(Loop& loop, const std::vector<TesterPort>& ports, const RtlOptions& options)
      : card_(ports.front().cable->world(), each(ports, &TesterPort::cable),
              {.skip_idle = options.skip_idle, .seed = options.seed, .waves = options.waves}),
        engine_(loop, card_, each(ports, setup_of)) {}

  Port& port(std::size_t index) override { return engine_.port(index); }

 private:
  sim::VerilatedCard card_;
  FpgaEngine engine_;
};
#endif

}  // namespace

std::unique_ptr<Tester> Tester::make(Engine engine, Loop& loop,
                                     const std::vector<TesterPort>& ports,
                                     [[maybe_unused]] const RtlOptions& options) {
  if (engine == Engine::model) return std::make_unique<ModelTester>(loop, ports);
  if (engine != Engine::rtl) {
    throw RunError("this release has no {} engine; use --engine rtl or --engine model",
                   engine_names()[static_cast<std::size_t>(engine)]);
  }
#ifdef ROCELAB_HAS_RTL
  return std::make_unique<RtlTester>(loop, ports, options);
#else
  throw RunError(
      "this build has no rtl engine; install Verilator and build again, or use --engine model");
#endif
}

}  // namespace rocelab
