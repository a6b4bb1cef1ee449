#include "sweep/journal.hpp"

#include <array>
#include <charconv>

#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.hpp"

namespace rocelab {

Journal::Journal(std::string path, const Grid& grid, bool resume)
    : path_(std::move(path)),
      file_(std::fopen(path_.c_str(), "a+be"), std::fclose),
      durable_(grid.live()),
      rows_(grid.size()) {
  if (!file_)
    throw InputError("{}: cannot be written: {}; choose another path", path_, error_text(errno));
  // Some network file systems have no locks at all.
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
  // A last line that was cut short goes, and so does the first if no point follows it.
  const std::size_t whole = lines.size() > 1 ? join(lines, "\n").size() + 1 : 0;
  if (::ftruncate(::fileno(file_.get()), static_cast<off_t>(whole)) != 0)
    throw InputError("{}: cannot be written: {}; choose another path", path_, error_text(errno));
  if (whole == 0) append(std::string(mark) + nlohmann::json(grid.terms()).dump());
}

Journal::~Journal() {
  if (size_ == 0) std::remove(path_.c_str());
}

/// Those that are whole.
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
    const bool cut_short = lines.size() == 1 && mark.starts_with(lines.front());
    if (std::ferror(file_.get()) != 0 || !(lines.front().starts_with(mark) || cut_short))
      throw InputError("{}: is not the progress of a sweep; move it, or choose another -o", path_);
  }
  lines.pop_back();
  return lines;
}

void Journal::load(const Words& lines, const Grid& grid) {
  Terms terms;
  try {
    terms = nlohmann::json::parse(lines.front().substr(mark.size())).get<Terms>();
  } catch (const nlohmann::json::exception&) {
    throw InputError("{}:1: is damaged; remove the file to start afresh", path_);
  }
  if (const Words changed = differences(grid.terms(), terms); !changed.empty()) {
    throw InputError(
        "{}: is of a sweep with another {}; resume with the same, or remove it to start afresh",
        path_, join(changed, " and "));
  }
  // A damaged line's point is measured again.
  for (const std::string& line : lines) {
    std::size_t point = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), point);
    if (error != std::errc{} || point >= rows_.size() || !rows_[point].empty()) continue;
    Row row(trim(line.substr(end - line.data())));
    if (outcome_of(row, grid).empty()) continue;
    rows_[point] = std::move(row);
    ++size_;
  }
}

void Journal::add(std::size_t point, const Row& row) {
  append(fmt::format("{} {}", point, row));
  ++size_;
}

void Journal::append(const std::string& line) {
  if (std::fputs((line + "\n").c_str(), file_.get()) < 0 || std::fflush(file_.get()) != 0 ||
      (durable_ && ::fsync(::fileno(file_.get())) != 0))
    throw RunError("{}: was not written: {}; free some space", path_, error_text(errno));
}

}  // namespace rocelab
