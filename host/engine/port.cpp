#include "engine/port.hpp"

#include <algorithm>
#include <bit>

#include "engine/contract.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

using contract::require;

void check_delay(const char* what, Duration delay, Duration minimum) {
  contract::check_delay(what, delay, minimum, Reflexes::max_delay);
}

constexpr auto reflex_delays = std::to_array<std::pair<const char*, Duration Reflexes::*>>(
    {{"an ACK delay", &Reflexes::ack_delay},
     {"a NAK delay", &Reflexes::nak_delay},
     {"a CNP delay", &Reflexes::cnp_delay},
     {"a NAK reaction", &Reflexes::rewind_delay},
     {"a READ delay", &Reflexes::read_delay},
     {"a pause reaction", &Reflexes::pause_delay}});

void pad(Frame& frame) {
  require(frame.size() <= ethernet::longest, "the frame is too long");
  frame.resize(std::max(frame.size(), ethernet::shortest));
}

}  // namespace

Port::Port(Scheduler& clock, const PortSetup& setup, Duration mac_delay)
    : clock_(clock), setup_(setup), mac_delay_(mac_delay) {
  for (const auto& [what, delay] : reflex_delays) reflexes_.*delay += mac_delay;
}

Qpn Port::open() {
  // A QP number is its entry's index plus a generation times `max_connections`. Unused entries are
  // taken first, and a reused entry gets a new QP number, so that a late frame of a closed
  // connection matches nothing. Generation 0 is skipped, since it holds QPs 0 and 1.
  std::size_t index = qps_.size();
  if (index < max_connections) {
    const std::size_t number = setup_.numbering * max_connections + index;
    qps_.push_back({.number = Qpn{static_cast<std::uint32_t>(number)}});
  } else if (closed_qps_.empty()) {
    throw RunError("a port holds at most {} connections; use fewer QPs", max_connections);
  } else {
    index = closed_qps_.front();
    closed_qps_.pop_front();
  }
  // The number of usable generations in a 24-bit QP number. The first is left out, and so is the
  // last, which holds the multicast QP 0xffffff.
  constexpr std::size_t generations = Psn::modulus / max_connections - 2;
  Qp& qp = qps_[index];
  const std::size_t generation = number_of(qp.number) / max_connections % generations + 1;
  qp = {.number = Qpn{static_cast<std::uint32_t>(generation * max_connections + index)},
        .open = true};
  return qp.number;
}

bool Port::is_open(Qpn qp) const {
  const std::size_t index = index_of(qp);
  return index < qps_.size() && qps_[index].open && qps_[index].number == qp;
}

Port::Qp& Port::open_entry(Qpn qp) {
  require(is_open(qp), "the QP is not open");
  return qps_[index_of(qp)];
}

void Port::connect(Qpn qp, const Connection& connection) {
  require(is_mtu(connection.mtu), "the MTU must be a power of two from 256 to 4096");
  require(connection.route.source_mac == mac(), "the source MAC must be the Port's");
  require(connection.route.source.version() == connection.route.destination.version(),
          "both addresses must have one IP version");
  require(connection.priority() < priority_count, "there are eight priorities");
  open_entry(qp).connection = connection;
  apply_connection(qp, connection);
}

void Port::close(Qpn qp) {
  open_entry(qp) = {.number = qp};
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
  const Reflexes minimum;
  for (const auto& [what, delay] : reflex_delays)
    check_delay(what, reflexes.*delay, minimum.*delay + mac_delay_);
  check_delay("a CNP interval", reflexes.cnp_interval, Duration::zero());
  reflexes_ = reflexes;
  apply_settings();
}

void Port::record(const Recording& recording) {
  recording_ = recording;
  apply_settings();
}

