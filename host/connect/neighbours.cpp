#include "connect/neighbours.hpp"

#include <algorithm>

#include "wire/arp.hpp"

namespace rocelab {

Neighbours::Neighbours(Loop& loop, Port& port, std::vector<IpAddress> addresses)
    : loop_(loop),
      port_(port),
      addresses_(std::move(addresses)),
      records_(port.listen([this](const Record& record) { on_record(record); })) {}

std::optional<Mac> Neighbours::resolve(const IpAddress& address, Duration patience) {
  constexpr Duration between_requests = 500ms;
  const std::optional<Mac>& answer = asked_[address];
  const Time deadline = loop_.now() + patience;
  while (!answer && loop_.now() < deadline) {
    port_.send(
        build_arp(
            {.sender_mac = port_.mac(), .sender_ip = addresses_.front(), .target_ip = address}),
        port_.earliest(2));
    loop_.run_until([&] { return answer.has_value(); },
                    std::min(deadline, loop_.now() + between_requests));
  }
  return answer;
}

void Neighbours::on_record(const Record& record) {
  const std::optional<Arp> arp = record.bad_fcs ? std::nullopt : parse_arp(record.bytes);
  if (!arp) return;
  if (const auto asked = asked_.find(arp->sender_ip); asked != asked_.end()) {
    asked->second = arp->sender_mac;
  }
  if (arp->reply || std::ranges::find(addresses_, arp->target_ip) == addresses_.end()) return;
  // Sent as soon as it can be, so that no number of requests can fill the queue of waiting frames.
  port_.send(build_arp({.reply = true,
                        .sender_mac = port_.mac(),
                        .sender_ip = arp->target_ip,
                        .target_mac = arp->sender_mac,
                        .target_ip = arp->sender_ip}),
             loop_.now());
}

}  // namespace rocelab
