#pragma once

#include "traits/profile.hpp"
#include "traits/survey.hpp"

namespace rocelab {

/// A profile, or the result of an earlier measurement, as named by a bench's `model`, `profile` or
/// `baseline` key.
struct Standard {
  std::string name;
  std::variant<ProfileFile, Survey> content;

  /// Null for a profile.
  const Survey* baseline() const { return std::get_if<Survey>(&content); }

  /// Throws InputError if a result has several devices of the role, and none with the device's
  /// name.
  Profile profile_for(const DeviceId& device) const;
  /// Throws as `profile_for` does, and also if a result has no device of the role.
  Personality personality_for(const DeviceId& device) const;
};

/// `name` is a built-in profile, or a path relative to `folder` of a profile (.toml) or of a
/// result. Throws InputError.
Standard read_standard(const std::string& name, const std::string& folder);
/// Like `read_standard`, but accepts only a result.
Standard read_baseline(const std::string& name, const std::string& folder);

}  // namespace rocelab
