#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "wire/units.hpp"

namespace rocelab {

/// A value that takes the place of a file's own, or is added to it.
struct Override {
  /// The keys that lead to it. After a list of tables, a number or a `name` may choose one of them;
  /// otherwise it goes into each.
  Words path;
  /// As typed on a command line, without quotes.
  std::string value;
};

/// A value in a TOML file that knows its place. Every accessor throws an InputError that names the
/// file, the line and the key, if the value is not what was asked for.
class Setting {
 public:
  /// The file's top table.
  static Setting read(const std::string& path);
  static Setting parse(std::string_view text, const std::string& path,
                       const std::vector<Override>& overrides = {});

  /// "bench.toml:12: receiver.jitter".
  std::string place() const;

  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> text, Args&&... args) const {
    throw InputError("{}: {}", place(), fmt::vformat(text, fmt::make_format_args(args...)));
  }

  /// Refuses a key of this table that is not in `known`, calling it "not `what`".
  void allow_only(const Words& known, std::string_view what = "a key") const;
  std::optional<Setting> find(std::string_view key) const;
  /// `example` is a value that the message offers if the key is missing.
  Setting require(std::string_view key, std::string_view example) const;

  /// Leaves `value` as it is if the table lacks the key.
  template <typename Number>
  void read(std::string_view key, Number& value, std::int64_t least, std::int64_t most) const {
    if (const auto found = find(key)) value = static_cast<Number>(found->integer(least, most));
  }
  template <typename Number>
  void read(std::string_view key, std::optional<Number>& value, std::int64_t least,
            std::int64_t most) const {
    if (find(key)) read(key, value.emplace(), least, most);
  }
  /// The items of a key, or none.
  std::vector<Setting> all(std::string_view key) const;

  bool is_list() const;
  /// The elements of a list. Any other value counts as a list of one.
  std::vector<Setting> items() const;

  std::string text() const;
  bool boolean() const { return choice({"false", "true"}) == 1; }
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  std::size_t choice(const Words& known) const;
  Duration duration() const { return parsed(parse_duration); }
  Duration duration(Duration least, Duration most) const;
  /// From 0 to 1.
  double share() const;
  Rate rate() const { return parsed(parse_rate); }
  Bytes bytes() const { return parsed(parse_bytes); }

  /// Gives a string or a number to `reader` as text.
  template <typename Parse>
  std::invoke_result_t<Parse, std::string> parsed(Parse reader) const {
    const std::string typed = scalar();
    return at_place(place(), [&] { return reader(typed); });
  }

 private:
  struct Node;
  explicit Setting(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  std::string scalar() const;

  std::shared_ptr<const Node> node_;
};

/// Refuses a file whose optional `format` key is not one that this release reads.
void check_format(const Setting& file);

}  // namespace rocelab
