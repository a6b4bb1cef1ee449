// The software engine's commands, rules and clock.

#include "port/soft/soft_engine.hpp"

namespace rocelab {
namespace {

bool is_unusual(const Record& record) {
  const bool acted_on = record.dropped || record.marked || record.corrupted || record.copy ||
                        record.sequel != Sequel::none;
  return acted_on || !is_sound(record) || record.bad_icrc || record.bad_payload ||
         record.order == Order::duplicate || record.order == Order::ahead;
}

}  // namespace

SoftEngine::SoftEngine(Shell& shell, Workspace& workspace, const PortSetup& setup, Jitter jitter,
                       const Quirks& quirks)
    : shell_(shell),
      workspace_(workspace),
      setup_(setup),
      jitter_(jitter),
      quirks_(quirks),
      trains_(setup.rate, workspace.queues()),
      pauses_(setup.rate, workspace.queues()),
      queue_(statistics_.counters, workspace, setup.bounded) {}

void SoftEngine::obey(SoftCommand command) {
  std::visit([this](auto& one) { carry_out(std::move(one)); }, command);
}

void SoftEngine::carry_out(const command::Connect& connect) {
  const std::size_t index = Port::index_of(connect.qp);
  entries_.resize(std::max(entries_.size(), index + 1));
  Entry& entry = entries_[index];
  entry.number = connect.qp;
  entry.open = connect.connection.has_value();
  if (connect.connection) entry.responder = ResponseState(*connect.connection);
}

void SoftEngine::carry_out(const command::Settings& settings) {
  reflexes_ = settings.reflexes;
  recording_ = settings.recording;
}

void SoftEngine::carry_out(Rule rule) {
  ruled_paths_ |= 1U << static_cast<unsigned>(rule.path);
  rules_.emplace_back(std::move(rule));
}

void SoftEngine::carry_out(command::NoRules /*none*/) {
  rules_.clear();
  ruled_paths_ = 0;
}

void SoftEngine::carry_out(command::Start start) {
  Entry& entry = entries_[Port::index_of(start.train.connection)];
  if (start.train.listens()) entry.listening_train = start.id;
  trains_.start(std::move(start), entry.responder.connection());
  shell_.wake();
}

void SoftEngine::carry_out(const TrainChange& change) {
  host_changes_.push_back(change);
  shell_.wake();
}

void SoftEngine::carry_out(RawFrames frames) {
  raw_.push_back(std::move(frames));
  shell_.wake();
}

void SoftEngine::carry_out(const command::Forward& forward) {
  forwards_ = forward.egress != nullptr;
  if (forwards_) {
    egress_ = forward.egress;
    egress_->ingress_ = this;
    egress_->queue_.configure(forward.forwarding);
    forwarding_ = forward.forwarding;
  }
  shell_.wake();
}

const Rule* SoftEngine::apply_rules(Record& record) {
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

void SoftEngine::hold(Time until, Held frame) {
  const auto* parcel = std::get_if<Parcel>(&frame);
  const bool no_cell = parcel != nullptr && (held_parcels_ == Port::most_held_forwards ||
                                             parcel->frame.size() > Port::longest_held_forward);
  if (setup_.bounded && (held_.size() == Port::most_held || no_cell)) {
    ++statistics_.counters.lost_frames;
    return;
  }
  held_parcels_ += parcel != nullptr ? 1 : 0;
  held_.emplace(until, std::move(frame));
}

void SoftEngine::release_held(Time now) {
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

void SoftEngine::publish(Record& record, Octets bytes) {
  const RecordFilter& filter = record.sent() ? recording_.sent : recording_.received;
  if (!filter.has(record.kind()) && !(filter.unusual && is_unusual(record))) return;
  record.number = next_number_[static_cast<std::size_t>(record.direction)]++;
  shell_.tell(record, bytes);
}

Time SoftEngine::next_change() const {
  return std::min({head_time(host_changes_), head_time(nak_rewinds_), head_time(openings_),
                   head_time(intake_), pauses_.next_change(),
                   held_.empty() ? end_of_time : held_.begin()->first});
}

Time SoftEngine::next_work() const {
  Time frame = end_of_time;
  for (unsigned source = 0; source < sources; ++source)
    frame = std::min(frame, due_of(static_cast<Source>(source)));
  return std::min(std::max(frame, wire_free_), next_change());
}

void SoftEngine::work(Time now) {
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
  shell_.wake();
}

}  // namespace rocelab
