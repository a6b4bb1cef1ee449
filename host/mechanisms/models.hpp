#pragma once

#include "generated/model_functions.hpp"
#include "traits/personality.hpp"
#include "transport/behaviour.hpp"

namespace rocelab {

/// A mechanism's model turns its traits into the parameters and hooks of the transport.
using Model = void (*)(const Personality&, Behaviour&);

/// Returns the models of all mechanisms. The build generates this from the names of the folders.
const std::vector<Model>& models();

inline Behaviour behaviour_of(const Personality& personality) {
  Behaviour behaviour;
  for (const Model model : models()) model(personality, behaviour);
  return behaviour;
}

/// Returns a delay trait in the form used where host software does the waiting.
inline HostDelay host_delay(const Personality& personality, Trait trait) {
  return {personality.get<Duration>(trait), personality.is_set(trait) ? name_of(trait) : ""};
}
/// Returns a delay trait in the form used where the engine does the waiting (a reflex). `never`
/// becomes the engine's longest delay.
inline Duration reflex_delay(const Personality& personality, Trait trait) {
  return personality.get<Duration>(trait).value_or(Reflexes::max_delay);
}

}  // namespace rocelab
