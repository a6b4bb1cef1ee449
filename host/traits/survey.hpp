#pragma once

#include "traits/fingerprint.hpp"

namespace rocelab {

/// What a real host reported about its RDMA device during a survey.
struct HostRecord {
  /// The keys are "model", "firmware" and "driver".
  std::map<std::string, std::string> facts;
  /// How much each counter changed over the device's experiments. Unchanged counters are left out.
  std::map<std::string, std::int64_t> counter_changes;
  /// The counters before the first experiment. They are kept only until the changes are known.
  std::map<std::string, std::uint64_t> counters_before;

  bool empty() const { return facts.empty() && counter_changes.empty() && counters_before.empty(); }
};

/// Identifies a device in a result, by its role and its name.
struct DeviceId {
  Role role = Role::receiver;
  /// An unnamed device takes the name of its role.
  std::string name;

  static DeviceId of(Role role, const std::string& name) {
    return {role, name.empty() ? name_of(role) : name};
  }
  bool named() const { return name != name_of(role); }
  /// Returns, for example, "receiver" or "receiver slow".
  std::string title() const { return named() ? name_of(role) + " " + name : name; }

  friend bool operator==(const DeviceId&, const DeviceId&) = default;
};

/// All that was measured or reported about one device.
struct DeviceRecord {
  DeviceId id;
  Fingerprint traits;
  HostRecord host;
};

/// How one of a qualification's scenarios ended.
enum class Ending : std::uint8_t {
  complete,
  /// An assertion failed, a QP failed, or time ran out while data was still flowing.
  failed,
  /// The device stopped working.
  wedged,
  /// The run cannot be trusted, or did not take place.
  invalid,
  /// This bench cannot run the scenario.
  skipped,
};

/// Returns the names that results use for Ending, in the order of the enumeration.
Words ending_names();

/// The outcome of one scenario, before it is judged.
struct ScenarioRecord {
  std::string name;
  /// Empty for a user's own scenario, which runs on the whole bench.
  std::optional<DeviceId> device;
  /// A hash of the scenario. Two results are comparable only if their digests are equal.
  std::string digest;
  Ending ending = Ending::invalid;
  Words problems;
  /// Empty unless the scenario completed, over a direct cable, and is a test in which the device
  /// limits the goodput.
  std::optional<Rate> goodput;
  /// The device's reply to a deliberately bad request, as in "NAK 0x62".
  std::string answer;
};

/// All that was measured on a bench, without a verdict. `probe`, `localize` and `qualify` each
/// write a Survey.
struct Survey {
  std::vector<DeviceRecord> devices;
  std::vector<ScenarioRecord> scenarios;
  /// If the command ended early, the reason.
  std::optional<std::string> interruption;

  /// `find` and `counterpart` return null if nothing matches.
  const DeviceRecord* find(const DeviceId& id) const;
  const ScenarioRecord* find(const std::string& name, const std::optional<DeviceId>& device) const;
  /// Returns the device to compare `id` with: the role's only device, or else the one of that name.
  const DeviceRecord* counterpart(const DeviceId& id) const;

  /// Returns the names of the devices that have this role.
  Words names(Role role) const;
  /// Whether any device has a name other than that of its role.
  bool has_names() const;
};

/// Reads a result of `probe`, `localize` or `qualify`. "FILE#NAME" keeps only the devices of that
/// name. Throws InputError.
Survey read_survey(const std::string& path);
/// Returns `path` without a trailing "#NAME", unless a file has that whole name.
std::string survey_file(const std::string& path);

}  // namespace rocelab
