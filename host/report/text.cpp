#include <algorithm>

#include <fmt/core.h>

#include "report/table.hpp"

namespace rocelab {
namespace {

std::string range_text(Trait trait, const Range& range) {
  const std::string low = to_text(trait, range.low);
  const std::string high = to_text(trait, range.high);
  return low == high ? low : low + " to " + high;
}

Words row_of(Trait trait, const Measurement& measurement) {
  if (!measurement.value) return {name_of(trait), "no value: " + measurement.reason};
  return {name_of(trait), to_text(trait, *measurement.value),
          range_text(trait, measurement.interval)};
}

std::string evidence_text(const std::vector<Evidence>& frames, Role device) {
  Words parts;
  for (const Evidence& frame : frames) {
    const std::string psn =
        frame.packet == "CNP" ? "" : fmt::format(" (PSN {})", frame.psn.value());
    const std::string when =
        parts.empty() ? "" : to_text(frame.time - frames.front().time) + " later, ";
    parts.push_back(fmt::format("{}the {}'s {}{}", when,
                                frame.from_tester ? "tester" : name_of(device), frame.packet, psn));
  }
  return join(parts, "; ");
}

std::string cause_text(Trait trait, const Measurement& measurement,
                       const Expectation& expectation) {
  const Declaration& declared = declaration(trait);
  std::string text =
      fmt::format("\n  {} is {}, where {} is expected.\n    It is {}.\n", name_of(trait),
                  to_text(trait, measurement.value.value_or(Beyond{})),
                  range_text(trait, expectation.range), declared.meaning);
  if (!measurement.evidence.empty()) {
    text += fmt::format("    Seen: {}.\n", evidence_text(measurement.evidence, declared.role));
  }
  return text;
}

Words roles_of(const std::vector<Trait>& traits) {
  Words roles;
  for (const Trait trait : traits) roles.push_back("the " + name_of(declaration(trait).role));
  roles.erase(std::ranges::unique(roles).begin(), roles.end());
  return roles;
}

std::string headline(const Diagnosis& diagnosis) {
  if (diagnosis.verdict == Verdict::healthy)
    return "Verdict: healthy. Nothing deviates from what is expected.\n";
  if (diagnosis.verdict == Verdict::fault) {
    return fmt::format("Verdict: fault in {}.\n",
                       join(roles_of(diagnosis.traits_that_are(Standing::deviates)), " and "));
  }
  Words names;
  for (const Trait trait : diagnosis.traits_that_are(Standing::undecided))
    names.push_back(name_of(trait));
  if (names.empty())
    return "Verdict: inconclusive. Nothing is expected of these traits; add an [expect] table.\n";
  return fmt::format(
      "Verdict: inconclusive. Nothing deviates, but {} could not be measured closely enough.\n",
      join(names, ", "));
}

}  // namespace

std::string name_of(Verdict verdict) {
  return std::array{"healthy", "fault", "inconclusive"}[static_cast<std::size_t>(verdict)];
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

std::string to_text(const Fingerprint& fingerprint, const Provenance& provenance) {
  std::vector<Words> rows{{"trait", "measured", "interval"}};
  for (const auto& [trait, measurement] : fingerprint) rows.push_back(row_of(trait, measurement));
  return table(rows) + footer(provenance);
}

std::string to_text(const Localization& localization, const Provenance& provenance) {
  const auto& [fingerprint, expected, diagnosis] = localization;
  std::string text = headline(diagnosis);
  for (const Trait trait : diagnosis.traits_that_are(Standing::deviates)) {
    text += cause_text(trait, fingerprint.at(trait), expected.at(trait));
  }

  std::vector<Words> rows{{"trait", "measured", "interval", "expected", ""}};
  for (const auto& [trait, measurement] : fingerprint) {
    Words& row = rows.emplace_back(row_of(trait, measurement));
    if (!measurement.value) continue;
    const auto expectation = expected.find(trait);
    row.push_back(expectation == expected.end() ? "any"
                                                : range_text(trait, expectation->second.range));
    row.emplace_back(std::array{
        "", "ok", "FAULT", "undecided"}[static_cast<std::size_t>(diagnosis.standings.at(trait))]);
  }
  text += "\n" + table(rows);
  text += "  Not measured: DCQCN's rates, READ recovery, ECN marking and PFC.\n";

  for (const Role role : all_roles) {
    const auto of_role = [&](const auto& entry) { return declaration(entry.first).role == role; };
    if (std::ranges::none_of(fingerprint, of_role)) {
      text += fmt::format("  The {} is not on the bench, and was not tested.\n", name_of(role));
    }
  }
  return text + footer(provenance);
}

}  // namespace rocelab
