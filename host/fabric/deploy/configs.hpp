#pragma once

#include <functional>

#include "fabric/deploy/plan.hpp"

namespace rocelab::fabric {

/// Renders the nodes' configuration files from a deployment's Mustache templates. Throws InputError
/// for an invalid template.
class ConfigRenderer {
 public:
  explicit ConfigRenderer(const Deployment& deployment);
  ConfigRenderer(const ConfigRenderer&) = delete;
  ConfigRenderer& operator=(const ConfigRenderer&) = delete;
  ~ConfigRenderer();

  /// Calls `visit(file name, text)` for each of the node's files that is not blank. JSON templates
  /// may have trailing commas, which are removed.
  void render(const PlannedNode& node,
              const std::function<void(const std::string&, const std::string&)>& visit);

 private:
  struct Compiled;
  const Deployment& deployment_;
  std::vector<Compiled> templates_;
};

}  // namespace rocelab::fabric
