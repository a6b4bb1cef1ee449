#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include <boost/core/noncopyable.hpp>

namespace rocelab {

/// The kinds of file that users keep. `other` is anything else, such as a report or a CSV file.
enum class FileKind : std::uint8_t {
  other,
  bench,
  scenario,
  /// A profile, or a file of waivers, prices or jobs.
  settings,
  calibration,
  result,
  deployment_plan,
  cluster_state,
  checkpoint,
  sweep_journal,
  capture,
};

/// Describes an existing file, as recognised from its contents.
struct StoredFile {
  FileKind kind = FileKind::other;
  /// The file's kind as a phrase for messages, such as "a bench".
  std::string description;
  /// The file holds state that running a command again cannot recreate, such as a checkpoint.
  bool live = false;
};

enum class WriteMode : std::uint8_t {
  /// The output is new, and does not depend on the file that it replaces.
  replace,
  /// The output is the next version of that file, as when a job is added to a cluster's state.
  update,
};

/// Stops a command from destroying a file by accident. Every OutputFile must obey these rules:
///
/// 1. It may not replace a file that the command reads, under any name for that file.
/// 2. It may not have the path of another output.
/// 3. It may replace a file that users keep only with another of the same kind.
/// 4. It may replace live state (see StoredFile::live) only with identical bytes.
///
/// An update is exempt from rules 1 and 4. The rules apply while a guard exists, and the program
/// keeps one for its whole run. Any thread may call the static functions.
class FileGuard : private boost::noncopyable {
 public:
  using Recogniser = std::function<StoredFile(const std::string& path)>;

  /// Reserves a path for one output until the Claim is destroyed.
  struct Claim {
    /// If not empty, the output must be identical to the existing file, and this is the error
    /// message to give when it differs.
    std::string error_unless_identical;
    /// Releases the reservation when destroyed.
    std::shared_ptr<void> reservation;
  };

  explicit FileGuard(Recogniser recognise);
  ~FileGuard();

  /// Call this before reading a user's file. Throws InputError if that file is also an output.
  static void note_input(const std::string& path);
  /// Throws InputError if the output would break a rule.
  static Claim claim_output(const std::string& path, FileKind kind, WriteMode mode);

 private:
  /// The device and the inode, which all names of a file share.
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  Claim claim(const std::string& path, FileKind kind, WriteMode mode);

  Recogniser recognise_;
  std::mutex mutex_;
  std::set<FileId> inputs_;
  /// The claimed outputs, keyed by absolute path with symbolic links resolved.
  std::map<std::string, WriteMode> outputs_;
};

}  // namespace rocelab
