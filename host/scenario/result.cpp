#include "scenario/result.hpp"

namespace rocelab {

std::span<const TrafficField> traffic_fields() {
  static constexpr auto fields =
      std::to_array<TrafficField>({{"messages", &Traffic::messages},
                                   {"packets", &Traffic::packets},
                                   {"retransmitted", &Traffic::retransmitted},
                                   {"dropped", &Traffic::dropped},
                                   {"ce_marked", &Traffic::ce_marked},
                                   {"acks", &Traffic::acks},
                                   {"sequence_naks", &Traffic::sequence_naks},
                                   {"rnr_naks", &Traffic::rnr_naks},
                                   {"fatal_naks", &Traffic::fatal_naks},
                                   {"cnps", &Traffic::cnps},
                                   {"timeouts", &Traffic::timeouts}});
  return fields;
}

}  // namespace rocelab
