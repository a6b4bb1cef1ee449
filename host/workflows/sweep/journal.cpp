#include "workflows/sweep/journal.hpp"

#include <array>
#include <charconv>

#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <unistd.h>

#include "common/files.hpp"

namespace rocelab {

Journal::Journal(std::string path, const Grid& grid, bool resume)
    : path_(std::move(path)),
      file_(std::fopen(path_.c_str(), "a+be"), std::fclose),
      syncs_each_line_(grid.uses_hardware()),
      rows_(grid.size()) {
  if (!file_)
    throw InputError("{}: cannot be written: {}; choose another path", path_, error_text(errno));
  // Other errors are ignored, since some network file systems do not support locks.
  if (::flock(::fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError("{}: another sweep is writing it; wait for that, or choose another -o", path_);

  const Words lines = read_lines();
  if (lines.size() > 1) {
    if (!resume) {
      throw InputError(
          "{}: holds the points of an unfinished sweep; add --resume, or remove it to start afresh",
          path_);
    }
    load(lines, grid);
  }
  // Truncate an incomplete last line, and also the header if no point follows it.
  const std::size_t valid_bytes = lines.size() > 1 ? join(lines, "\n").size() + 1 : 0;
  if (::ftruncate(::fileno(file_.get()), static_cast<off_t>(valid_bytes)) != 0)
    throw InputError("{}: cannot be written: {}; choose another path", path_, error_text(errno));
  if (valid_bytes == 0) append(std::string(mark) + nlohmann::json(grid.identity()).dump());
}

Journal::~Journal() {
  if (point_count_ == 0) std::remove(path_.c_str());
}

/// Returns the file's complete lines. Throws InputError if the file is not a journal.
Words Journal::read_lines() {
  Words lines(1);
  std::array<char, 4096> chunk{};
  for (std::size_t size = chunk.size(); size == chunk.size();) {
    size = std::fread(chunk.data(), 1, chunk.size(), file_.get());
    for (const char letter : std::string_view(chunk.data(), size)) {
      if (letter == '\n') {
        lines.emplace_back();
      } else {
        lines.back() += letter;
      }
    }
    // A sweep that was killed while writing its header may have left only the start of `mark`.
    const bool is_partial_mark = lines.size() == 1 && mark.starts_with(lines.front());
    if (std::ferror(file_.get()) != 0 || !(lines.front().starts_with(mark) || is_partial_mark))
      throw InputError("{}: is not the progress of a sweep; move it, or choose another -o", path_);
  }
  lines.pop_back();
  return lines;
}

void Journal::load(const Words& lines, const Grid& grid) {
  SweepIdentity identity;
  try {
    identity = nlohmann::json::parse(lines.front().substr(mark.size())).get<SweepIdentity>();
  } catch (const nlohmann::json::exception&) {
    throw InputError("{}:1: is damaged; remove the file to start afresh", path_);
  }
  if (const Words changed = differences(grid.identity(), identity); !changed.empty()) {
    throw InputError(
        "{}: belongs to a sweep with another {}; use the same, or remove it to start afresh", path_,
        join(changed, " and "));
  }
  // Skip damaged lines, so that their points are run again.
  for (const std::string& line : lines) {
    std::size_t point = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), point);
    if (error != std::errc{} || point >= rows_.size() || !rows_[point].empty()) continue;
    Row row(trim(line.substr(end - line.data())));
    if (outcome_of(row, grid).empty()) continue;
    rows_[point] = std::move(row);
    ++point_count_;
  }
}

void Journal::add(std::size_t point, const Row& row) {
  append(fmt::format("{} {}", point, row));
  ++point_count_;
}

void Journal::append(const std::string& line) {
  if (std::fputs((line + "\n").c_str(), file_.get()) < 0 || std::fflush(file_.get()) != 0 ||
      (syncs_each_line_ && ::fsync(::fileno(file_.get())) != 0))
    throw RunError("{}: was not written: {}; free some space", path_, error_text(errno));
}

}  // namespace rocelab
