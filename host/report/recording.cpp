#include "report/recording.hpp"

#include "report/json.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

std::string name_of(Alarm alarm) { return alarm_names()[static_cast<std::size_t>(alarm)]; }

}  // namespace

std::string to_text(const MirrorRecording& recording, const Provenance& provenance) {
  std::string text =
      recording.path
          ? fmt::format("{} holds the headers of {} frames, of {} seen.\n", *recording.path,
                        recording.kept, recording.seen)
          : fmt::format("No trigger fired in {} frames, so nothing was written.\n", recording.seen);
  if (const auto& trigger = recording.trigger)
    text +=
        fmt::format("The {} trigger fired at frame {}.\n", name_of(trigger->alarm), trigger->frame);
  if (recording.interruption) text += fmt::format("It ended early: {}.\n", *recording.interruption);
  if (recording.bad_icrcs > 0)
    text += fmt::format("{} frames had a wrong ICRC, which their headers do not show.\n",
                        recording.bad_icrcs);
  text += fmt::format("Dropped: {} by the engine, {} by the port", recording.dropped_by_engine,
                      recording.dropped_by_port);
  if (recording.dropped_by_mirror > 0)
    text += fmt::format(", {} by the simulated mirror", recording.dropped_by_mirror);
  return printable(text + ".\n" + footer(provenance));
}

std::string to_json(const MirrorRecording& recording, const Provenance& provenance) {
  Json json = header(provenance);
  const auto& trigger = recording.trigger;
  json.update(
      {{"file", or_null(recording.path)},
       {"seen", recording.seen},
       {"frames", recording.kept},
       {"bad_icrc", recording.bad_icrcs},
       {"dropped",
        {{"engine", recording.dropped_by_engine},
         {"port", recording.dropped_by_port},
         {"mirror", recording.dropped_by_mirror}}},
       {"trigger",
        trigger ? Json{{"kind", name_of(trigger->alarm)}, {"frame", trigger->frame}} : Json()},
       {"interruption", or_null(recording.interruption)}});
  return dump(json);
}

}  // namespace rocelab
