#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "workflows/reproduce/open_questions.hpp"
#include "workflows/reproduce/reproduction.hpp"

namespace rocelab::reproduce {
namespace {

using analysis::Analysis;
using analysis::FindingKind;
using Answers = OpenQuestions::Answers;

constexpr std::uint64_t max_seeds = 8;
constexpr double infinite_cost = std::numeric_limits<double>::infinity();

std::string kinds_text(const std::vector<FindingKind>& kinds) {
  return join(names_of(kinds), ", ");
}

/// The total goodput of the flows in `only`, or of all flows if that is null.
Rate goodput_of(const Analysis& analysis, const FlowSelection* only) {
  analysis::Span span{end_of_time, Time()};
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; index < analysis.flows.size(); ++index) {
    const analysis::Flow& flow = analysis.flows[index];
    if (only != nullptr && !only->has(index)) continue;
    span = {std::min(span.from, flow.span.from), std::max(span.until, flow.span.until)};
    bytes += flow.bytes.count;
  }
  return bytes > 0 ? analysis::rate_of(bytes, span.length()) : Rate();
}

/// A local search over the answers to the OpenQuestions. It starts from the best initial guess.
/// Each pass tries every change of a single answer, and then all the improving changes together. A
/// draft's cost is its run's distance from the capture, plus a penalty for its complexity.
class Search {
 public:
  Search(const Analysis& capture, const BenchInfo& bench, const ScenarioRunner& runner)
      : capture_(capture), bench_(bench), runner_(runner), questions_(capture, bench) {}

  Reproduction best() {
    for (const Play role : bench_.plays) {
      for (const Answers& guess : questions_.guesses()) evaluate(guess, role);
      for (int pass = 0; pass < 3 && best_ && role == best_->draft.play && improve(role);) ++pass;
      // ECN marking is random and the capture is only one sample of it, so try other seeds too.
      for (std::uint64_t offset = 1;
           offset < max_seeds && wants_close_fit() && best_ && mismatch(*best_); ++offset) {
        for (const Answers& answers : {Answers(best_answers_), questions_.guesses().back()})
          evaluate(answers, role, offset);
      }
      if (is_done() || (best_ && !mismatch(*best_))) break;
    }
    if (!best_) throw InputError("cannot be played on this bench: {}", first_error_);
    const FlowSelection& selection = questions_.selection();
    best_->last_run = best_->full_run;
    best_->qps = best_->draft.qps.size();
    best_->events = best_->draft.events.size();
    best_->captured_goodput = goodput_of(capture_, &selection);
    best_->played_goodput = goodput_of(best_->full_run.analysis, nullptr);
    best_->runs = tried_.size();
    best_->mismatch = mismatch(*best_);
    if (selection.left_out > 0) {
      best_->draft.comments.push_back(
          fmt::format("{} of its flows are left out: they go to other hosts or the other way, or "
                      "lack their requests.",
                      selection.left_out));
    }
    return std::move(*best_);
  }

 private:
  /// A close fit makes sense only for the simulated devices of the user's own bench. Real hosts
  /// vary too much between runs, and the reference devices need not resemble the captured ones.
  bool wants_close_fit() const { return bench_.from_file && !bench_.network.real_time; }
  /// Whether to stop early. On the reference devices, the search stops at the first draft that
  /// runs. On real devices, it stops at the first draft that shows every finding.
  bool is_done() const {
    return best_ &&
           (!bench_.from_file || (!wants_close_fit() && best_->similarity.missing.empty()));
  }

  /// One pass of the search. Returns whether it lowered the cost.
  bool improve(Play role) {
    const double cost_before = best_cost_;
    const Answers base = best_answers_;
    Answers combined = base;
    for (std::size_t question = 0; question < questions_.size(); ++question) {
      double min_cost = cost_before;
      for (std::size_t answer = 0; answer < questions_.answer_count(question); ++answer) {
        Answers answers = base;
        answers[question] = answer;
        if (const double cost = evaluate(answers, role); cost < min_cost)
          std::tie(min_cost, combined[question]) = std::pair{cost, answer};
      }
    }
    evaluate(combined, role);
    return best_cost_ < cost_before;
  }

