#include "testbed/real/neighbours.hpp"

#include <algorithm>

#include "wire/neighbour.hpp"

namespace rocelab {

Neighbours::Neighbours(Loop& loop, Port& port, std::vector<IpAddress> addresses)
    : loop_(loop),
      port_(port),
      addresses_(std::move(addresses)),
      subscription_(port.listen([this](const Record& record) { on_record(record); })) {}

std::optional<Mac> Neighbours::resolve(const IpAddress& address, std::optional<std::uint16_t> vlan,
                                       Duration timeout) {
  const auto own_ip = std::ranges::find(addresses_, address.version(), &IpAddress::version);
  if (own_ip == addresses_.end()) return {};
  constexpr Duration retry_interval = 500ms;
  const std::optional<Mac>& answer = cache_[address];
  const Time deadline = loop_.now() + timeout;
  while (!answer && loop_.now() < deadline) {
    port_.send(
        build_neighbour_message(
            {.vlan = vlan, .sender_mac = port_.mac(), .sender_ip = *own_ip, .target_ip = address}),
        port_.earliest(/*commands=*/3));
    loop_.run_until([&] { return answer.has_value(); },
                    std::min(deadline, loop_.now() + retry_interval));
  }
  return answer;
}

void Neighbours::on_record(const Record& record) {
  const auto message = record.bad_fcs ? std::nullopt : parse_neighbour_message(record.bytes);
  if (!message) return;
  if (const auto entry = cache_.find(message->sender_ip); entry != cache_.end()) {
    entry->second = message->sender_mac;
  }
  if (message->reply || std::ranges::find(addresses_, message->target_ip) == addresses_.end())
    return;
  // Reply at once, so that a flood of requests cannot fill the Port's queue of scheduled frames.
  port_.send(build_neighbour_message({.reply = true,
                                      .vlan = message->vlan,
                                      .sender_mac = port_.mac(),
                                      .sender_ip = message->target_ip,
                                      .target_mac = message->sender_mac,
                                      .target_ip = message->sender_ip}),
             loop_.now());
}

}  // namespace rocelab
