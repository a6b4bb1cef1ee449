#include "wire/capture/ring.hpp"

#include <algorithm>

namespace rocelab {
namespace {

/// How many bytes of a frame to keep. User data is left out. CM messages are kept whole, because
/// the analysis needs them to pair a connection's two directions.
std::size_t header_bytes(const Dissection& dissection, Octets frame) {
  constexpr std::size_t other_frame_bytes = 128;
  const bool is_roce = dissection.kind == Dissection::Kind::roce;
  if (is_roce && (dissection.packet.is_management() || dissection.packet.payload_bytes == 0))
    return frame.size();
  if (is_roce || dissection.kind == Dissection::Kind::tcp)
    return static_cast<std::size_t>(dissection.payload.data() - frame.data());
  return std::min(frame.size(), other_frame_bytes);
}

}  // namespace

Words trigger_names() { return {"nak", "cnp", "pause"}; }

void CaptureRing::add(Time time, Octets frame) {
  if (is_closed(time)) return;
  const auto length = static_cast<std::uint32_t>(frame.size());
  const Dissection dissection = dissect({{}, frame, length});
  ++seen_;
  bad_icrcs_ += dissection.icrc == Dissection::Icrc::bad ? 1 : 0;
  Frame spare;
  if (kept_.size() == options_.frames) {
    spare = std::move(kept_.front().headers);
    kept_.pop_front();
  }
  const Octets headers = frame.first(header_bytes(dissection, frame));
  spare.assign(headers.begin(), headers.end());
  kept_.push_back({time, length, std::move(spare)});
  if (fired_) return;
  if (const std::optional<Trigger> trigger = trigger_of(dissection, time);
      trigger && options_.triggers.contains(*trigger))
    fired_ = {*trigger, time, seen_};
}

bool CaptureRing::is_closed(Time now) const {
  return fired_ &&
         (now - fired_->time > options_.after || seen_ - fired_->frame >= options_.frames / 2);
}

std::optional<Trigger> CaptureRing::trigger_of(const Dissection& frame, Time time) {
  if (frame.kind == Dissection::Kind::pause && std::ranges::max(frame.pause.quanta) > 0)
    return Trigger::pause;
  if (frame.kind != Dissection::Kind::roce) return {};
  if (frame.packet.kind() == PacketKind::nak) return Trigger::nak;
  if (!frame.packet.is_cnp()) return {};
  cnp_times_.push_back(time);
  if (cnp_times_.size() > options_.cnp_burst) cnp_times_.pop_front();
  if (cnp_times_.size() == options_.cnp_burst && time - cnp_times_.front() <= 1ms)
    return Trigger::cnp;
  return {};
}

}  // namespace rocelab
