#pragma once

#include <map>

#include <fmt/core.h>

#include "common/result/charts.hpp"

namespace rocelab {

/// A row may have fewer cells than the others. Its last cell then spans the remaining columns.
struct Table {
  struct Row {
    Words cells;
    Tone tone = Tone::plain;
  };

  /// The column headings. Empty if the table has none.
  Words head;
  /// The column that is coloured by each row's tone.
  std::size_t status_column = 0;
  std::vector<Row> rows;

  void add(Words cells, Tone tone = Tone::plain) { rows.push_back({std::move(cells), tone}); }
  /// Keeps only the first rows, and adds one that says how many more there are.
  void truncate(std::size_t max_rows);
};

/// A command's result, from which both the text and the HTML page are rendered. All its strings are
/// plain text, and may come from users or hosts: the renderers make them safe.
///
/// The functions append to the last section, and can be chained. They ignore an empty list or
/// table, and the renderers skip a section that has no blocks, so callers need not check for that.
struct Document {
  struct Paragraph {
    std::string text;
  };
  struct Item {
    std::string text;
    /// Shown under the text, one to a line.
    Words notes;
  };
  using List = std::vector<Item>;
  /// Many short names after a label, separated by commas.
  struct Names {
    std::string label;
    Words names;
  };
  /// Shell commands for the reader to copy.
  struct Commands {
    Words lines;
  };
  /// Output in a format of its own, such as CSV. It ends with a newline.
  struct Verbatim {
    std::string text;
  };
  using Block = std::variant<Paragraph, List, Names, Commands, Verbatim, Table>;

  struct Section {
    std::string heading;
    std::vector<Block> blocks;
  };

  /// The result in one line. It may be empty.
  std::string headline;
  /// The tone colours the headline, and decides the command's exit status.
  Tone tone = Tone::plain;
  /// The members of the result's JSON, apart from "format".
  Json json = Json::object();
  /// If this is set, it is the whole JSON, and `json` is ignored.
  std::optional<std::string> preformatted_json;
  Charts charts;
  /// The texts of the command's input files, by their paths. Only the page shows them.
  std::map<std::string, std::string> attachments;
  /// The first section directly follows the headline.
  std::vector<Section> sections = std::vector<Section>(1);
  /// How many sections the page shows above its charts. By default that is all of them.
  std::optional<std::size_t> summary_sections;

  /// Starts a new section.
  Document& section(std::string heading = "");
  /// Starts a section that the page shows below its charts, with all the sections after it.
  Document& details(std::string heading = "");

  // These take a format string and its arguments, as fmt::format does.
  template <typename... Args>
  Document& set_headline(fmt::format_string<Args...> text, Args&&... args) {
    headline = fmt::format(text, std::forward<Args>(args)...);
    return *this;
  }
  template <typename... Args>
  Document& paragraph(fmt::format_string<Args...> text, Args&&... args) {
    sections.back().blocks.emplace_back(Paragraph{fmt::format(text, std::forward<Args>(args)...)});
    return *this;
  }
  template <typename... Args>
  Document& item(fmt::format_string<Args...> text, Args&&... args) {
    return list({fmt::format(text, std::forward<Args>(args)...)});
  }
  /// Adds a line under the item that was just added.
  template <typename... Args>
  Document& note(fmt::format_string<Args...> text, Args&&... args) {
    std::get<List>(sections.back().blocks.back())
        .back()
        .notes.push_back(fmt::format(text, std::forward<Args>(args)...));
    return *this;
  }

  Document& list(const Words& items);
  Document& names(std::string label, Words all);
  Document& commands(Words lines);
  Document& verbatim(std::string text);
  Document& table(Table content);
  /// A table without column headings, usually of labels and their values.
  Document& facts(const std::vector<Words>& rows);
};

/// Returns the text as JSON, or null if it is empty.
inline Json unless_empty(std::string_view text) { return text.empty() ? Json() : Json(text); }

/// Returns the JSON text that `--json` prints, and that result.json holds.
std::string render_json(const Document& document);

}  // namespace rocelab
