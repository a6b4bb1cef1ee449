#include <fmt/core.h>

#include "report/table.hpp"

namespace rocelab {
std::string name_of(Verdict verdict) {
  return std::array{"healthy", "fault", "inconclusive",
                    "interaction"}[static_cast<std::size_t>(verdict)];
}

std::string name_of(Check::Result result) {
  return std::array{"ok", "failed", "skipped"}[static_cast<std::size_t>(result)];
}

std::string to_text(const Checkup& checkup, const Provenance& provenance) {
  std::vector<Words> rows;
  rows.reserve(checkup.checks.size());
  for (const auto& [name, result, detail] : checkup.checks) {
    rows.push_back({name, result == Check::Result::failed ? "FAILED" : name_of(result), detail});
  }
  return fmt::format("The {} engine is {}.\n\n{}", provenance.engine,
                     checkup.ready() ? "ready" : "not ready", table(rows));
}

}  // namespace rocelab
