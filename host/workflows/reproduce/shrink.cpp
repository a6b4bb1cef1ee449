#include <algorithm>

#include "workflows/reproduce/reproduction.hpp"

namespace rocelab::reproduce {
namespace {

using analysis::FindingKind;

/// The findings that shrinking must preserve. If the draft has events and its run shows a finding
/// that is not about performance, unfairness and latency inflation are left out. Those two need the
/// background traffic that shrinking should remove.
std::vector<FindingKind> findings_to_keep(const Reproduction& found) {
  std::vector<FindingKind> kinds = found.similarity.reproduced;
  std::erase_if(kinds, [&](FindingKind kind) { return !shows(found.full_run, kind); });
  if (!found.draft.events.empty() && !std::ranges::all_of(kinds, is_performance))
    std::erase_if(kinds, [](FindingKind kind) {
      return kind == FindingKind::unfairness || kind == FindingKind::latency_inflation;
    });
  return kinds;
}

/// Shrinks a draft step by step, and keeps each step after which the run still shows the symptom:
/// every finding of `findings_to_keep`.
class Shrinker {
 public:
  Shrinker(Reproduction& found, const analysis::Analysis& capture, const ScenarioRunner& runner)
      : result_(found), capture_(capture), runner_(runner), symptom_(findings_to_keep(found)) {}

  void shrink() {
    if (symptom_.empty()) return;
    // First try to remove, all at once, the QPs that no event names.
    Draft trimmed = result_.draft;
    std::erase_if(trimmed.qps, [&](const DraftQp& qp) {
      return !qp.flow || std::ranges::count(trimmed.events, qp.flow, &DraftEvent::flow) == 0;
    });
    if (trimmed.qps.size() < result_.draft.qps.size()) adopt_if_symptom_stays(std::move(trimmed));
    minimize(&Draft::qps);
    minimize(&Draft::events);
    minimize(&Draft::qps);
    while (halve_messages()) {
    }
  }

 private:
  /// Zeller's delta debugging: try removing each chunk of the list, then repeat with chunks of half
  /// the size.
  template <typename Part>
  void minimize(std::vector<Part> Draft::* parts) {
    for (std::size_t chunk = ((result_.draft.*parts).size() + 1) / 2; chunk > 0; chunk /= 2) {
      for (std::size_t end = (result_.draft.*parts).size(); end > 0;) {
        const std::size_t from = end - std::min(chunk, end);
        Draft smaller = result_.draft;
        (smaller.*parts).erase((smaller.*parts).begin() + from, (smaller.*parts).begin() + end);
        adopt_if_symptom_stays(std::move(smaller));
        end = std::min(from, (result_.draft.*parts).size());
      }
    }
  }

  bool halve_messages() {
    Draft smaller = result_.draft;
    bool changed = false;
    for (DraftQp& qp : smaller.qps) {
      // Never go below five messages, the fewest that perftest can send.
      if (qp.settings.messages < 10) continue;
      qp.settings.messages /= 2;
      changed = true;
    }
    return changed && adopt_if_symptom_stays(std::move(smaller));
  }

  /// Runs the draft, and adopts it if the symptom still shows. Returns whether it did.
  bool adopt_if_symptom_stays(Draft draft) {
    constexpr std::size_t max_runs = 300;
    draft.drop_orphan_events();
    if (draft.qps.empty() || result_.runs >= max_runs) return false;
    try {
      Replayed run = run_draft(draft, capture_, runner_, result_.seed_offset);
      ++result_.runs;
      if (!std::ranges::all_of(symptom_, [&](FindingKind kind) { return shows(run, kind); }))
        return false;
      result_.draft = std::move(draft);
      result_.last_run = std::move(run);
      return true;
    } catch (const InputError&) {
      // The draft is invalid, because an event names a packet that is no longer sent.
      return false;
    }
  }

  Reproduction& result_;
  const analysis::Analysis& capture_;
  const ScenarioRunner& runner_;
  std::vector<FindingKind> symptom_;
};

}  // namespace

void shrink(Reproduction& reproduction, const analysis::Analysis& capture,
            const ScenarioRunner& runner) {
  Shrinker(reproduction, capture, runner).shrink();
  if (to_toml(reproduction.draft, capture) == reproduction.text) return;
  reproduction.draft.comments.push_back(
      fmt::format("Shrunk from {} QPs and {} events, while the bench still showed those findings.",
                  reproduction.qps, reproduction.events));
  reproduction.text = to_toml(reproduction.draft, capture);
}

}  // namespace rocelab::reproduce
