#pragma once

#include "common/config/json.hpp"
#include "workflows/scenario/scenario.hpp"

namespace rocelab {

/// A scenario file in a form that can be edited. Whatever is played from it can also be saved, for
/// `rocelab run` to repeat.
class ScenarioDraft {
 public:
  /// `text` must be a valid scenario.
  explicit ScenarioDraft(std::string_view text);

  /// The file's keys. `flow`, `event` and `assert` are always lists.
  Json& keys() { return keys_; }
  const Json& keys() const { return keys_; }
  void set_in_flows(const std::string& key, const Json& value);

  std::string text() const;
  /// Throws InputError if the edits have made it invalid.
  Scenario scenario() const;

 private:
  Json keys_;
};

}  // namespace rocelab
