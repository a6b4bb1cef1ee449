#pragma once

#include <cstdio>
#include <memory>

#include "sweep/point.hpp"

namespace rocelab {

/// A file that gains a line for each point as it is measured, so that no way of ending the program
/// loses one. It is locked while open, and removed if it is left with no point.
class Journal {
 public:
  /// The first line is this mark and the Terms; each other line is a point's number and its Row.
  static constexpr std::string_view mark = "rocelab sweep 1 ";

  /// Throws InputError if the file holds points, unless they are to be resumed and are the grid's.
  Journal(std::string path, const Grid& grid, bool resume);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  const std::string& path() const { return path_; }
  /// How many points it holds.
  std::size_t size() const { return size_; }
  /// One for each point of the grid; empty where the file had none. Call it once.
  std::vector<Row> take_rows() { return std::move(rows_); }

  /// Throws RunError.
  void add(std::size_t point, const Row& row);
  /// Has the file removed, once its points are safe elsewhere.
  void discard() { size_ = 0; }

 private:
  Words read_lines();
  void load(const Words& lines, const Grid& grid);
  void append(const std::string& line);

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  /// Real devices' points are slow to repeat, and go to the disk at once.
  bool durable_;
  std::vector<Row> rows_;
  std::size_t size_ = 0;
};

}  // namespace rocelab
