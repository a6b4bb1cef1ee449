#pragma once

#include "base/error.hpp"
#include "base/text.hpp"
#include "wire/units.hpp"

namespace rocelab::fabric {

struct Source {
  std::string path;
  std::string text;
};

/// The lines of a file of words, without blank ones and # comments. Its errors name the line.
class Lines {
 public:
  /// `source` must outlive it.
  explicit Lines(const Source& source) : path_(source.path), lines_(lines_of(source.text)) {}

  /// Empty at the end of the file.
  Words next() {
    while (read_ < lines_.size()) {
      const std::string_view line = lines_[read_++];
      if (Words words = words_of(line.substr(0, line.find('#'))); !words.empty()) {
        line_ = read_;
        return words;
      }
    }
    return {};
  }

  /// Of the last that had words.
  std::size_t line() const { return line_; }
  std::string place() const { return fmt::format("{}:{}", path_, line_); }

  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> text, Args&&... args) const {
    throw InputError("{}: {}", place(), fmt::vformat(text, fmt::make_format_args(args...)));
  }
  template <typename Parse>
  auto parsed(std::string_view what, const std::string& word, Parse parse) const {
    try {
      return parse(word);
    } catch (const InputError& error) {
      refuse("{}: {}", what, error.what());
    }
  }
  std::uint64_t whole(std::string_view what, const std::string& word, std::uint64_t least,
                      std::uint64_t most) const {
    return parsed(what, word,
                  [&](std::string_view text) { return parse_whole(text, least, most); });
  }
  std::uint32_t count(std::string_view what, const std::string& word, std::uint64_t least,
                      std::uint64_t most) const {
    return static_cast<std::uint32_t>(whole(what, word, least, most));
  }
  double number(std::string_view what, const std::string& word, double most) const {
    return parsed(what, word, [&](std::string_view text) { return parse_number(text, 0, most); });
  }

 private:
  const std::string& path_;
  std::vector<std::string_view> lines_;
  std::size_t read_ = 0;
  std::size_t line_ = 1;
};

/// `value` over 10 to the `places`, with every digit that it needs.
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

/// A file's text, and what its format could not hold.
struct Written {
  std::string text;
  Words lost;
};

}  // namespace rocelab::fabric
