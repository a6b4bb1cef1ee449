#include "engine/soft/soft_port.hpp"

#include "engine/soft/soft_engine.hpp"

namespace rocelab {

SoftPort::SoftPort(Scheduler& clock, Link& link, const PortSetup& setup, Jitter jitter,
                   const PortHooks& hooks)
    : CommandPort(clock, setup),
      link_(link),
      timer_(clock, [this] { engine_->work(this->clock().now()); }),
      engine_(std::make_unique<SoftEngine>(static_cast<EngineBackend&>(*this), workspace_, setup,
                                           jitter, hooks)) {
  link_.on_arrival([this](const Arrival& arrival) { engine_->receive({&arrival, 1}); });
}

SoftPort::~SoftPort() { link_.on_arrival({}); }

Counters SoftPort::counters() { return engine_->statistics().counters; }
Histogram SoftPort::histogram(Latency latency) { return engine_->statistics().histogram(latency); }

void SoftPort::submit(SoftCommand command) { engine_->execute(std::move(command)); }

bool SoftPort::shares_thread_with(const CommandPort& other) const {
  return dynamic_cast<const SoftPort*>(&other) != nullptr;
}

void SoftPort::transmit(Frame& frame, Time /*first_bit*/) { link_.transmit(std::move(frame)); }

void SoftPort::transmit_prebuilt(std::span<const PrebuiltFrame> frames) {
  for (const PrebuiltFrame& frame : frames) link_.transmit(frame.frame_template->frame(frame.word));
}

void SoftPort::publish(Record& record, Octets bytes) {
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
