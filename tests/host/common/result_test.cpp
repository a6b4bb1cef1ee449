#include <gmock/gmock.h>

#include "common/result/html_renderer.hpp"
#include "common/result/text_renderer.hpp"

namespace rocelab {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Document sample_document() {
  Document document{.headline = "Verdict: fault.", .tone = Tone::bad};
  document.paragraph("Coverage: all.");
  document.section().item("cause").note("detail");
  document.section("Nothing here:").list({}).table({.head = {"unused"}});
  Table table{.head = {"trait", "value", ""}, .status_column = 2};
  table.add({"nak_delay", "20us", "FAULT"}, Tone::bad);
  table.add({"ack", "not measured, for a long reason"});
  return document.details("Traits:").table(table).commands({"rocelab probe"});
}

std::string html_page(const Document& document) {
  return render_html(document, {"probe", {"probe", "my bench.toml"}, "1.0"});
}

TEST(TextRenderer, AlignsTablesAndSkipsEmptySections) {
  EXPECT_EQ(render_text(sample_document()), R"(Verdict: fault.
Coverage: all.

  cause
    detail

Traits:
  trait      value
  nak_delay  20us   FAULT
  ack        not measured, for a long reason
  rocelab probe
)");
}

TEST(TextRenderer, ColoursByToneAndNotByWording) {
  Document document = sample_document();
  document.paragraph("A device named FAULT.");
  EXPECT_THAT(render_text(document, true), AllOf(HasSubstr("\033[1;31mVerdict: fault.\033[0m\n"),
                                                 HasSubstr("20us   \033[1;31mFAULT\033[0m\n"),
                                                 HasSubstr("A device named FAULT.")));
}

TEST(TextRenderer, WrapsALongListOfNames) {
  const std::string name(40, 'x');
  EXPECT_EQ(render_text(Document().names("Not judged:", {name, name, name})),
            "  Not judged: " + name + ", " + name + ",\n    " + name + ".\n");
}

TEST(HtmlRenderer, UsesRealElementsAndPutsDetailsAfterTheCharts) {
  Document document = sample_document();
  document.charts = {Plot{.title = "Has no points"},
                     Plot{.title = "Rate", .series = {{"a", {{0, 1}, {1, 2}}}}}};
  const std::string page = html_page(document);
  EXPECT_THAT(page,
              AllOf(HasSubstr(R"(<header class="bad">)"), HasSubstr("<h1>Verdict: fault.</h1>"),
                    HasSubstr("<li><span>cause</span><p>detail</p></li>"),
                    HasSubstr("<th>trait</th>"), HasSubstr(R"(<td class="bad">FAULT</td>)"),
                    HasSubstr(R"(<td colspan="2">not measured)"), Not(HasSubstr("Nothing here")),
                    Not(HasSubstr("Has no points"))));
  EXPECT_LT(page.find("<span>cause"), page.find(R"(<div id="charts">)"));
  EXPECT_LT(page.find(R"(<div id="charts">)"), page.find("<h3>Traits:</h3>"));
  EXPECT_THAT(html_page({}), HasSubstr("<h1>rocelab probe</h1>"));
}

TEST(JsonRenderer, PutsTheFormatFirst) {
  EXPECT_EQ(render_json({.json = {{"a", 2}}}), "{\n  \"format\": 1,\n  \"a\": 2\n}\n");
}

TEST(Renderers, KeepUsersTextAsPlainText) {
  const std::string text = "</script><img src=x>\033[2J";
  Document document{.headline = text, .attachments = {{text, text}}};
  Table table{.head = {text}};
  table.add({text});
  document.section(text)
      .paragraph("{}", text)
      .item("{}", text)
      .note("{}", text)
      .names(text, {text});
  document.commands({text}).verbatim(text).table(table);
  Bars bars{.title = text};
  bars.add_row(text, 1);
  document.charts = {bars};

  EXPECT_THAT(render_text(document), Not(HasSubstr("\033")));
  EXPECT_THAT(html_page(document), AllOf(Not(HasSubstr("\033")), Not(HasSubstr("<img")),
                                         HasSubstr("&lt;img src=x&gt;")));
}

}  // namespace
}  // namespace rocelab
