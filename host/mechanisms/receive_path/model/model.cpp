#include "mechanisms/models.hpp"
#include "mechanisms/receive_path/model/receive_pipeline.hpp"
#include "mechanisms/receive_path/parameters.hpp"
#include "mechanisms/receive_path/traits.hpp"

namespace rocelab {

void receive_path_model(const Personality& personality, Behaviour& behaviour) {
  NicBehaviour& nic = behaviour.nic;
  const auto parameters = personality.parameters<ReceivePathParameters>();
  nic.rnr_retries = parameters.rnr_retries;
  nic.receive_queue = {parameters.receive_buffers, parameters.receive_repost,
                       parameters.rnr_timer_code};
  if (const auto depth = personality.get<Count>(trait::receiver_read_depth))
    nic.read_depth = static_cast<std::uint32_t>(depth->number);
  if (parameters.sends_migreq0)
    nic.port_hooks.on_departure = [](Packet& packet) { packet.migreq0 = !packet.is_cnp(); };

  const ReceivePipeline::Faults faults{
      .drain_rate = personality.get<Rate>(trait::receiver_drain_rate),
      .address_cache = personality.get<Bytes>(trait::receiver_address_cache),
      .rnr_stalls_port = personality.at<Flag>(trait::receiver_rnr_stalls_port).set,
      .migreq0_slow_path = personality.at<Flag>(trait::receiver_migreq0_slow_path).set};
  if (faults == ReceivePipeline::Faults()) return;
  nic.make_receive_stage = [faults](ReceiveStage::Connections connections) {
    return std::make_unique<ReceivePipeline>(std::move(connections), faults);
  };
}

}  // namespace rocelab
