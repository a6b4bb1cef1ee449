#pragma once

#include "common/error.hpp"
#include "common/text.hpp"
#include "common/units.hpp"

namespace rocelab::fabric {

/// An input file's path and contents.
struct Source {
  std::string path;
  std::string text;
};

/// Reads a text file as lines of whitespace-separated words, skipping blank lines and # comments.
/// Its methods throw InputErrors that name the file and the current line.
class LineReader {
 public:
  /// `source` must outlive the reader.
  explicit LineReader(const Source& source) : path_(source.path), lines_(lines_of(source.text)) {}

  /// The words of the next line. Empty at the end of the file.
  Words next() {
    while (lines_consumed_ < lines_.size()) {
      const std::string_view line = lines_[lines_consumed_++];
      if (Words words = words_of(line.substr(0, line.find('#'))); !words.empty()) {
        line_number_ = lines_consumed_;
        return words;
      }
    }
    return {};
  }

  /// As `next`, but throws at the end of the file. The error says that only `done` of the `count`
  /// declared records were found, and calls them `what`, such as "links".
  Words next_record(std::size_t done, std::size_t count, std::string_view what) {
    Words words = next();
    if (words.empty())
      refuse("the file ends after {} {} of {}; add the rest, or correct the count", done, what,
             count);
    return words;
  }

  /// The number of the last line that `next` returned.
  std::size_t line() const { return line_number_; }
  std::string place() const { return fmt::format("{}:{}", path_, line_number_); }

  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> text, Args&&... args) const {
    throw InputError("{}: {}", place(), fmt::vformat(text, fmt::make_format_args(args...)));
  }
  /// Returns `parse(word)`. If that fails, the error names the field as `what`.
  template <typename Parse>
  auto parsed(std::string_view what, const std::string& word, Parse parse) const {
    try {
      return parse(word);
    } catch (const InputError& error) {
      refuse("{}: {}", what, error.what());
    }
  }
  /// `whole` and `count` parse an integer in a range, of 64 and of 32 bits. `number` parses a real
  /// number from 0 to `max`.
  std::uint64_t whole(std::string_view what, const std::string& word, std::uint64_t min,
                      std::uint64_t max) const {
    return parsed(what, word, [&](std::string_view text) { return parse_whole(text, min, max); });
  }
  std::uint32_t count(std::string_view what, const std::string& word, std::uint64_t min,
                      std::uint64_t max) const {
    return static_cast<std::uint32_t>(whole(what, word, min, max));
  }
  double number(std::string_view what, const std::string& word, double max) const {
    return parsed(what, word, [&](std::string_view text) { return parse_number(text, 0, max); });
  }

 private:
  const std::string& path_;
  std::vector<std::string_view> lines_;
  std::size_t lines_consumed_ = 0;
  std::size_t line_number_ = 1;
};

/// Formats `value` / 10^`places` exactly, without trailing zeros: decimal(1500, 3) is "1.5".
inline std::string decimal(std::uint64_t value, unsigned places) {
  std::string text = fmt::format("{:0{}}", value, places + 1);
  text.insert(text.end() - places, '.');
  text.erase(text.find_last_not_of('0') + 1);
  return text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
}

inline std::string in_ns(Duration time) {
  return decimal(static_cast<std::uint64_t>(time.count()), 3);
}
inline std::string in_gbps(Rate rate) { return decimal(rate.bits_per_second, 9); }

/// The text of an output file, and the information that its format could not express.
struct FormattedFile {
  std::string text;
  Words lost;
};

}  // namespace rocelab::fabric
