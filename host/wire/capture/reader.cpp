#include "wire/capture/reader.hpp"

#include <set>

#include "common/error.hpp"
#include "wire/capture/capture_format.hpp"

namespace rocelab {
namespace {

/// The error message for a file that starts with these bytes and is not a capture.
std::string explain_unknown_format(Octets start) {
  const std::string text(start.begin(), start.end());
  for (const auto& [magic, compressor] : {std::pair{"\xfd"
                                                    "7zX",
                                                    "xz"},
                                          {"BZh", "bzip2"},
                                          {"\x04\x22\x4d\x18", "lz4"},
                                          {"PK\x03\x04", "zip"}}) {
    if (text.starts_with(magic))
      return fmt::format("is compressed with {}; unpack it first, or use gzip or zstd", compressor);
  }
  return "is not a capture: it has neither a pcap nor a pcapng header; save it as one of those, "
         "for example with editcap";
}

std::unique_ptr<CaptureFormat> open_format(std::unique_ptr<ByteStream> stream) {
  ByteSource source = decompressed(ByteSource(std::move(stream)));
  if (auto format = open_pcap(source)) return format;
  if (auto format = open_pcapng(source)) return format;
  if (const auto damage = source.damage()) throw InputError("{}; copy it again", *damage);
  if (source.peek(1).empty()) throw InputError("is empty; check that the capture was saved");
  throw InputError("{}", explain_unknown_format(source.peek(4)));
}

/// Merges the frames of several capture files by timestamp.
class Merger {
 public:
  void add(const std::string& name, const std::function<std::unique_ptr<ByteStream>()>& open) {
    at_place(name, [&] {
      File& file = files_.emplace_back(File{name, open_format(open())});
      file.next_frame = file.format->next();
    });
  }

  /// Repeatedly takes the file with the earliest frame, and visits its frames until those of
  /// another file are due.
  CaptureSummary visit_all(const FrameVisitor& visit) {
    // The files that still have frames, the earliest first.
    std::set<SortKey> queue;
    for (std::size_t index = 0; index < files_.size(); ++index) {
      if (files_[index].next_frame != nullptr) queue.insert(sort_key(index));
    }
    while (!queue.empty()) {
      const std::size_t index = queue.extract(queue.begin()).value().second;
      File& file = files_[index];
      if (!file.lane) file.lane = free_lane();
      const SortKey limit =
          queue.empty() ? SortKey{std::chrono::nanoseconds::max(), 0} : *queue.begin();
      at_place(file.name, [&] {
        for (; file.next_frame != nullptr && sort_key(index) < limit;
             file.next_frame = file.format->next()) {
          ++file.frames;
          if (index == 0 && file.lane == 0U) {
            visit(*file.next_frame);
            continue;
          }
          CapturedFrame frame = *file.next_frame;
          // The low 16 bits of `origin` hold the index of the interface within the file.
          frame.origin += *file.lane << 16;
          frame.file = static_cast<std::uint16_t>(index);
          visit(frame);
        }
      });
      if (file.next_frame != nullptr) queue.insert(sort_key(index));
    }
    return summary();
  }

 private:
  /// The timestamp of a file's next frame, and the file's index in `files_`.
  using SortKey = std::pair<std::chrono::nanoseconds, std::size_t>;

  struct File {
    std::string name;
    std::unique_ptr<CaptureFormat> format;
    const CapturedFrame* next_frame = nullptr;
    /// Files that overlap in time get different lanes, and so count as different capture points.
    /// Consecutive files, such as those of a rotation, share a lane.
    std::optional<std::uint32_t> lane;
    std::uint64_t frames = 0;
  };

  SortKey sort_key(std::size_t index) const {
    return {files_[index].next_frame->since_epoch, index};
  }

  std::uint32_t free_lane() const {
    std::uint32_t lane = 0;
    const auto uses_lane = [&](const File& file) {
      return file.next_frame != nullptr && file.lane == lane;
    };
    while (std::ranges::any_of(files_, uses_lane)) ++lane;
    return lane;
  }

  CaptureSummary summary() const {
    CaptureSummary problems;
    for (const File& file : files_) {
      problems.dropped += file.format->dropped();
      if (const std::optional<std::string> damage = file.format->damage()) {
        problems.warnings.push_back(fmt::format("{}: {}; only its first {} frames were read",
                                                file.name, *damage, file.frames));
      }
    }
    return problems;
  }

  std::vector<File> files_;
};

}  // namespace

CaptureSummary read_captures(const Words& paths, const FrameVisitor& visit) {
  if (paths.size() > max_capture_files) {
    throw InputError("{} captures are past the limit of {}; join them with mergecap first",
                     paths.size(), max_capture_files);
  }
  if (std::ranges::count(paths, "-") > 1)
    throw InputError("standard input is named twice; keep one -");
  Merger merger;
  for (const std::string& path : paths)
    merger.add(path == "-" ? "standard input" : path, [&] { return open_stream(path); });
  return merger.visit_all(visit);
}

CaptureSummary read_capture(const std::string& name, std::unique_ptr<ByteStream> stream,
                            const FrameVisitor& visit) {
  Merger merger;
  merger.add(name, [&] { return std::move(stream); });
  return merger.visit_all(visit);
}

}  // namespace rocelab
