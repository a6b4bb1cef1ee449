#include "capture/ring.hpp"

#include <algorithm>

namespace rocelab {
namespace {

/// A user's data is left out. CM's messages stay whole, since they pair a connection's directions.
std::size_t header_bytes(const Dissection& found, Octets frame) {
  constexpr std::size_t of_others = 128;
  const bool is_roce = found.kind == Dissection::Kind::roce;
  if (is_roce && (found.packet.manages() || found.packet.payload_bytes == 0)) return frame.size();
  if (is_roce || found.kind == Dissection::Kind::tcp)
    return static_cast<std::size_t>(found.payload.data() - frame.data());
  return std::min(frame.size(), of_others);
}

}  // namespace

Words alarm_names() { return {"nak", "cnp", "pause"}; }

void CaptureRing::add(Time time, Octets frame) {
  if (is_closed(time)) return;
  const auto length = static_cast<std::uint32_t>(frame.size());
  const Dissection found = dissect({{}, frame, length});
  ++seen_;
  bad_icrcs_ += found.icrc == Dissection::Icrc::bad ? 1 : 0;
  Frame spare;
  if (kept_.size() == terms_.frames) {
    spare = std::move(kept_.front().headers);
    kept_.pop_front();
  }
  const Octets headers = frame.first(header_bytes(found, frame));
  spare.assign(headers.begin(), headers.end());
  kept_.push_back({time, length, std::move(spare)});
  if (fired_) return;
  if (const std::optional<Alarm> alarm = alarm_of(found, time);
      alarm && terms_.alarms.contains(*alarm))
    fired_ = {*alarm, time, seen_};
}

bool CaptureRing::is_closed(Time now) const {
  return fired_ &&
         (now - fired_->time > terms_.after || seen_ - fired_->frame >= terms_.frames / 2);
}

std::optional<Alarm> CaptureRing::alarm_of(const Dissection& frame, Time time) {
  if (frame.kind == Dissection::Kind::pause && std::ranges::max(frame.pause.quanta) > 0)
    return Alarm::pause;
  if (frame.kind != Dissection::Kind::roce) return {};
  if (frame.packet.kind() == PacketKind::nak) return Alarm::nak;
  if (!frame.packet.is_cnp()) return {};
  cnps_.push_back(time);
  if (cnps_.size() > terms_.cnp_burst) cnps_.pop_front();
  if (cnps_.size() == terms_.cnp_burst && time - cnps_.front() <= 1ms) return Alarm::cnp;
  return {};
}

}  // namespace rocelab
