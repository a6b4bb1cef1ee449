#include "workflows/diagnosis/misbehaviour.hpp"

#include "common/interrupt.hpp"

namespace rocelab {

Misbehaviour describe_misbehaviour(const LineupPlayer& player, const Culprit& culprit,
                                   std::string remark) {
  Misbehaviour found{.trial = culprit.trial, .remark = std::move(remark)};
  // Through an operating system every host is far slower than a stand-in, so only another host can
  // show what is sound.
  const bool through_os =
      player.has_real_host(culprit.lineup) && !player.incident().network.precise_timestamps;
  const Control control = through_os ? Control::other_host : Control::stand_ins;
  Conditions conditions = find_conditions(player, culprit, control);
  const auto record = [&](std::optional<Control> side, TappedRun& recording) {
    player.play(conditions.scenario, culprit.lineup, side, culprit.trial.typical_seed,
                [&](Time first_bit, Octets frame) { recording.add(first_bit, frame); });
  };
  try {
    record(control, found.sound_run);
    record({}, found.faulty_run);
  } catch (const Error&) {
    if (is_interrupted()) throw;
    return {.trial = culprit.trial, .remark = std::move(found.remark)};
  }
  found.conditions = std::move(conditions);
  found.divergence =
      first_divergence(found.faulty_run, found.sound_run, through_os ? 20ms : Duration(2us));
  return found;
}

}  // namespace rocelab
