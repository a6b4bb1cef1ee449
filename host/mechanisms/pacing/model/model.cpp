#include "mechanisms/models.hpp"
#include "mechanisms/pacing/traits.hpp"

namespace rocelab {

void pacing_model(const Personality& personality, Behaviour& behaviour) {
  // The reference is one frame at a path MTU of 1024. A burst that rounds to one such frame means
  // an even pacer, which spaces smaller frames evenly too.
  const auto burst = personality.at<Bytes>(trait::sender_pacing_burst);
  const auto frame = std::get<Bytes>(trait::sender_pacing_burst.reference);
  if (burst.count >= frame.count * 3 / 2) behaviour.nic.pacing_burst = burst;
}

}  // namespace rocelab