void Port::add_rule(Rule rule) {
  require(rule.nth >= 1 && rule.nth <= Rule::largest_nth, "a rule's count is out of range");
  require(rule.kind != PacketKind::other || (rule.path == Path::forwarded && !rule.qp &&
                                             !rule.psn && rule.action != Action::mark),
          "a rule for PacketKind::other must be on the forwarded path, with no QP, PSN or marking");
  require(rule.action == Action::refuse ? rule.path != Path::sent
                                        : rule.answer.empty() != (rule.action == Action::answer),
          "Action::answer needs an answer frame, and only Action::refuse on an incoming frame may "
          "also have one");
  require(rule.from < rule.until, "a rule must begin before it ends");
  if (rule.qp && rule.path != Path::forwarded) open_entry(*rule.qp);
  const bool answers_received_frame =
      rule.follow_up() == FollowUp::answer && rule.path != Path::sent;
  check_delay("a rule's delay", rule.after,
              Rule::min_delay + (answers_received_frame ? mac_delay_ : Duration()));
  std::size_t& count = rule_counts_[rule.path == Path::sent ? 0 : 1];
  if (count == max_rules) {
    throw RunError("a port holds at most {} rules in each direction; use fewer events", max_rules);
  }
  require(!rule.seed || (!rule.psn && *rule.seed < Psn::modulus && count < Rule::max_random),
          "a random rule must be among the first of its direction, with a 24-bit seed and no PSN");
  std::size_t store_address = 0;
  if (!rule.answer.empty()) {
    pad(rule.answer);
    if (bounded())
      store_address = stored_answers_.emplace_back(
          store_.take(Store::words_for(rule.answer.size()), clock_.now()));
  }
  longest_rule_delay_ = std::max(longest_rule_delay_, rule.after);
  apply_rule(count++, rule, store_address);
}

void Port::clear_rules() {
  rule_counts_ = {};
  apply_no_rules();
  for (const std::size_t store_address : std::exchange(stored_answers_, {}))
    free_stored(store_address, clock_.now());
}

void Port::free_stored(std::size_t address, Time last_use) {
  constexpr Duration pipeline_drain = 10us;
  store_.give_back(address, std::max(last_use, earliest(0)) + longest_rule_delay_ + pipeline_drain);
}

bool Port::has_room_for_train() const {
  return !bounded() || slots_.size() < max_trains ||
         (!stopped_slots_.empty() && stopped_slots_.front().first <= clock_.now());
}

std::uint32_t Port::take_slot() {
  if (slots_.size() < max_trains || stopped_slots_.empty() ||
      stopped_slots_.front().first > clock_.now()) {
    slots_.emplace_back();
    return static_cast<std::uint32_t>(slots_.size() - 1);
  }
  const std::uint32_t slot = stopped_slots_.front().second;
  stopped_slots_.pop_front();
  return slot;
}

TrainId Port::start(const Train& train) {
  require(train.message_size <= Train::largest_message, "the message is too large");
  const Service service = connection(train.connection).service;
  const TrainShape shape(train, connection(train.connection), rate());
  require(
      offers(service, train.verb) && (service != Service::ud || shape.packets_per_message() == 1),
      "the connection's service has no such message");
  require(train.messages >= 1 && train.messages <= Train::max_packets / shape.packets_per_message(),
          "the train is empty or too long");
  require(!(train.window && train.depth) && train.depth != 0U,
          "a depth is at least 1, and excludes a window");
  const std::uint32_t window = train.window.value_or(1);
  require(window >= 1 && window <= Train::widest_window, "the window is out of range");
  const std::uint32_t ack_every = train.ack_every.value_or(1);
  require(std::has_single_bit(ack_every) && ack_every < Psn::modulus,
          "ack_every must be a power of two");
  require(train.payload.empty() ||
              (train.payload.size() == train.message_size.count && shape.payload_bytes(0) > 0),
          "a supplied payload must be exactly one message long");
  at_place("a train", [&] { shape.check_pace(); });

  if (!has_room_for_train())
    throw RunError("a port runs at most {} trains at once; use fewer QPs", max_trains);
  std::optional<std::size_t> store_address;
  if (bounded() && !train.payload.empty()) {
    store_address = store_.take(
        shape.packets_per_message() * stored_words(connection(train.connection).mtu), clock_.now());
  }

  const std::uint32_t index = take_slot();
  Slot& slot = slots_[index];
  const TrainId id{index, ++slot.serial};
  apply_train(id, slot.running.emplace(Running{train, shape, store_address}));
  return id;
}

