#include "workflows/diagnosis/standard.hpp"

#include <filesystem>

namespace rocelab {
namespace {

const DeviceRecord* counterpart_in(const Survey& survey, const std::string& path,
                                   const DeviceId& device) {
  const DeviceRecord* const found = survey.counterpart(device);
  const Words names = survey.names(device.role);
  if (found != nullptr || names.empty()) return found;
  throw InputError(
      R"({0} has several {1}s, and none named "{2}"; name the device {3}, or choose one, as in "{0}#{4}")",
      path, name_of(device.role), device.name, one_of(names), names.front());
}

}  // namespace

Profile Standard::profile_for(const DeviceId& device) const {
  if (const Survey* const survey = baseline()) {
    const DeviceRecord* const record = counterpart_in(*survey, name, device);
    return record == nullptr ? Profile() : profile_of(record->traits);
  }
  return std::get<ProfileFile>(content).profile();
}

Personality Standard::personality_for(const DeviceId& device) const {
  const Survey* const survey = baseline();
  if (survey == nullptr) return std::get<ProfileFile>(content).personality(device.role);
  const DeviceRecord* const record = counterpart_in(*survey, name, device);
  if (record == nullptr) {
    throw InputError("the fingerprint has no trait of a {0}; use one that was taken of a {0}",
                     name_of(device.role));
  }
  // A NIC is both a sender and a receiver, so include what was measured of it in its other role.
  Fingerprint traits;
  for (const DeviceRecord& other : survey->devices) {
    if (other.id.name == record->id.name || !survey->has_names())
      traits.insert(other.traits.begin(), other.traits.end());
  }
  for (const auto& [trait, measurement] : traits) {
    if (measurement.value && magnitude(*measurement.value).value_or(0) < 0)
      throw InputError("{}: {} is below zero, which no simulated device can be; correct it", name,
                       name_of(trait));
  }
  return personality_of(traits);
}

Standard read_baseline(const std::string& name, const std::string& folder) {
  if (find_built_in(name) != nullptr)
    throw InputError("\"{}\" is a profile, not a fingerprint; give it as the profile", name);
  Survey survey = read_survey(std::filesystem::path(folder) / name);
  if (survey.interruption)
    throw InputError("{} comes from an interrupted run; finish that with --resume", name);
  return {name, std::move(survey)};
}

Standard read_standard(const std::string& name, const std::string& folder) {
  if (const ProfileFile* const file = find_built_in(name)) return {file->name, *file};
  const std::filesystem::path path = std::filesystem::path(folder) / name;
  if (std::error_code ignored; !std::filesystem::exists(survey_file(path), ignored)) {
    Words names;
    for (const ProfileFile& file : built_in_profiles()) names.push_back(file.name);
    throw InputError("\"{}\" is not built in, and there is no fingerprint file {}; {}", name,
                     path.string(), suggest(name, names));
  }
  if (lowercase(path.extension().string()) != ".toml") return read_baseline(name, folder);
  return {name, read_profile(Setting::read(path), name)};
}

}  // namespace rocelab
