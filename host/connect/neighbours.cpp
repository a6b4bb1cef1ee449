#include "connect/neighbours.hpp"

#include <algorithm>

#include "wire/neighbour.hpp"

namespace rocelab {

Neighbours::Neighbours(Loop& loop, Port& port, std::vector<IpAddress> addresses)
    : loop_(loop),
      port_(port),
      addresses_(std::move(addresses)),
      records_(port.listen([this](const Record& record) { on_record(record); })) {}

std::optional<Mac> Neighbours::resolve(const IpAddress& address, std::optional<std::uint16_t> vlan,
                                       Duration patience) {
  const auto own = std::ranges::find(addresses_, address.version(), &IpAddress::version);
  if (own == addresses_.end()) return {};
  constexpr Duration between_requests = 500ms;
  const std::optional<Mac>& answer = asked_[address];
  const Time deadline = loop_.now() + patience;
  while (!answer && loop_.now() < deadline) {
    port_.send(
        build_neighbour_message(
            {.vlan = vlan, .sender_mac = port_.mac(), .sender_ip = *own, .target_ip = address}),
        port_.earliest(3));
    loop_.run_until([&] { return answer.has_value(); },
                    std::min(deadline, loop_.now() + between_requests));
  }
  return answer;
}

void Neighbours::on_record(const Record& record) {
  const auto message = record.bad_fcs ? std::nullopt : parse_neighbour_message(record.bytes);
  if (!message) return;
  if (const auto asked = asked_.find(message->sender_ip); asked != asked_.end()) {
    asked->second = message->sender_mac;
  }
  if (message->reply || std::ranges::find(addresses_, message->target_ip) == addresses_.end())
    return;
  // Sent as soon as it can be, so that no number of requests can fill the queue of waiting frames.
  port_.send(build_neighbour_message({.reply = true,
                                      .vlan = message->vlan,
                                      .sender_mac = port_.mac(),
                                      .sender_ip = message->target_ip,
                                      .target_mac = message->sender_mac,
                                      .target_ip = message->sender_ip}),
             loop_.now());
}

}  // namespace rocelab