  /// Runs the draft for these answers, and keeps it if it is the best so far. Returns its cost,
  /// which is infinite if it was not run.
  double evaluate(const Answers& answers, Play role, std::uint64_t seed_offset = 0) {
    const double penalty = questions_.penalty_of(answers);
    if (is_done() || penalty >= best_cost_) return infinite_cost;
    Draft draft = questions_.draft(answers, role);
    if (!tried_.emplace(to_toml(draft, capture_), seed_offset).second) return infinite_cost;
    try {
      Replayed run = run_draft(draft, capture_, runner_, seed_offset);
      Similarity match =
          similarity_of(capture_, questions_.selection(), run, bench_.network.real_time);
      const double cost = match.distance + penalty;
      if (cost >= best_cost_) return cost;
      best_answers_ = answers;
      best_ = {.draft = std::move(draft),
               .similarity = std::move(match),
               .full_run = std::move(run),
               .seed_offset = seed_offset};
      return best_cost_ = cost;
    } catch (const InputError& error) {
      if (first_error_.empty()) first_error_ = error.what();
      return infinite_cost;
    }
  }

  /// Why the run does not reproduce the capture. Empty if it does.
  std::optional<std::string> mismatch(const Reproduction& found) const {
    const Similarity& similarity = found.similarity;
    if (!similarity.missing.empty()) return "the run has no " + kinds_text(similarity.missing);
    if (bench_.from_file && !similarity.mistimed.empty())
      return fmt::format("the delays of its {} differ from the capture's",
                         kinds_text(similarity.mistimed));
    if (wants_close_fit() && similarity.rate_error > std::log(1.5))
      return "its flows do not run at the capture's rates";
    return {};
  }

  const Analysis& capture_;
  const BenchInfo& bench_;
  const ScenarioRunner& runner_;
  OpenQuestions questions_;
  /// The scenario text and the seed offset of each run so far.
  std::set<std::pair<std::string, std::uint64_t>> tried_;
  std::optional<Reproduction> best_;
  Answers best_answers_;
  double best_cost_ = infinite_cost;
  /// Why the bench first refused a draft. It is reported if no draft can be run.
  std::string first_error_;
};

}  // namespace

Scenario scenario_of(const std::string& text) {
  return read_scenario(Setting::parse(text, "the capture's scenario"));
}

Replayed run_draft(Draft& draft, const analysis::Analysis& capture, const ScenarioRunner& runner,
                   std::uint64_t seed_offset) {
  Replayed run = runner(scenario_of(to_toml(draft, capture)), seed_offset);
  if (run.result.outcome == Outcome::invalid)
    throw RunError("the run cannot be trusted: {}", join(run.result.problems, "; "));
  std::vector<DraftEvent> fired;
  for (std::size_t index = 0; index < run.result.events.size(); ++index) {
    if (run.result.events[index].hits == 0) continue;
    const DraftEvent& event = fired.emplace_back(draft.events[index]);
    run.corrupted = run.corrupted || event.action == "corrupt";
    run.reordered = run.reordered || event.action == "reorder";
    run.dropped_ack = run.dropped_ack || (event.action == "drop" &&
                                          std::ranges::count(event.keys, "on = \"ack\"") > 0);
  }
  draft.events = std::move(fired);
  return run;
}

Reproduction fit(const Analysis& capture, const std::string& name, const BenchInfo& bench,
                 const ScenarioRunner& runner) {
  Reproduction found = at_place(name, [&] { return Search(capture, bench, runner).best(); });
  std::vector<FindingKind> kinds = found.similarity.reproduced;
  kinds.insert(kinds.end(), found.similarity.missing.begin(), found.similarity.missing.end());
  std::ranges::sort(kinds);
  Words& comments = found.draft.comments;
  comments.insert(comments.begin(), fmt::format("The traffic of {}, which shows {}.", name,
                                                kinds.empty() ? "no finding" : kinds_text(kinds)));
  found.text = to_toml(found.draft, capture);
  return found;
}

}  // namespace rocelab::reproduce
