#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "reproduce/attempt.hpp"
#include "reproduce/doubts.hpp"

namespace rocelab::reproduce {
namespace {

using analysis::Analysis;
using analysis::Kind;

constexpr std::uint64_t draws = 8;
constexpr double unplayed = std::numeric_limits<double>::infinity();

std::string names_of(const std::vector<Kind>& kinds) {
  Words names;
  for (const Kind kind : kinds) names.push_back(name_of(kind));
  return join(names, ", ");
}

template <typename Flows>
Rate goodput_of(const Analysis& analysis, Flows has) {
  analysis::Span span{end_of_time, Time()};
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; index < analysis.flows.size(); ++index) {
    const analysis::Flow& flow = analysis.flows[index];
    if (!has(index)) continue;
    span = {std::min(span.from, flow.span.from), std::max(span.until, flow.span.until)};
    bytes += flow.bytes.count;
  }
  return bytes > 0 ? analysis::rate_of(bytes, span.length()) : Rate();
}

/// Changes one answer at a time, from the best of the guesses, while that pays.
class Search {
 public:
  Search(const Analysis& capture, const Stage& stage, const Player& play)
      : capture_(capture), stage_(stage), play_(play), doubts_(capture, stage) {}

  Reproduction best() {
    for (const Play role : stage_.plays) {
      for (const Doubts::Answers& guess : doubts_.guesses()) try_out(guess, role);
      for (int pass = 0; pass < 3 && best_ && role == best_->draft.play && improve(role);) ++pass;
      // Marks fall by chance, and the capture is only one draw of them.
      for (std::uint64_t draw = 1; draw < draws && fits_closely() && best_ && failing(*best_);
           ++draw) {
        for (const Doubts::Answers& answers : {Doubts::Answers(answers_), doubts_.guesses().back()})
          try_out(answers, role, draw);
      }
      if (is_done() || (best_ && !failing(*best_))) break;
    }
    if (!best_) throw InputError("cannot be played on this bench: {}", refusal_);
    const Cast& cast = doubts_.cast();
    best_->last = best_->whole;
    best_->qps = best_->draft.strands.size();
    best_->events = best_->draft.cues.size();
    best_->captured_goodput =
        goodput_of(capture_, [&](std::size_t flow) { return cast.has(flow); });
    best_->played_goodput =
        goodput_of(best_->whole.seen, [](std::size_t /*flow*/) { return true; });
    best_->runs = tried_.size();
    best_->failing = failing(*best_);
    if (cast.left_out > 0) {
      best_->draft.comments.push_back(
          fmt::format("{} of its flows are left out: they go to other hosts or the other way, or "
                      "lack their requests.",
                      cast.left_out));
    }
    return std::move(*best_);
  }

 private:
  /// Only simulated devices of a bench are steady enough, and like enough, to be fitted closely.
  bool fits_closely() const { return stage_.has_bench && !stage_.network.live; }
  bool is_done() const {
    return best_ && (!stage_.has_bench || (!fits_closely() && best_->likeness.missing.empty()));
  }

  bool improve(Play role) {
    const double before = cost_;
    const Doubts::Answers base = answers_;
    Doubts::Answers together = base;
    for (std::size_t doubt = 0; doubt < doubts_.size(); ++doubt) {
      double least = before;
      for (std::size_t answer = 0; answer < doubts_.answers_to(doubt); ++answer) {
        Doubts::Answers answers = base;
        answers[doubt] = answer;
        if (const double cost = try_out(answers, role); cost < least)
          std::tie(least, together[doubt]) = std::pair{cost, answer};
      }
    }
    try_out(together, role);
    return cost_ < before;
  }

  /// Returns its cost, which is infinite if it was not played.
  double try_out(const Doubts::Answers& answers, Play role, std::uint64_t draw = 0) {
    const double price = doubts_.price_of(answers);
    if (is_done() || price >= cost_) return unplayed;
    Draft draft = doubts_.draft(answers, role);
    if (!tried_.emplace(to_toml(draft, capture_), draw).second) return unplayed;
    try {
      Replayed run = attempt(draft, capture_, play_, draw);
      Likeness likeness = likeness_of(capture_, doubts_.cast(), run, stage_.network.live);
      const double cost = likeness.distance + price;
      if (cost >= cost_) return cost;
      answers_ = answers;
      best_ = {.draft = std::move(draft),
               .likeness = std::move(likeness),
               .whole = std::move(run),
               .draw = draw};
      return cost_ = cost;
    } catch (const InputError& error) {
      if (refusal_.empty()) refusal_ = error.what();
      return unplayed;
    }
  }

  std::optional<std::string> failing(const Reproduction& found) const {
    const Likeness& likeness = found.likeness;
    if (!likeness.missing.empty()) return "the run has no " + names_of(likeness.missing);
    if (stage_.has_bench && !likeness.mistimed.empty())
      return fmt::format("the delays of its {} are not the capture's", names_of(likeness.mistimed));
    if (fits_closely() && likeness.pace > std::log(1.5))
      return "its flows do not run at the capture's rates";
    return {};
  }

  const Analysis& capture_;
  const Stage& stage_;
  const Player& play_;
  Doubts doubts_;
  std::set<std::pair<std::string, std::uint64_t>> tried_;
  std::optional<Reproduction> best_;
  Doubts::Answers answers_;
  double cost_ = unplayed;
  std::string refusal_;
};

}  // namespace

Reproduction fit(const Analysis& capture, const std::string& name, const Stage& stage,
                 const Player& play) {
  Reproduction found = at_place(name, [&] { return Search(capture, stage, play).best(); });
  std::vector<Kind> kinds = found.likeness.back;
  kinds.insert(kinds.end(), found.likeness.missing.begin(), found.likeness.missing.end());
  std::ranges::sort(kinds);
  Words& comments = found.draft.comments;
  comments.insert(comments.begin(), fmt::format("The traffic of {}, which shows {}.", name,
                                                kinds.empty() ? "no finding" : names_of(kinds)));
  found.text = to_toml(found.draft, capture);
  return found;
}

}  // namespace rocelab::reproduce
