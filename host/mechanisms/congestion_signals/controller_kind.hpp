#pragma once

#include "mechanisms/congestion_control/traits.hpp"
#include "mechanisms/congestion_signals/traits.hpp"
#include "traits/personality.hpp"

namespace rocelab {

/// Which signals a sender's congestion control reacts to, and what it limits.
struct ControllerKind {
  /// The position of a signal, such as "cnp", in the value of `congestion_signals`.
  static Choice signal(std::string_view name) {
    return choice_named(trait::sender_congestion_signals, name);
  }

  static ControllerKind of(const Personality& sender) {
    const auto signals = sender.at<ChoiceSet>(trait::sender_congestion_signals);
    ControllerKind kind{
        .cnp = signals.has(signal("cnp")) && sender[trait::sender_cnp_reaction] != Value(Beyond{}),
        .delay = signals.has(signal("delay")),
        .loss = signals.has(signal("loss"))};
    kind.window = kind.has_signal() && sender.chosen<bool>(trait::sender_congestion_limit,
                                                           {{"rate", false}, {"window", true}});
    return kind;
  }

  bool has_signal() const { return cnp || delay || loss; }

  bool cnp = false;
  bool delay = false;
  bool loss = false;
  /// Whether it limits a window. It is false if there is no signal.
  bool window = false;
};

}  // namespace rocelab
