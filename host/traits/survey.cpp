#include "traits/survey.hpp"

#include <algorithm>

namespace rocelab {

Words ending_names() { return {"complete", "failed", "wedged", "invalid", "skipped"}; }

const DeviceRecord* Survey::find(const DeviceId& id) const {
  const auto found = std::ranges::find(devices, id, &DeviceRecord::id);
  return found == devices.end() ? nullptr : &*found;
}

const ScenarioRecord* Survey::find(const std::string& name,
                                   const std::optional<DeviceId>& device) const {
  const auto found = std::ranges::find_if(scenarios, [&](const ScenarioRecord& record) {
    return record.name == name && record.device == device;
  });
  return found == scenarios.end() ? nullptr : &*found;
}

const DeviceRecord* Survey::counterpart(const DeviceId& id) const {
  const Words all = names(id.role);
  return find(all.size() == 1 ? DeviceId{id.role, all.front()} : id);
}

Words Survey::names(Role role) const {
  Words found;
  for (const DeviceRecord& device : devices) {
    if (device.id.role == role) found.push_back(device.id.name);
  }
  return found;
}

bool Survey::has_names() const {
  return std::ranges::any_of(devices, [](const DeviceRecord& device) { return device.id.named(); });
}

}  // namespace rocelab
