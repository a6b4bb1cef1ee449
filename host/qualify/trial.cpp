#include "qualify/trial.hpp"

#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "diagnosis/comparison.hpp"
#include "probes/experiments.hpp"
#include "qualify/checkpoint.hpp"
#include "scenario/run.hpp"

namespace rocelab {
namespace {

/// It gave up for want of answers, or nothing moved in its last steps.
bool stalled(const Scenario& scenario, const RunResult& result) {
  if (result.totals.fatal_naks > 0) return false;
  const auto silent = [](const QpResult& qp) {
    return std::all_of(qp.rates.begin() + std::ssize(qp.rates) / 2, qp.rates.end(),
                       [](Rate rate) { return rate == Rate(); });
  };
  return result.elapsed < scenario.duration || std::ranges::all_of(result.qps, silent);
}

void run(const Trial& trial, const Scenario& scenario, Testbed& testbed, ScenarioRecord& record) {
  const RunResult result = run_scenario(scenario, testbed);
  record.problems = result.problems;
  switch (result.outcome) {
    case Outcome::complete:
      record.ending = Ending::complete;
      // Frames may have shown a switch on the way since the trial was made.
      if (trial.shows_goodput && trial.device &&
          !testbed.network(Cabling::alone(trial.device->role)).in_place)
        record.goodput = result.totals.goodput;
      break;
    // A user's events may be what stops a flow.
    case Outcome::incomplete:
      record.ending = trial.device && stalled(scenario, result) ? Ending::wedged : Ending::failed;
      break;
    case Outcome::failed: record.ending = Ending::failed; break;
    case Outcome::not_met:
    case Outcome::invalid: record.ending = Ending::invalid; break;
  }
  // A scenario with an assert on the switch's drops has said how many it allows.
  const std::uint64_t drops = result.fabric.value_or(FabricCounts()).lossless_dropped;
  if (record.ending == Ending::complete && drops > 0 &&
      std::ranges::count(result.assertions, "switch_dropped", &AssertionResult::metric) == 0) {
    record.ending = Ending::failed;
    record.problems = {fmt::format("the switch dropped {} frames of a lossless class", drops)};
  }
}

void ask(BadRequest request, Testbed& testbed, ScenarioRecord& record) {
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
                       const ScenarioRecord* earlier) {
  const std::string right = right_answer(request);
  if (answer == right) return {Standing::acceptable, answer};
  if (earlier != nullptr && earlier->answer == answer)
    return {Standing::acceptable,
            fmt::format("{}, as in the baseline; {} is right", answer, right)};
  return {Standing::deviates, fmt::format("{}, where {} is expected", answer, right)};
}

Judgement judge_goodput(const Trial& trial, Rate goodput, const ScenarioRecord* earlier,
                        double margin) {
  const std::optional<Rate> before = earlier != nullptr ? earlier->goodput : std::nullopt;
  const std::optional<Rate> expected = before ? before : trial.least_goodput;
  const std::string found = "complete, with a goodput of " + to_text(goodput);
  if (!expected) return {Standing::acceptable, found};
  const double share = std::max(1 - goodput_tolerance - margin, 0.0);
  const Rate least{
      static_cast<std::uint64_t>(share * static_cast<double>(expected->bits_per_second))};
  return {goodput >= least ? Standing::acceptable : Standing::deviates,
          fmt::format("{}, where {} or more is expected", found, to_text(least))};
}

Judgement judge_record(const Trial& trial, const ScenarioRecord& record,
                       const ScenarioRecord* earlier, double margin) {
  const std::string problems =
      record.problems.size() <= 3
          ? join(record.problems, "; ")
          : fmt::format("{}; and {} more", record.problems.front(), record.problems.size() - 1);
  switch (record.ending) {
    case Ending::skipped: return {Standing::unjudged, "not played: " + problems};
    case Ending::wedged: return {Standing::wedged, "wedged: " + problems};
    case Ending::invalid: return {Standing::undecided, "not measured: " + problems};
    case Ending::failed:
      if (earlier != nullptr && earlier->ending == Ending::failed)
        return {Standing::unjudged, "failed, as in the baseline: " + problems};
      return {Standing::deviates, "failed: " + problems};
    case Ending::complete: break;
  }
  if (const auto* const request = std::get_if<BadRequest>(&trial.play))
    return judge_answer(*request, record.answer, earlier);
  if (record.goodput) return judge_goodput(trial, *record.goodput, earlier, margin);
  return {Standing::acceptable, "complete"};
}

}  // namespace

Trial read_trial(const std::string& path) {
  const std::string text = read_text_file(path);
  return {.name = std::filesystem::path(path).stem().string(),
          .digest = digest_of(text),
          .play = read_scenario(Setting::parse(text, path))};
}

ScenarioRecord play(const Trial& trial, Testbed& testbed) {
  ScenarioRecord record{trial.name, trial.device, trial.digest};
  try {
    if (const auto* const scenario = std::get_if<Scenario>(&trial.play)) {
      run(trial, *scenario, testbed, record);
    } else if (const auto* const request = std::get_if<BadRequest>(&trial.play)) {
      ask(*request, testbed, record);
    } else {
      record.ending = Ending::skipped;
      record.problems = {std::get<Trial::Skipped>(trial.play).reason};
    }
  } catch (const Unreachable& why) {
    record.ending = trial.device ? Ending::skipped : Ending::invalid;
    record.problems = {why.what()};
  }
  return record;
}

Finding judge(const Trial& trial, const ScenarioRecord& record, const ScenarioRecord* earlier,
              double margin) {
  const bool comparable = trial.device && earlier != nullptr && earlier->digest == record.digest;
  auto [standing, detail] = judge_record(trial, record, comparable ? earlier : nullptr, margin);
  return {.name = trial.name,
          .device = trial.device,
          .standing = standing,
          .detail = std::move(detail)};
}

}  // namespace rocelab
