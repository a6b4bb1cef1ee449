#include "common/file_guard.hpp"

#include <filesystem>
#include <optional>

#include <sys/stat.h>

#include "common/error.hpp"

namespace rocelab {
namespace {

// The guard is global so that code in any library is checked without having to be handed it.
FileGuard* active_guard = nullptr;

/// Returns the file's device and inode. Empty unless `path` leads to a regular file.
std::optional<std::pair<std::uint64_t, std::uint64_t>> file_id(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return std::pair{status.st_dev, status.st_ino};
}

InputError replaces_input(const std::string& output) {
  return InputError("{} is an input, and would be written over; name another output", output);
}

}  // namespace

FileGuard::FileGuard(Recogniser recognise) : recognise_(std::move(recognise)) {
  active_guard = this;
}

FileGuard::~FileGuard() { active_guard = nullptr; }

void FileGuard::note_input(const std::string& path) {
  const std::optional<FileId> id = file_id(path);
  if (active_guard == nullptr || !id) return;
  const std::scoped_lock lock(active_guard->mutex_);
  active_guard->inputs_.insert(*id);
  for (const auto& [output, mode] : active_guard->outputs_) {
    if (mode == WriteMode::replace && file_id(output) == id) throw replaces_input(path);
  }
}

FileGuard::Claim FileGuard::claim_output(const std::string& path, FileKind kind, WriteMode mode) {
  return active_guard == nullptr ? Claim() : active_guard->claim(path, kind, mode);
}

FileGuard::Claim FileGuard::claim(const std::string& path, FileKind kind, WriteMode mode) {
  namespace fs = std::filesystem;
  const std::scoped_lock lock(mutex_);
  Claim claim;
  if (const std::optional<FileId> id = file_id(path)) {
    const StoredFile existing = recognise_(path);
    const bool is_update = mode == WriteMode::update && existing.kind == kind;
    if (inputs_.contains(*id) && !is_update) throw replaces_input(path);
    const std::string refusal = fmt::format(
        "{} is {}, and would be lost; move it, or name another output", path, existing.description);
    if (existing.kind != FileKind::other && existing.kind != kind) throw InputError("{}", refusal);
    if (existing.live && !is_update) claim.error_unless_identical = refusal;
  }

  std::error_code ignored;
  const std::string resolved = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  if (!outputs_.emplace(resolved, mode).second)
    throw InputError("{} would be written twice, by two outputs; name another file for one", path);
  claim.reservation = {nullptr, [this, resolved](void* /*nothing*/) {
                         const std::scoped_lock release_lock(mutex_);
                         outputs_.erase(resolved);
                       }};
  return claim;
}

}  // namespace rocelab
