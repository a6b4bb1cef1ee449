// The software engine's commands, rules and clock.

#include "port/soft/soft_port.hpp"

#include "port/contract.hpp"

namespace rocelab {
namespace {

bool is_unusual(const Record& record) {
  const bool acted_on = record.dropped || record.marked || record.corrupted || record.copy ||
                        record.sequel != Sequel::none;
  return acted_on || !is_sound(record) || record.bad_icrc || record.bad_payload ||
         record.order == Order::duplicate || record.order == Order::ahead;
}

}  // namespace

SoftPort::SoftPort(Scheduler& clock, Link& link, const PortSetup& setup, Jitter jitter,
                   const Quirks& quirks)
    : Port(clock, setup),
      link_(link),
      jitter_(jitter),
      quirks_(quirks),
      timer_(clock, [this] { work(); }),
      pauses_(setup.rate),
      queue_(statistics_.counters, setup.bounded) {
  link_.on_arrival([this](const Arrival& arrival) { receive(arrival); });
}

SoftPort::~SoftPort() { link_.on_arrival({}); }

void SoftPort::apply_connection(Qpn qp, const std::optional<Connection>& connection) {
  entries_.resize(std::max(entries_.size(), index_of(qp) + 1));
  Entry& entry = entries_[index_of(qp)];
  if (connection) {
    entry.route = connection->route;
    entry.responder.emplace(*connection);
  } else {
    entry.responder.reset();
  }
}

void SoftPort::apply_rule(std::size_t /*index*/, const Rule& rule, std::size_t /*stored*/) {
  rules_.emplace_back(rule);
}

void SoftPort::apply_train(TrainId id, const Running& running) {
  const Train& train = running.train;
  trains_.start(id, train, running.shape, connection(train.connection));
  if (train.listens()) entries_[index_of(train.connection)].listening_train = id;
  set_timer();
}

void SoftPort::apply_change(const TrainChange& change, const Running& /*running*/) {
  host_changes_.push_back(change);
  set_timer();
}

void SoftPort::apply_raw(RawFrames frames) {
  raw_.push_back(std::move(frames));
  set_timer();
}

void SoftPort::apply_forwarding(Port* egress, const Forwarding& forwarding) {
  forwards_ = egress != nullptr;
  if (forwards_) {
    auto* const soft = dynamic_cast<SoftPort*>(egress);
    contract::require(soft != nullptr, "both Ports must be of one engine");
    egress_ = soft;
    egress_->ingress_ = this;
    egress_->queue_.configure(forwarding);
    forwarding_ = forwarding;
  }
  set_timer();
}

const Rule* SoftPort::apply_rules(Record& record) {
  const Rule* followed = nullptr;
  for (RuleCounter& counter : rules_) {
    if (!counter.fires_on(record)) continue;
    const Rule& rule = counter.rule();
    record.dropped |= rule.drops();
    record.marked |= rule.action == Action::mark;
    record.corrupted |= rule.action == Action::corrupt;
    if (followed == nullptr && rule.sequel() != Sequel::none) {
      followed = &rule;
      record.sequel = rule.sequel();
    }
  }
  return followed;
}

void SoftPort::hold(Time until, Held frame) {
  const auto* parcel = std::get_if<Parcel>(&frame);
  const bool no_cell = parcel != nullptr && (held_parcels_ == most_held_forwards ||
                                             parcel->frame.size() > longest_held_forward);
  if (bounded() && (held_.size() == most_held || no_cell)) {
    ++statistics_.counters.lost_frames;
    return;
  }
  held_parcels_ += parcel != nullptr ? 1 : 0;
  held_.emplace(until, std::move(frame));
}

void SoftPort::release_held(Time now) {
  while (!held_.empty() && held_.begin()->first <= now) {
    Held frame = std::move(held_.extract(held_.begin()).mapped());
    if (auto* outgoing = std::get_if<Outgoing>(&frame)) {
      released_.push_back(std::move(*outgoing));
    } else if (auto* parcel = std::get_if<Parcel>(&frame)) {
      --held_parcels_;
      pass_on(std::move(*parcel));
    } else {
      auto& record = std::get<Record>(frame);
      if (record.packet) record.connection = connection_of(*record.packet);
      hear(record);
      publish(record);
    }
  }
}

void SoftPort::publish(Record& record) {
  const RecordFilter& filter = record.sent() ? recording().sent : recording().received;
  if (!filter.has(record.kind()) && !(filter.unusual && is_unusual(record))) return;
  record.number = next_number_[static_cast<std::size_t>(record.direction)]++;
  deliver(record);
}

void SoftPort::set_timer() {
  Time frame = end_of_time;
  for (unsigned source = 0; source < sources; ++source)
    frame = std::min(frame, due_of(static_cast<Source>(source)));
  const Time next =
      std::min({std::max(frame, wire_free_), head_time(host_changes_), head_time(nak_rewinds_),
                head_time(openings_), head_time(intake_), pauses_.next_change(),
                held_.empty() ? end_of_time : held_.begin()->first});
  if (next == end_of_time) {
    timer_.clear();
  } else {
    timer_.set(std::max(next, clock().now()));
  }
}

void SoftPort::work() {
  const Time now = clock().now();
  pauses_.advance(now);
  for (auto* changes : {&host_changes_, &nak_rewinds_}) {
    while (head_time(*changes) <= now) trains_.apply(pop(*changes));
  }
  while (head_time(openings_) <= now) {
    const Opening opening = pop(openings_);
    trains_.acknowledge(opening.train, opening.next, now);
  }
  while (head_time(intake_) <= now) pass_on(pop(intake_));
  release_held(now);

  for (unsigned index = 0; index < sources && wire_free_ <= now; ++index) {
    const auto source = static_cast<Source>(index);
    if (due_of(source) > now) continue;
    transmit(take(source, now), now);
    break;
  }
  set_timer();
}

}  // namespace rocelab
