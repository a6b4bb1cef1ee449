#pragma once

#include <functional>

#include "fabric/deploy/plan.hpp"

namespace rocelab::fabric {

/// Fills in a node's templates, and calls `visit(file name, text)` for each that is not blank. A
/// comma may end a list in a JSON one. Throws InputError for a template that is wrong.
class Configs {
 public:
  explicit Configs(const Deployment& deployment);
  Configs(const Configs&) = delete;
  Configs& operator=(const Configs&) = delete;
  ~Configs();

  void render(const PlannedNode& node,
              const std::function<void(const std::string&, const std::string&)>& visit);

 private:
  struct Compiled;
  const Deployment& deployment_;
  std::vector<Compiled> templates_;
};

}  // namespace rocelab::fabric
