#include <algorithm>

#include "reproduce/attempt.hpp"

namespace rocelab::reproduce {
namespace {

using analysis::Kind;

/// The findings that must stay. Beside an event's own, unfairness and latency are of the crowd
/// round it, and would keep that crowd.
std::vector<Kind> symptom_of(const Reproduction& found) {
  std::vector<Kind> kinds = found.likeness.back;
  std::erase_if(kinds, [&](Kind kind) { return !shows(found.whole, kind); });
  if (!found.draft.cues.empty() && !std::ranges::all_of(kinds, is_judgement))
    std::erase_if(kinds, [](Kind kind) {
      return kind == Kind::unfairness || kind == Kind::latency_inflation;
    });
  return kinds;
}

class Shrinker {
 public:
  Shrinker(Reproduction& found, const analysis::Analysis& capture, const Player& play)
      : found_(found), capture_(capture), play_(play), symptom_(symptom_of(found)) {}

  void shrink() {
    if (symptom_.empty()) return;
    Draft cued = found_.draft;
    std::erase_if(cued.strands, [&](const Strand& strand) {
      return !strand.flow || std::ranges::count(cued.cues, strand.flow, &Cue::flow) == 0;
    });
    if (cued.strands.size() < found_.draft.strands.size()) keeps_symptom(std::move(cued));
    thin(&Draft::strands);
    thin(&Draft::cues);
    thin(&Draft::strands);
    while (halves_messages()) {
    }
  }

 private:
  /// Zeller's delta debugging: it tries without each chunk, and then with smaller chunks.
  template <typename Part>
  void thin(std::vector<Part> Draft::* parts) {
    for (std::size_t chunk = ((found_.draft.*parts).size() + 1) / 2; chunk > 0; chunk /= 2) {
      for (std::size_t end = (found_.draft.*parts).size(); end > 0;) {
        const std::size_t from = end - std::min(chunk, end);
        Draft less = found_.draft;
        (less.*parts).erase((less.*parts).begin() + from, (less.*parts).begin() + end);
        keeps_symptom(std::move(less));
        end = std::min(from, (found_.draft.*parts).size());
      }
    }
  }

  bool halves_messages() {
    Draft less = found_.draft;
    bool changed = false;
    for (Strand& strand : less.strands) {
      // perftest sends five at least.
      if (strand.shape.messages < 10) continue;
      strand.shape.messages /= 2;
      changed = true;
    }
    return changed && keeps_symptom(std::move(less));
  }

  /// And if so, takes the draft.
  bool keeps_symptom(Draft draft) {
    constexpr std::size_t most_runs = 300;
    draft.drop_stray_cues();
    if (draft.strands.empty() || found_.runs >= most_runs) return false;
    try {
      Replayed run = attempt(draft, capture_, play_, found_.draw);
      ++found_.runs;
      if (!std::ranges::all_of(symptom_, [&](Kind kind) { return shows(run, kind); })) return false;
      found_.draft = std::move(draft);
      found_.last = std::move(run);
      return true;
    } catch (const InputError&) {
      // An event's packet is no longer there.
      return false;
    }
  }

  Reproduction& found_;
  const analysis::Analysis& capture_;
  const Player& play_;
  std::vector<Kind> symptom_;
};

}  // namespace

void shrink(Reproduction& reproduction, const analysis::Analysis& capture, const Player& play) {
  Shrinker(reproduction, capture, play).shrink();
  if (to_toml(reproduction.draft, capture) == reproduction.text) return;
  reproduction.draft.comments.push_back(
      fmt::format("Shrunk from {} QPs and {} events, for as long as the bench still showed that.",
                  reproduction.qps, reproduction.events));
  reproduction.text = to_toml(reproduction.draft, capture);
}

}  // namespace rocelab::reproduce
