#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace rocelab {

/// The kinds of file that users keep. `other` is anything else, such as a report or a CSV file.
enum class FileKind : std::uint8_t {
  other,
  bench,
  scenario,
  /// A profile, a file of waivers, prices or jobs.
  settings,
  calibration,
  result,
  deployment_plan,
  cluster_state,
  checkpoint,
  sweep_journal,
  capture,
};

/// What an existing file turns out to be.
struct StoredFile {
  FileKind kind = FileKind::other;
  /// For messages: "a bench".
  std::string description;
  /// It holds work in progress, which no rerun can make again.
  bool live = false;
};

enum class Writing : std::uint8_t {
  /// The output owes nothing to the file that it replaces.
  afresh,
  /// The output is the next version of that file, as when a job is added to a cluster's state.
  update,
};

/// Keeps one command from destroying a file. Every OutputFile is checked against these rules:
///
/// 1. It may not replace a file that the command reads, under any name for that file.
/// 2. It may not have the path of another output.
/// 3. It may replace a file that users keep only with another of the same kind.
/// 4. It may replace live state only with the same bytes.
///
/// An update is exempt from the first rule and the last. The rules apply while a guard exists, and
/// the program has one for its whole run. Any thread may call the static functions.
class FileGuard {
 public:
  using Recogniser = std::function<StoredFile(const std::string& path)>;

  /// Keeps a path for one output for as long as it lives.
  struct Claim {
    /// Empty, or the error to give unless the output proves identical to the existing file.
    std::string unless_identical;
    std::shared_ptr<void> hold;
  };

  explicit FileGuard(Recogniser recognise);
  FileGuard(const FileGuard&) = delete;
  FileGuard& operator=(const FileGuard&) = delete;
  ~FileGuard();

  /// Whatever reads a user's file calls this first. Throws InputError if an output has that file.
  static void note_input(const std::string& path);
  /// Throws InputError if the output would break a rule.
  static Claim claim_output(const std::string& path, FileKind kind, Writing writing);

 private:
  /// The device and the inode, which all names of a file share.
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  Claim claim(const std::string& path, FileKind kind, Writing writing);

  Recogniser recognise_;
  std::mutex mutex_;
  std::set<FileId> inputs_;
  /// By their absolute paths, with links resolved.
  std::map<std::string, Writing> outputs_;
};

}  // namespace rocelab
