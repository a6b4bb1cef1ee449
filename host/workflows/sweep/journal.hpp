#pragma once

#include <cstdio>
#include <memory>

#include "workflows/sweep/point.hpp"

namespace rocelab {

/// An append-only file with a line for each finished point, so that a sweep can resume however it
/// was ended. The file is locked while open, and is removed on closing if it holds no point.
class Journal {
 public:
  /// The first line is this prefix and the sweep's identity. Each later line is a point's number
  /// and its Row.
  static constexpr std::string_view mark = "rocelab sweep 1 ";

  /// Throws InputError if the file already holds points, unless `resume` is set and they belong to
  /// this grid.
  Journal(std::string path, const Grid& grid, bool resume);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  const std::string& path() const { return path_; }
  /// The number of points in the file.
  std::size_t size() const { return point_count_; }
  /// A row for each point of the grid, empty if the file did not have it. Call this only once.
  std::vector<Row> take_rows() { return std::move(rows_); }

  /// Appends a finished point. Throws RunError.
  void add(std::size_t point, const Row& row);
  /// Marks the file for removal. Call this once the results are saved elsewhere.
  void discard() { point_count_ = 0; }

 private:
  Words read_lines();
  void load(const Words& lines, const Grid& grid);
  void append(const std::string& line);

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  /// Whether to fsync each line. Points on real devices are slow to repeat.
  bool syncs_each_line_;
  std::vector<Row> rows_;
  std::size_t point_count_ = 0;
};

}  // namespace rocelab
