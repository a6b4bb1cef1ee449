// Prints the results as the manual's table.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "common/text.hpp"

namespace {

std::string figure(double value) {
  return value >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

class Table final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override {
    fmt::print("| Benchmark | Case | Seconds | Figures |\n|---|---|---|---|\n");
    return true;
  }

  /// Of repeated runs, only the median.
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (!run.error_occurred && run.repetitions > 1 && run.aggregate_name != "median") continue;
      failed_ = failed_ || run.error_occurred;
      rocelab::Words figures;
      for (const auto& [name, counter] : run.counters)
        figures.push_back(fmt::format("{} {}", name, figure(counter)));
      fmt::print(
          "| `{}` | {} | {} | {} |\n", run.run_name.function_name,
          run.report_label.empty() ? run.run_name.args : run.report_label,
          figure(run.GetAdjustedRealTime() / benchmark::GetTimeUnitMultiplier(run.time_unit)),
          run.error_occurred ? "failed: " + run.error_message : rocelab::join(figures, ", "));
      std::fflush(stdout);
    }
  }

  bool failed() const { return failed_; }

 private:
  bool failed_ = false;
};

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  Table table;
  benchmark::RunSpecifiedBenchmarks(&table);
  return table.failed() ? 1 : 0;
}
