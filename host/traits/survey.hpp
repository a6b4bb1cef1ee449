#pragma once

#include "traits/fingerprint.hpp"

namespace rocelab {

/// What a real host says of its device, as far as it does.
struct HostRecord {
  /// Under "model", "firmware" and "driver".
  std::map<std::string, std::string> facts;
  /// From before the device's first experiment to after its last. Those that stood still are left
  /// out.
  std::map<std::string, std::int64_t> counter_changes;
  /// As they stood at first, for as long as the changes are not known.
  std::map<std::string, std::uint64_t> counters_before;

  bool empty() const { return facts.empty() && counter_changes.empty() && counters_before.empty(); }
};

struct DeviceId {
  Role role = Role::receiver;
  /// One that has none goes by its role's.
  std::string name;

  static DeviceId of(Role role, const std::string& name) {
    return {role, name.empty() ? name_of(role) : name};
  }
  bool named() const { return name != name_of(role); }
  /// "receiver" or "receiver slow".
  std::string title() const { return named() ? name_of(role) + " " + name : name; }

  friend bool operator==(const DeviceId&, const DeviceId&) = default;
};

struct DeviceRecord {
  DeviceId id;
  Fingerprint traits;
  HostRecord host;
};

/// How one of a qualification's scenarios ended.
enum class Ending : std::uint8_t {
  complete,
  /// An assert did not hold, a QP failed, or time ran out while data still moved.
  failed,
  /// The device stopped working.
  wedged,
  /// The run cannot be trusted, or was not made.
  invalid,
  /// This bench cannot play it.
  skipped,
};

/// In the order of the enumeration.
Words ending_names();

/// What a scenario showed, before it is judged.
struct ScenarioRecord {
  std::string name;
  /// Empty for a user's, which plays on the whole bench.
  std::optional<DeviceId> device;
  /// Of what was played. Figures compare only where this is the same.
  std::string digest;
  Ending ending = Ending::invalid;
  Words problems;
  /// Only where it says something of the device.
  std::optional<Rate> goodput;
  /// To a bad request, as in "NAK 0x62".
  std::string answer;
};

/// All that was measured of a bench: what `probe`, `localize` and `qualify` write, without a
/// verdict.
struct Survey {
  std::vector<DeviceRecord> devices;
  std::vector<ScenarioRecord> scenarios;
  /// Why the work was cut short.
  std::optional<std::string> interruption;

  /// Each is null if there is none.
  const DeviceRecord* find(const DeviceId& id) const;
  const ScenarioRecord* find(const std::string& name, const std::optional<DeviceId>& device) const;
  /// The device of that role and name, or else the role's only one.
  const DeviceRecord* counterpart(const DeviceId& id) const;

  Words names(Role role) const;
  bool has_names() const;
};

/// Reads a result of `probe`, `localize` or `qualify`. "FILE#NAME" keeps only the devices of that
/// name. Throws InputError.
Survey read_survey(const std::string& path);
/// `path` without its "#NAME".
std::string survey_file(const std::string& path);

}  // namespace rocelab
