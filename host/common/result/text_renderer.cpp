#include "common/result/text_renderer.hpp"

#include <algorithm>

namespace rocelab {
namespace {

class TextWriter {
 public:
  explicit TextWriter(bool in_colour) : in_colour_(in_colour) {}

  std::string render(const Document& document) {
    if (!document.headline.empty()) text_ = styled(document.headline, document.tone) + "\n";
    for (const Document::Section& section : document.sections) {
      if (section.blocks.empty()) continue;
      if (!text_.empty() && &section != &document.sections.front()) line("");
      if (!section.heading.empty()) line(section.heading);
      for (const Document::Block& block : section.blocks)
        std::visit([this](const auto& content) { this->write(content); }, block);
    }
    return std::move(text_);
  }

 private:
  std::string styled(const std::string& text, Tone tone) const {
    // ANSI's codes for green, yellow and red, in the order of the tones.
    constexpr std::array colours{0, 32, 33, 31};
    if (!in_colour_ || tone == Tone::plain) return printable(text);
    return fmt::format("\033[1;{}m{}\033[0m", colours.at(static_cast<std::size_t>(tone)),
                       printable(text));
  }

  void line(const std::string& text) { text_ += printable(text) + "\n"; }

  void write(const Document::Paragraph& paragraph) { line(paragraph.text); }
  void write(const Document::Verbatim& verbatim) { text_ += printable(verbatim.text); }

  void write(const Document::Commands& commands) {
    for (const std::string& command : commands.lines) line("  " + command);
  }

  void write(const Document::List& list) {
    for (const Document::Item& item : list) {
      line("  " + item.text);
      for (const std::string& note : item.notes) line("    " + note);
    }
  }

  void write(const Document::Names& list) {
    constexpr std::size_t width = 98;
    std::string text = "  " + list.label;
    for (const std::string& name : list.names) {
      if (text.size() + name.size() >= width) line(std::exchange(text, "   "));
      text += " " + name + (&name == &list.names.back() ? "." : ",");
    }
    line(text);
  }

  /// Each column is as wide as its widest cell. A row's last cell is not measured, so a long one
  /// does not widen its column.
  void write(Table table) {
    if (!table.head.empty()) table.rows.insert(table.rows.begin(), {table.head});
    std::vector<std::size_t> widths;
    for (const auto& [cells, tone] : table.rows) {
      widths.resize(std::max(widths.size(), cells.size()));
      for (std::size_t column = 0; column + 1 < cells.size(); ++column)
        widths[column] = std::max(widths[column], cells[column].size());
    }
    for (const auto& [cells, tone] : table.rows) {
      std::string text;
      for (std::size_t column = 0; column < cells.size(); ++column) {
        const std::string padded = fmt::format("{:<{}}", cells[column], widths[column]);
        text += "  " + styled(cells[column], column == table.status_column ? tone : Tone::plain) +
                padded.substr(cells[column].size());
      }
      text_ += text.substr(0, text.find_last_not_of(' ') + 1) + "\n";
    }
  }

  bool in_colour_;
  std::string text_;
};

}  // namespace

std::string render_text(const Document& document, bool in_colour) {
  return TextWriter(in_colour).render(document);
}

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7f; }, ' ');
  return text;
}

}  // namespace rocelab
