#include "port/port.hpp"

#include <bit>
#include <stdexcept>

#include "base/error.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(std::string("misuse of a Port: ") + rule);
}

void check_delay(const char* reflex, Duration delay, Duration quickest) {
  if (delay < quickest || delay > Reflexes::longest) {
    throw RunError("the engine cannot keep {} of {}; use {} to {}", reflex, to_text(delay),
                   to_text(quickest), to_text(Reflexes::longest));
  }
}

}  // namespace

Port::Port(Scheduler& clock, const PortSetup& setup) : clock_(clock), setup_(setup) {}

Qpn Port::open() {
  // Fresh entries come first, and a reused one gets a new number, so that a late frame of a closed
  // connection finds nobody. The lowest numbers are InfiniBand's management QPs.
  std::size_t index = qps_.size();
  if (index < most_connections) {
    qps_.push_back({.number = Qpn{static_cast<std::uint32_t>(index)}});
  } else if (closed_qps_.empty()) {
    throw RunError("a port holds at most {} connections; use fewer QPs", most_connections);
  } else {
    index = closed_qps_.front();
    closed_qps_.pop_front();
  }
  constexpr std::size_t generations = Psn::modulus / most_connections - 2;
  Qp& qp = qps_[index];
  const std::size_t generation = number_of(qp.number) / most_connections % generations + 1;
  qp = {.number = Qpn{static_cast<std::uint32_t>(generation * most_connections + index)},
        .open = true};
  return qp.number;
}

Port::Qp& Port::opened(Qpn qp) {
  const std::size_t index = index_of(qp);
  require(index < qps_.size() && qps_[index].open && qps_[index].number == qp,
          "the QP is not open");
  return qps_[index];
}

void Port::connect(Qpn qp, const Connection& connection) {
  require(is_mtu(connection.mtu), "the MTU must be a power of two from 256 to 4096");
  require(connection.route.source_mac == mac(), "the source MAC must be the Port's");
  require(connection.route.source.version() == connection.route.destination.version(),
          "both addresses must have one IP version");
  opened(qp).connection = connection;
  apply_connection(qp, connection);
}

void Port::close(Qpn qp) {
  opened(qp) = {.number = qp};
  closed_qps_.push_back(index_of(qp));
  apply_connection(qp, std::nullopt);
}

const Connection& Port::connection(Qpn qp) const {
  if (const std::size_t index = index_of(qp); index < qps_.size()) {
    const Qp& entry = qps_[index];
    if (entry.number == qp && entry.connection) return *entry.connection;
  }
  throw std::logic_error("misuse of a Port: the QP is not connected");
}

void Port::arm(const Reflexes& reflexes) {
  check_delay("an ACK delay", reflexes.ack_delay, Reflexes::quickest_answer);
  check_delay("a NAK delay", reflexes.nak_delay, Reflexes::quickest_answer);
  check_delay("a CNP delay", reflexes.cnp_delay, Reflexes::quickest_answer);
  check_delay("a CNP interval", reflexes.cnp_interval, Duration::zero());
  check_delay("a NAK reaction", reflexes.rewind_delay, Reflexes::quickest_rewind);
  reflexes_ = reflexes;
  apply_settings();
}

void Port::keep_whole_frames(bool keep) {
  keeps_whole_frames_ = keep;
  apply_settings();
}

void Port::add_rule(const Rule& rule) {
  require(rule.nth >= 1 && rule.nth <= Rule::largest_nth, "a rule's count is out of range");
  if (rule.connection) opened(*rule.connection);
  std::size_t& count = rules_[static_cast<std::size_t>(rule.direction)];
  if (count == most_rules) {
    throw RunError("a port holds at most {} rules in each direction; use fewer events", most_rules);
  }
  apply_rule(count++, rule);
}

void Port::clear_rules() {
  rules_ = {};
  apply_no_rules();
}

std::uint32_t Port::take_slot() {
  if (slots_.size() < most_trains || (!bounded() && stopped_slots_.empty())) {
    slots_.emplace_back();
    return static_cast<std::uint32_t>(slots_.size() - 1);
  }
  if (stopped_slots_.empty() || stopped_slots_.front().first > clock_.now()) {
    throw RunError("a port runs at most {} trains at once; use fewer QPs", most_trains);
  }
  const std::uint32_t slot = stopped_slots_.front().second;
  stopped_slots_.pop_front();
  return slot;
}

TrainId Port::start(const Train& train) {
  require(train.message_size <= Train::largest_message, "the message is too large");
  const TrainShape shape(train, connection(train.connection), rate());
  require(
      train.messages >= 1 && train.messages <= Train::most_packets / shape.packets_per_message(),
      "the train is empty or too long");
  require(!(train.window && train.depth) && train.depth != 0U,
          "a depth is at least 1, and excludes a window");
  const std::uint32_t window = train.window.value_or(1);
  require(window >= 1 && window <= Train::widest_window, "the window is out of range");
  const std::uint32_t ack_every = train.ack_every.value_or(1);
  require(std::has_single_bit(ack_every) && ack_every < Psn::modulus,
          "ack_every must be a power of two");
  at_place("a train", [&] { shape.check_pace(); });

  const std::uint32_t index = take_slot();
  Slot& slot = slots_[index];
  const TrainId id{index, ++slot.serial};
  apply_train(id, slot.running.emplace(Running{train, shape}));
  return id;
}

Time Port::wait_in(std::deque<Time>& queue, Time at, std::size_t places, const char* what) const {
  while (!queue.empty() && queue.front() <= clock_.now()) queue.pop_front();
  if (bounded() && queue.size() + places > most_waiting) {
    throw RunError("too many {} are waiting in the engine; give them nearer to their time", what);
  }
  const Time effective = std::max(at, queue.empty() ? clock_.now() : queue.back());
  queue.insert(queue.end(), places, effective);
  return effective;
}

Time Port::change(const TrainChange& change) {
  require(change.train.slot < slots_.size(), "the train was never started");
  const Slot& slot = slots_[change.train.slot];
  if (slot.serial != change.train.serial || !slot.running) {
    throw std::logic_error("misuse of a Port: the train has been stopped");
  }
  require(change.resume_at_packet.value_or(0) < slot.running->shape.packets(),
          "the train has no such packet");
  const Time effective = wait_in(waiting_changes_, change.at, 1, "changes to trains");
  apply_change(change, *slot.running);
  return effective;
}

void Port::rewind(TrainId train, std::uint64_t packet, Time at) { change({train, at, packet}); }

void Port::stop(TrainId train, Time at) {
  stopped_slots_.emplace_back(change({train, at, std::nullopt}), train.slot);
  slots_[train.slot].running.reset();
}

void Port::send(Frame frame, Time at) {
  require(frame.size() <= ethernet::longest, "the frame is too long");
  frame.resize(std::max(frame.size(), ethernet::shortest));
  wait_in(waiting_raw_, at, (frame.size() + 63) / 64, "raw frames");
  apply_raw(std::move(frame), at);
}

}  // namespace rocelab
