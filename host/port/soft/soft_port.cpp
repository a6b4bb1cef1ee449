#include "port/soft/soft_port.hpp"

#include "port/soft/soft_engine.hpp"

namespace rocelab {

SoftPort::SoftPort(Scheduler& clock, Link& link, const PortSetup& setup, Jitter jitter,
                   const Quirks& quirks)
    : CommandPort(clock, setup),
      link_(link),
      timer_(clock, [this] { engine_->work(this->clock().now()); }),
      engine_(std::make_unique<SoftEngine>(static_cast<Shell&>(*this), workspace_, setup, jitter,
                                           quirks)) {
  link_.on_arrival([this](const Arrival& arrival) { engine_->receive({&arrival, 1}); });
}

SoftPort::~SoftPort() { link_.on_arrival({}); }

Counters SoftPort::counters() { return engine_->statistics().counters; }
Histogram SoftPort::histogram(Latency latency) { return engine_->statistics().histogram(latency); }

void SoftPort::submit(SoftCommand command) { engine_->obey(std::move(command)); }

bool SoftPort::shares_thread_with(const CommandPort& other) const {
  return dynamic_cast<const SoftPort*>(&other) != nullptr;
}

void SoftPort::transmit(Frame& frame, Time /*first_bit*/) { link_.transmit(std::move(frame)); }

void SoftPort::print(std::span<const Impression> frames) {
  for (const Impression& frame : frames) link_.transmit(frame.stencil->frame(frame.word));
}

void SoftPort::tell(Record& record, Octets bytes) {
  record.bytes.assign(bytes.begin(), bytes.end());
  deliver(record);
}

void SoftPort::wake() {
  if (const Time next = engine_->next_work(); next == end_of_time) {
    timer_.clear();
  } else {
    timer_.set(std::max(next, clock().now()));
  }
}

}  // namespace rocelab
