#include "fabric/ston/as_topology.hpp"

namespace rocelab::fabric {

Hardware parse_hardware(const Words& numbers) {
  const Torus torus = numbers.size() > 1 ? Torus::parse(numbers[1]) : Torus(8, 8);
  return {static_cast<std::uint32_t>(parse_whole(numbers[0], 1, Hardware::most_supernodes)), torus,
          numbers.size() > 2
              ? static_cast<std::uint32_t>(parse_whole(numbers[2], 1, Hardware::most_ports))
              : std::min(16U, torus.gpus())};
}

Blueprint blueprint_of(const Hardware& hardware, const Wiring& wiring, const LinkTerms& terms) {
  Blueprint blueprint{.gpus_relay = true};
  blueprint.add_nodes(NodeKind::gpu, "gpu", hardware.gpus());
  for (Link link = 0; link < hardware.links(); ++link) {
    const Supernode supernode = link / hardware.links_each();
    const Link place = link % hardware.links_each();
    if (!hardware.is_optical(link)) {
      if (place % 2 == 0) blueprint.join(hardware.start_of(link), hardware.end_of(link), terms);
      continue;
    }
    const Ocs ocs = place - hardware.torus().links();
    const Supernode peer = wiring.peer(supernode, ocs);
    if (peer == Wiring::loose || peer < supernode) continue;
    blueprint.join(hardware.gpu_at(supernode, ocs), hardware.gpu_at(peer, ocs), terms);
    blueprint.cables.back().through_ocs = true;
  }
  return blueprint;
}

}  // namespace rocelab::fabric
