#include "common/temporary_path.hpp"

#include <filesystem>
#include <mutex>
#include <set>

namespace rocelab {
namespace {

struct Temporaries {
  std::mutex mutex;
  std::set<const TemporaryPath*> all;
};

/// The registry is never destroyed, since another thread may use it while the process exits.
Temporaries& temporaries() {
  static auto* const instance = new Temporaries;
  return *instance;
}

void remove_path(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace

TemporaryPath::TemporaryPath(std::string path) : path_(std::move(path)) {
  const std::scoped_lock lock(temporaries().mutex);
  temporaries().all.insert(this);
}

TemporaryPath::~TemporaryPath() {
  const std::scoped_lock lock(temporaries().mutex);
  temporaries().all.erase(this);
  remove_path(path_);
}

void TemporaryPath::remove_all() {
  const std::scoped_lock lock(temporaries().mutex);
  for (const TemporaryPath* const temporary : temporaries().all) remove_path(temporary->path());
}

}  // namespace rocelab
