#include "probes/outflow.hpp"

#include <algorithm>

#include "probes/experiments.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

Workload workload_of(const Rig& sender, const Outflow::Terms& terms) {
  // A real host must find the memory for a message.
  const Bytes longest{std::uint64_t{sender.through_os() ? 4U : sender.live() ? 256U : 2000U} << 20};
  return {.role = Role::sender,
          .qps = terms.qps,
          .messages = 2000,
          .message_size = terms.held.value_or(longest),
          .depth = terms.held ? 1 : 2,
          .mtu = terms.mtu,
          .traffic_class = terms.traffic_class,
          .timeout_code = no_timeout_code};
}

}  // namespace

Outflow::Outflow(Rig& sender, const Terms& terms)
    : sender_(sender),
      port_(sender.port(0)),
      session_(sender, workload_of(sender, terms), terms.addresses),
      beats_(terms.qps),
      bytes_(terms.qps),
      records_(port_.listen([this](const Record& record) { on_record(record); })) {
  for (const Session::Qp& qp : session_.qps()) {
    Connection answering = port_.connection(qp.local);
    answering.acknowledge = !terms.held;
    port_.connect(qp.local, answering);
  }
  // A flow that had to wait for the last frame of an earlier one would make up the time at a cut.
  sender.loop().run_until(port_.earliest(0) + 20us);
  sender.forget_lag();
  session_.job().go(Time());
  for (std::size_t qp = 0; qp < terms.qps; ++qp) await_beats(1, qp);
}

void Outflow::on_record(const Record& record) {
  if (record.sent() && !record.packet) sent_.emplace_back(record.first_bit, record.last_bit);
  if (record.sent() || !record.connection || !record.packet || !record.packet->is_data()) return;
  const auto& qps = session_.qps();
  const auto qp = static_cast<std::size_t>(
      std::ranges::find(qps, *record.connection, &Session::Qp::local) - qps.begin());
  if (qp == qps.size()) return;
  beats_[qp].push_back({record.first_bit, bytes_[qp], record.packet->psn});
  bytes_[qp] += static_cast<std::int64_t>(ethernet::wire_bytes(record.length));
}

void Outflow::await_beats(std::size_t count, std::size_t qp) {
  if (sender_.await([&] { return beats_[qp].size() >= count; }, longest_answer)) return;
  throw Wedged(session_.job().failure().value_or(
      beats_[qp].empty() ? "the sender sent nothing" : "the sender stopped sending"));
}

void Outflow::watch_until(Time time) {
  sender_.loop().run_until(time + 2 * sender_.cable_delay() + sender_.round_trip());
}

Slope Outflow::settle() {
  // A QP's first packets meet cold caches.
  constexpr std::size_t cold = 16;
  constexpr std::size_t warm = 128;
  await_beats(cold + warm);
  beats_[0].erase(beats_[0].begin(), beats_[0].begin() + cold);
  const Slope line(beats_[0]);
  roughness_ = line.roughness();
  return line;
}

Duration Outflow::noise() const {
  // Times are rounded to a picosecond.
  return std::max(roughness_, port_.resolution()) * 5 / 4 + sender_.lag().receiving + Duration(4);
}

Time Outflow::notify(Time at, Duration span, Duration gap) {
  const std::uint8_t traffic_class =
      sender_.network().traffic_class(port_.reflexes().cnp_traffic_class);
  const Frame cnp = session_.frame(session_.qps().front(),
                                   {.opcode = Opcode::cnp, .traffic_class = traffic_class});
  gap = std::max(gap, 2 * port_.rate().time_of(ethernet::wire_bytes(cnp.size())));
  const std::int64_t count = span / gap + 1;
  port_.send(cnp, at, {static_cast<std::uint64_t>(count), gap});
  return at + count * gap;
}

void Outflow::pause(Time at, std::uint16_t quanta) {
  // Which priority the sender gives the flow is its own business.
  port_.send(build_pause(port_.mac(), Pause::of(all_priorities, quanta)), at);
}

void Outflow::release(std::size_t qp, Time at) {
  session_.acknowledge(session_.qps()[qp], beats_[qp].back().psn, at);
}

Seen Outflow::sent_from(Time from) {
  from -= 2 * port_.resolution();
  if (!sender_.await([&] { return !sent_.empty() && sent_.back().first >= from; },
                     std::max(from - sender_.loop().now(), Duration()) + longest_answer)) {
    throw Unmeasurable("the tester could not send its frames");
  }
  const auto [first_bit, last_bit] =
      *std::ranges::lower_bound(sent_, from, {}, &std::pair<Time, Time>::first);
  return {.packet = {.opcode = Opcode::cnp}, .first_bit = first_bit, .last_bit = last_bit};
}

}  // namespace rocelab
