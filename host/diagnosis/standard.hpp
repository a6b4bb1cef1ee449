#pragma once

#include "traits/profile.hpp"
#include "traits/survey.hpp"

namespace rocelab {

/// What a name in a bench's `model` or `profile` stands for: a profile, or an earlier result.
struct Standard {
  std::string name;
  std::variant<ProfileFile, Survey> content;

  /// Null for a profile.
  const Survey* baseline() const { return std::get_if<Survey>(&content); }

  /// Both throw InputError if a result has several devices of the role, and none of that name.
  Profile profile_for(const DeviceId& device) const;
  /// Also throws if a result has no device of the role.
  Personality personality_for(const DeviceId& device) const;
};

/// `name` is a built-in profile, or the path from `folder` of a profile (.toml) or a result. Throws
/// InputError.
Standard read_standard(const std::string& name, const std::string& folder);
/// Takes only a result.
Standard read_baseline(const std::string& name, const std::string& folder);

}  // namespace rocelab
