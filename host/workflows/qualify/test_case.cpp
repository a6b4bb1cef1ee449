#include "workflows/qualify/test_case.hpp"

#include <algorithm>
#include <filesystem>

#include "common/digest.hpp"
#include "common/files.hpp"
#include "probing/experiment.hpp"
#include "workflows/diagnosis/comparison.hpp"
#include "workflows/scenario/run.hpp"

namespace rocelab {
namespace {

/// Whether an incomplete run stalled: there was no fatal NAK, and either the run ended before its
/// time limit, or no QP sent anything in the second half of the run.
bool has_stalled(const Scenario& scenario, const RunResult& result) {
  if (result.totals.fatal_naks > 0) return false;
  const auto silent = [](const QpResult& qp) {
    return std::all_of(qp.rates.begin() + std::ssize(qp.rates) / 2, qp.rates.end(),
                       [](Rate rate) { return rate == Rate(); });
  };
  return result.elapsed < scenario.duration || std::ranges::all_of(result.qps, silent);
}

void run_test_scenario(const TestCase& test, const Scenario& scenario, Testbed& testbed,
                       ScenarioRecord& record) {
  const RunResult result = run_scenario(scenario, testbed);
  record.problems = result.problems;
  switch (result.outcome) {
    case Outcome::complete:
      record.ending = Ending::complete;
      // Check the network again, since frames seen after the test was built may have revealed a
      // switch in the path.
      if (test.device_limits_goodput && test.device &&
          testbed.network(Cabling::alone(test.device->role)).direct_cable)
        record.goodput = result.totals.goodput;
      break;
    // Only a built-in test can show a wedged device. A user's own events may be what stalls a flow.
    case Outcome::incomplete:
      record.ending =
          test.device && has_stalled(scenario, result) ? Ending::wedged : Ending::failed;
      break;
    case Outcome::failed: record.ending = Ending::failed; break;
    case Outcome::not_met:
    case Outcome::invalid: record.ending = Ending::invalid; break;
  }
  // Drops in a lossless class fail the test, unless an assertion states how many are allowed.
  const std::uint64_t drops = result.fabric.value_or(FabricCounts()).lossless_dropped;
  if (record.ending == Ending::complete && drops > 0 &&
      std::ranges::count(result.assertions, "switch_dropped", &AssertionResult::metric) == 0) {
    record.ending = Ending::failed;
    record.problems = {fmt::format("the switch dropped {} frames of a lossless class", drops)};
  }
}

void run_bad_request(BadRequest request, Testbed& testbed, ScenarioRecord& record) {
  const std::unique_ptr<Rig> rig = testbed.cable(Cabling::alone(Role::receiver));
  try {
    record.answer = answer_to(request, *rig);
    record.ending = Ending::complete;
  } catch (const Wedged& why) {
    record.ending = Ending::wedged;
    record.problems = {why.what()};
  }
  if (const std::optional<std::string> reason = rig->invalidity()) {
    record.ending = Ending::invalid;
    record.problems = {*reason};
    record.answer.clear();
  }
}

struct Judgement {
  Standing standing;
  std::string detail;
};

Judgement judge_answer(BadRequest request, const std::string& answer,
                       const ScenarioRecord* baseline) {
  const std::string required = required_answer(request);
  if (answer == required) return {Standing::acceptable, answer};
  if (baseline != nullptr && baseline->answer == answer)
    return {Standing::acceptable,
            fmt::format("{}, as in the baseline; InfiniBand requires {}", answer, required)};
  return {Standing::deviates, fmt::format("{}, where {} is expected", answer, required)};
}

Judgement judge_goodput(const TestCase& test, Rate goodput, const ScenarioRecord* baseline,
                        double margin) {
  const std::optional<Rate> earlier = baseline != nullptr ? baseline->goodput : std::nullopt;
  const std::optional<Rate> expected = earlier ? earlier : test.min_goodput;
  const std::string found = "complete, with a goodput of " + to_text(goodput);
  if (!expected) return {Standing::acceptable, found};
  const double share = std::max(1 - goodput_tolerance - margin, 0.0);
  const Rate min_allowed{
      static_cast<std::uint64_t>(share * static_cast<double>(expected->bits_per_second))};
  return {goodput >= min_allowed ? Standing::acceptable : Standing::deviates,
          fmt::format("{}, where {} or more is expected", found, to_text(min_allowed))};
}

Judgement judge_record(const TestCase& test, const ScenarioRecord& record,
                       const ScenarioRecord* baseline, double margin) {
  const std::string problems =
      record.problems.size() <= 3
          ? join(record.problems, "; ")
          : fmt::format("{}; and {} more", record.problems.front(), record.problems.size() - 1);
  switch (record.ending) {
    case Ending::skipped: return {Standing::unjudged, "not played: " + problems};
    case Ending::wedged: return {Standing::wedged, "wedged: " + problems};
    case Ending::invalid: return {Standing::undecided, "not measured: " + problems};
    case Ending::failed:
      if (baseline != nullptr && baseline->ending == Ending::failed)
        return {Standing::unjudged, "failed, as in the baseline: " + problems};
      return {Standing::deviates, "failed: " + problems};
    case Ending::complete: break;
  }
  if (const auto* const request = std::get_if<BadRequest>(&test.content))
    return judge_answer(*request, record.answer, baseline);
  if (record.goodput) return judge_goodput(test, *record.goodput, baseline, margin);
  return {Standing::acceptable, "complete"};
}

}  // namespace

TestCase read_test_case(const std::string& path) {
  const std::string text = read_text_file(path);
  return {.name = std::filesystem::path(path).stem().string(),
          .digest = digest_of(text),
          .content = read_scenario(Setting::parse(text, path))};
}

ScenarioRecord run_test_case(const TestCase& test, Testbed& testbed) {
  ScenarioRecord record{test.name, test.device, test.digest};
  try {
    if (const auto* const scenario = std::get_if<Scenario>(&test.content)) {
      run_test_scenario(test, *scenario, testbed, record);
    } else if (const auto* const request = std::get_if<BadRequest>(&test.content)) {
      run_bad_request(*request, testbed, record);
    } else {
      record.ending = Ending::skipped;
      record.problems = {std::get<TestCase::Skipped>(test.content).reason};
    }
  } catch (const Unreachable& why) {
    record.ending = test.device ? Ending::skipped : Ending::invalid;
    record.problems = {why.what()};
  }
  return record;
}

Finding judge(const TestCase& test, const ScenarioRecord& record, const ScenarioRecord* baseline,
              double margin) {
  const bool comparable = test.device && baseline != nullptr && baseline->digest == record.digest;
  auto [standing, detail] = judge_record(test, record, comparable ? baseline : nullptr, margin);
  return {
      .name = test.name, .device = test.device, .standing = standing, .detail = std::move(detail)};
}

}  // namespace rocelab
