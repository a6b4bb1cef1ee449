#include "engine/soft/command.hpp"

#include "engine/contract.hpp"

namespace rocelab {

void CommandPort::apply_connection(Qpn qp, const std::optional<Connection>& connection) {
  submit(command::Connect{qp, connection});
}

void CommandPort::apply_settings() { submit(command::Settings{reflexes(), recording()}); }

void CommandPort::apply_rule(std::size_t /*index*/, const Rule& rule, std::size_t /*address*/) {
  submit(rule);
}

void CommandPort::apply_no_rules() { submit(command::NoRules{}); }

std::vector<std::pair<FrameTemplate, Packet>> CommandPort::templates_for(const Train& train,
                                                                         const TrainShape& shape) {
  const bool is_data = is_write(train.verb) || is_send(train.verb);
  if (!setup().blank_payloads || !is_data || !train.payload.empty()) return {};
  const Connection& config = connection(train.connection);
  const std::uint32_t last = shape.packets_per_message() - 1;
  std::vector<std::pair<FrameTemplate, Packet>> templates;
  for (const std::uint32_t position : {0U, std::min(1U, last), last}) {
    Packet packet = shape.packet(train, position);
    packet.destination_qp = config.peer_qp;
    packet.traffic_class = config.traffic_class;
    templates.emplace_back(FrameTemplate(config.route, packet, patches_), packet);
  }
  return templates;
}

void CommandPort::apply_train(TrainId id, const Running& running) {
  const auto& [train, shape, store_address] = running;
  submit(command::Start{id, train, shape, templates_for(train, shape)});
}

void CommandPort::apply_change(const TrainChange& change, const Running& /*running*/) {
  submit(change);
}

void CommandPort::apply_raw(RawFrames frames) { submit(std::move(frames)); }

void CommandPort::apply_forwarding(Port* egress, const Forwarding& forwarding) {
  auto* const other = dynamic_cast<CommandPort*>(egress);
  contract::require(egress == nullptr || (other != nullptr && shares_thread_with(*other)),
                    "both Ports must be of one engine");
  submit(command::Forward{other != nullptr ? &other->engine() : nullptr, forwarding});
}

}  // namespace rocelab