Time Port::reserve_in(std::deque<Time>& queue, Time at, std::size_t entries,
                      const char* what) const {
  while (!queue.empty() && queue.front() <= clock_.now()) queue.pop_front();
  // Only entries that are due after `earliest` count against the limit. Earlier ones will have left
  // the queue when this command arrives, or at worst will delay it.
  const auto still_queued =
      static_cast<std::size_t>(queue.end() - std::ranges::upper_bound(queue, earliest(0)));
  if (bounded() && still_queued + entries > max_waiting) {
    throw RunError("too many {} are waiting in the engine; schedule them nearer to their time",
                   what);
  }
  // The queue is served in order, so a command cannot take effect before the previous one.
  const Time effective_at = std::max(at, queue.empty() ? clock_.now() : queue.back());
  queue.insert(queue.end(), entries, effective_at);
  return effective_at;
}

Port::Running& Port::running(TrainId train) {
  require(train.slot < slots_.size(), "the train was never started");
  Slot& slot = slots_[train.slot];
  if (slot.serial == train.serial && slot.running) return *slot.running;
  throw std::logic_error("misuse of a Port: the train has been stopped");
}

Time Port::change(const TrainChange& change) {
  Running& changed = running(change.train);
  const Time effective_at = reserve_in(waiting_changes_, change.at, 1, "changes to trains");
  if (change.kind == TrainChange::Kind::pace) changed.shape.set_pace(change.pace);
  apply_change(change, changed);
  return effective_at;
}

void Port::rewind(TrainId train, std::uint64_t packet, Time at) {
  require(packet < running(train).shape.packets(), "the train has no such packet");
  change({TrainChange::Kind::rewind, train, at, packet});
}

void Port::repace(TrainId train, const Pace& pace, Time at) {
  const Running& paced = running(train);
  const FineTime gap =
      at_place("a train", [&] { return checked_gap(pace, paced.shape.wire_bytes(0), rate()); });
  change({.kind = TrainChange::Kind::pace,
          .train = train,
          .at = at,
          .pace = pace,
          .latest = std::max(at + from_fine(gap), paced.train.start)});
}

void Port::stop(TrainId train, Time at) {
  const Time effective_at = change({TrainChange::Kind::stop, train, at});
  if (const std::optional<std::size_t> store_address = running(train).store_address)
    free_stored(*store_address, effective_at);
  stopped_slots_.emplace_back(effective_at, train.slot);
  slots_[train.slot].running.reset();
}

void Port::send(Frame frame, Time at, const Repetition& repetition) {
  pad(frame);
  const FineTime gap = at_place("a raw frame", [&] {
    return checked_gap(repetition.pace, ethernet::wire_bytes(frame.size()), rate());
  });
  const FineTime span = gap * (repetition.frames - 1);
  require(repetition.frames >= 1 && repetition.frames <= Train::max_packets &&
              span < to_fine(end_of_time - at),
          "the frame has no copies, or too many");
  reserve_in(waiting_raw_, at + from_fine(span), Store::words_for(frame.size()), "raw frames");
  apply_raw({std::move(frame), at, repetition.frames, gap});
}

void Port::forward_to(Port& egress, const Forwarding& forwarding) {
  require(forwarding.hairpin.has_value() == (&egress == this),
          "a Port must be its own egress for a hairpin, and only for a hairpin");
  require(egress_ == &egress || (egress_ == nullptr && !egress.is_egress_),
          "stop the forwarding that uses either Port first");
  const auto& marking = forwarding.marking;
  require(!marking || (marking->kmin <= marking->kmax && marking->pmax > 0 && marking->pmax <= 1),
          "the marking curve must rise");
  const auto& pausing = forwarding.pausing;
  require(!pausing || (pausing->xon < pausing->xoff && pausing->quanta >= 64),
          "xon must be below xoff, and a pause must last at least 64 quanta");
  if (bounded()) forwarding.check_limits(mac_delay_);
  apply_forwarding(&egress, forwarding);
  egress_ = &egress;
  egress.is_egress_ = true;
}

void Port::stop_forwarding() {
  if (egress_ == nullptr) return;
  std::exchange(egress_, nullptr)->is_egress_ = false;
  apply_forwarding(nullptr, {});
}

}  // namespace rocelab
