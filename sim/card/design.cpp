#include <verilated_fst_c.h>

#include "Vrocelab_engine.h"
#include "common/error.hpp"
#include "sim/card/verilated_design.hpp"

#ifdef ROCELAB_COVERAGE
#include <unistd.h>
#include <verilated_cov.h>
#endif

namespace rocelab::sim {
namespace {

class TracedEngine final : public VerilatedDesign<Vrocelab_engine> {
 public:
  explicit TracedEngine(const std::string& path) {
    constexpr int every_level = 99;
    context.traceEverOn(true);
    top.trace(&waves_, every_level);
    waves_.open(path.c_str());
    if (!waves_.isOpen()) throw InputError("{}: cannot be written; choose another path", path);
  }
  ~TracedEngine() override { waves_.close(); }

  void evaluate(Time time) override {
    top.eval();
    // Reset cycles come before time zero, and are not dumped.
    if (time > last_dump_) waves_.dump(static_cast<std::uint64_t>(time.time_since_epoch().count()));
    last_dump_ = std::max(last_dump_, time);
    context.check();
  }

 private:
  VerilatedFstC waves_;
  Time last_dump_;
};

}  // namespace

Context::Context() {
  threads(1);
  fatalOnError(false);
}

void Context::finish() {  // NOLINT(readability-convert-member-functions-to-static)
#ifdef ROCELAB_COVERAGE
  static unsigned written = 0;
  if (const char* const folder = std::getenv("ROCELAB_COVERAGE_DIR")) {
    coveragep()->write(fmt::format("{}/{}-{}.dat", folder, ::getpid(), ++written).c_str());
  }
#endif
}

std::unique_ptr<Design> make_engine(std::size_t ports, const std::optional<std::string>& waves) {
  std::unique_ptr<Design> design = waves ? std::make_unique<TracedEngine>(*waves)
                                         : std::make_unique<VerilatedDesign<Vrocelab_engine>>();
  reset(*design, ports);
  return design;
}

}  // namespace rocelab::sim
