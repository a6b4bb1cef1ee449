#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"
#include "common/text.hpp"
#include "common/units.hpp"

namespace rocelab {

/// A value from the command line that replaces a key of a TOML file, or adds one.
struct Override {
  /// The parts of the dotted key. After an array of tables, an index or a `name` may select one
  /// table; otherwise the value is set in every table of the array.
  Words path;
  /// As typed on a command line, without quotes.
  std::string value;
};

/// A value in a TOML file, with its location. If the value has the wrong type or range, each
/// accessor throws an InputError that names the file, the line and the key.
class Setting {
 public:
  /// Both functions return the top-level table of a TOML file.
  static Setting read(const std::string& path);
  static Setting parse(std::string_view text, const std::string& path,
                       const std::vector<Override>& overrides = {});

  /// The location for messages, such as "bench.toml:12: receiver.jitter".
  std::string place() const;

  /// Throws an InputError whose message starts with `place()`.
  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> text, Args&&... args) const {
    throw InputError("{}: {}", place(), fmt::vformat(text, fmt::make_format_args(args...)));
  }

  /// Throws if this table has a key that is not in `known`. `what` completes the message, as in
  /// "jiter is not a key".
  void allow_only(const Words& known, std::string_view what = "a key") const;
  std::optional<Setting> find(std::string_view key) const;
  /// Returns the value of a required key. If the key is missing, the error suggests `example`.
  Setting require(std::string_view key, std::string_view example) const;

  /// Reads a whole number into `value`, which is left as it is if the table lacks the key.
  template <typename Number>
  void read(std::string_view key, Number& value, std::int64_t minimum, std::int64_t maximum) const {
    if (const auto found = find(key)) value = static_cast<Number>(found->integer(minimum, maximum));
  }
  template <typename Number>
  void read(std::string_view key, std::optional<Number>& value, std::int64_t minimum,
            std::int64_t maximum) const {
    if (find(key)) read(key, value.emplace(), minimum, maximum);
  }
  /// The `items` of a key's value, or an empty vector if the key is missing.
  std::vector<Setting> all(std::string_view key) const;

  bool is_list() const;
  /// The elements of a list. Any other value counts as a list of one.
  std::vector<Setting> items() const;

  std::string text() const;
  bool boolean() const { return choice({"false", "true"}) == 1; }
  std::int64_t integer(std::int64_t minimum, std::int64_t maximum) const;
  /// Returns the index in `known` of the word that the setting is.
  std::size_t choice(const Words& known) const;
  /// Returns the meaning of whichever of these words the setting is.
  template <typename Meaning>
  Meaning one_of(const std::vector<std::pair<std::string, Meaning>>& meanings) const {
    Words known;
    for (const auto& [word, meaning] : meanings) known.push_back(word);
    return meanings[choice(known)].second;
  }
  Duration duration() const { return parsed(parse_duration); }
  Duration duration(Duration minimum, Duration maximum) const;
  /// A fraction from 0 to 1, which may be written as a percentage.
  double share() const;
  Rate rate() const { return parsed(parse_rate); }
  Bytes bytes() const { return parsed(parse_bytes); }

  /// Converts the value to text and returns `reader(text)`, adding the location to any InputError.
  template <typename Parse>
  std::invoke_result_t<Parse, std::string> parsed(Parse reader) const {
    const std::string typed = scalar();
    return at_place(place(), [&] { return reader(typed); });
  }

 private:
  struct Node;
  explicit Setting(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  /// A number, a boolean or a string, as text.
  std::string scalar() const;

  std::shared_ptr<const Node> node_;
};

/// Refuses a file whose optional `format` key is not one that this release reads.
void check_format(const Setting& file);

}  // namespace rocelab
