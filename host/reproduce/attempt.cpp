#include "reproduce/attempt.hpp"

namespace rocelab::reproduce {

Scenario scenario_of(const std::string& text) {
  return read_scenario(Setting::parse(text, "the capture's scenario"));
}

Replayed attempt(Draft& draft, const analysis::Analysis& capture, const Player& play,
                 std::uint64_t draw) {
  Replayed run = play(scenario_of(to_toml(draft, capture)), draw);
  if (run.result.outcome == Outcome::invalid)
    throw RunError("the run cannot be trusted: {}", join(run.result.problems, "; "));
  std::vector<Cue> acted;
  for (std::size_t index = 0; index < run.result.events.size(); ++index) {
    if (run.result.events[index].hits == 0) continue;
    const Cue& cue = acted.emplace_back(draft.cues[index]);
    run.corrupted = run.corrupted || cue.action == "corrupt";
  }
  draft.cues = std::move(acted);
  return run;
}

}  // namespace rocelab::reproduce
