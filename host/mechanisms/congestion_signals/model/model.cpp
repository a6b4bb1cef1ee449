#include "mechanisms/congestion_control/model/cnp_algorithm.hpp"
#include "mechanisms/congestion_signals/model/combined_rate.hpp"
#include "mechanisms/congestion_signals/model/congestion_window.hpp"
#include "mechanisms/models.hpp"

namespace rocelab {

void congestion_signals_model(const Personality& personality, Behaviour& behaviour) {
  const ControllerKind kind = ControllerKind::of(personality);
  if (!kind.has_signal()) return;
  behaviour.nic.make_congestion_control =
      [personality, kind](Rate line_rate) -> std::unique_ptr<CongestionControl> {
    if (kind.window) return std::make_unique<CongestionWindow>(personality, line_rate);
    auto by_cnps = kind.cnp ? make_cnp_algorithm(personality, line_rate) : nullptr;
    if (!kind.delay && !kind.loss) return by_cnps;
    return std::make_unique<CombinedRate>(kind, std::move(by_cnps),
                                          personality.parameters<SignalParameters>(), line_rate);
  };
}

}  // namespace rocelab
