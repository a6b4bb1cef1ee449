#include "capture/reader.hpp"

#include <set>

#include "base/error.hpp"
#include "capture/capture_format.hpp"

namespace rocelab {
namespace {

std::string what_else(Octets start) {
  const std::string text(start.begin(), start.end());
  for (const auto& [magic, packer] : {std::pair{"\xfd"
                                                "7zX",
                                                "xz"},
                                      {"BZh", "bzip2"},
                                      {"\x04\x22\x4d\x18", "lz4"},
                                      {"PK\x03\x04", "zip"}}) {
    if (text.starts_with(magic))
      return fmt::format("is packed with {}; unpack it first, or use gzip or zstd", packer);
  }
  return "is not a capture: it starts as neither pcap nor pcapng does; save it as one of those, "
         "for example with editcap";
}

std::unique_ptr<CaptureFormat> open_format(std::unique_ptr<Inflow> inflow) {
  ByteSource source = decompressed(ByteSource(std::move(inflow)));
  if (auto format = open_pcap(source)) return format;
  if (auto format = open_pcapng(source)) return format;
  if (const auto damage = source.damage()) throw InputError("{}; copy it again", *damage);
  if (source.peek(1).empty()) throw InputError("is empty; check that the capture was saved");
  throw InputError("{}", what_else(source.peek(4)));
}

class Merger {
 public:
  void add(const std::string& name, const std::function<std::unique_ptr<Inflow>()>& open) {
    at_place(name, [&] {
      File& file = files_.emplace_back(File{name, open_format(open())});
      file.head = file.format->next();
    });
  }

  Reading visit_all(const FrameVisitor& visit) {
    std::set<Place> waiting;
    for (std::size_t index = 0; index < files_.size(); ++index) {
      if (files_[index].head != nullptr) waiting.insert(place_of(index));
    }
    while (!waiting.empty()) {
      const std::size_t index = waiting.extract(waiting.begin()).value().second;
      File& file = files_[index];
      if (!file.lane) file.lane = free_lane();
      const Place limit =
          waiting.empty() ? Place{std::chrono::nanoseconds::max(), 0} : *waiting.begin();
      at_place(file.name, [&] {
        for (; file.head != nullptr && place_of(index) < limit; file.head = file.format->next()) {
          ++file.frames;
          if (file.lane == 0U) {
            visit(*file.head);
            continue;
          }
          CapturedFrame frame = *file.head;
          frame.origin += *file.lane << 16;
          visit(frame);
        }
      });
      if (file.head != nullptr) waiting.insert(place_of(index));
    }
    return summary();
  }

 private:
  using Place = std::pair<std::chrono::nanoseconds, std::size_t>;

  struct File {
    std::string name;
    std::unique_ptr<CaptureFormat> format;
    const CapturedFrame* head = nullptr;
    /// Files that follow one another, as those of a rotation do, have the same.
    std::optional<std::uint32_t> lane;
    std::uint64_t frames = 0;
  };

  Place place_of(std::size_t index) const { return {files_[index].head->since_epoch, index}; }

  std::uint32_t free_lane() const {
    std::uint32_t lane = 0;
    const auto holds_it = [&](const File& file) {
      return file.head != nullptr && file.lane == lane;
    };
    while (std::ranges::any_of(files_, holds_it)) ++lane;
    return lane;
  }

  Reading summary() const {
    Reading reading;
    for (const File& file : files_) {
      reading.dropped += file.format->dropped();
      if (const std::optional<std::string> damage = file.format->damage()) {
        reading.warnings.push_back(fmt::format("{}: {}; only its first {} frames were read",
                                               file.name, *damage, file.frames));
      }
    }
    return reading;
  }

  std::vector<File> files_;
};

}  // namespace

Reading read_captures(const Words& paths, const FrameVisitor& visit) {
  if (paths.size() > most_capture_files) {
    throw InputError("{} captures are past the limit of {}; join them with mergecap first",
                     paths.size(), most_capture_files);
  }
  if (std::ranges::count(paths, "-") > 1)
    throw InputError("standard input is named twice; keep one -");
  Merger merger;
  for (const std::string& path : paths)
    merger.add(path == "-" ? "standard input" : path, [&] { return open_inflow(path); });
  return merger.visit_all(visit);
}

Reading read_capture(const std::string& name, std::unique_ptr<Inflow> inflow,
                     const FrameVisitor& visit) {
  Merger merger;
  merger.add(name, [&] { return std::move(inflow); });
  return merger.visit_all(visit);
}

}  // namespace rocelab
