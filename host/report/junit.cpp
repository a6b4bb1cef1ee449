#include <algorithm>

#include <tinyxml2.h>

#include "report/json.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

/// XML has no way to write most control characters, U+FFFE and U+FFFF, or bytes that are not UTF-8.
std::string legal(const std::string& text) {
  std::string clean = Json::parse(dump(printable(text))).get<std::string>();
  for (const char* banned : {"\xef\xbf\xbe", "\xef\xbf\xbf"}) {
    for (std::size_t at = 0; (at = clean.find(banned, at)) != std::string::npos;)
      clean.replace(at, 3, "\xef\xbf\xbd");
  }
  return clean;
}

struct Case {
  std::string name;
  /// "failure", "error" or "skipped". Empty if it passed.
  std::string element;
  std::string message;
};

struct Suite {
  std::string name;
  std::map<std::string, std::string> properties;
  std::vector<Case> cases;
};

Case case_of(const Finding& finding) {
  if (finding.waiver)
    return {finding.name, "skipped",
            fmt::format("waived: {}; {}", *finding.waiver, finding.detail)};
  constexpr std::array elements{"skipped", "", "failure", "error", "failure"};
  return {finding.name, elements.at(static_cast<std::size_t>(finding.standing)), finding.detail};
}

std::vector<Suite> suites_of(const Qualification& qualification) {
  std::vector<Suite> suites;
  const auto add = [&](Suite suite, const std::optional<DeviceId>& device) {
    for (const Finding& finding : qualification.findings) {
      if (finding.device == device) suite.cases.push_back(case_of(finding));
    }
    if (!suite.cases.empty()) suites.push_back(std::move(suite));
  };
  for (const DeviceRecord& device : qualification.survey.devices)
    add({device.id.title(), device.host.facts}, device.id);

  // Whatever makes the run inconclusive must show in a reader that sees only this file.
  Suite bench{"bench"};
  const auto undecided = [](const Finding& one) { return one.counts_as(Standing::undecided); };
  if (const std::optional<std::string>& why = qualification.survey.interruption) {
    bench.cases.push_back({"run", "error", *why});
  } else if (qualification.verdict() == Verdict::inconclusive &&
             std::ranges::none_of(qualification.findings, undecided)) {
    bench.cases.push_back({"run", "error", "nothing was judged"});
  }
  add(std::move(bench), std::nullopt);
  return suites;
}

class Writer {
 public:
  Writer() { xml_.PushHeader(false, true); }

  void open(const char* element, const std::string& name) {
    xml_.OpenElement(element);
    attribute("name", name);
  }
  void close() { xml_.CloseElement(); }

  void counts(const std::vector<Case>& cases) {
    attribute("tests", std::to_string(cases.size()));
    for (const auto& [key, element] :
         {std::pair{"failures", "failure"}, {"errors", "error"}, {"skipped", "skipped"}}) {
      attribute(key, std::to_string(std::ranges::count(cases, element, &Case::element)));
    }
  }

  void write(const Suite& suite) {
    open("testsuite", suite.name);
    counts(suite.cases);
    xml_.OpenElement("properties");
    for (const auto& [name, value] : suite.properties) {
      open("property", name);
      attribute("value", value);
      close();
    }
    close();
    for (const Case& one : suite.cases) write(one, suite.name);
    close();
  }

  std::string text() const { return xml_.CStr(); }

 private:
  void attribute(const char* key, const std::string& value) {
    xml_.PushAttribute(key, legal(value).c_str());
  }

  void write(const Case& one, const std::string& suite) {
    open("testcase", one.name);
    attribute("classname", "rocelab." + suite);
    xml_.OpenElement(one.element.empty() ? "system-out" : one.element.c_str());
    if (!one.element.empty()) attribute("message", one.message);
    xml_.PushText(legal(one.message).c_str());
    close();
    close();
  }

  tinyxml2::XMLPrinter xml_;
};

}  // namespace

std::string to_junit(const Qualification& qualification, const Provenance& provenance) {
  std::vector<Suite> suites = suites_of(qualification);
  std::vector<Case> all;
  for (Suite& suite : suites) {
    suite.properties.insert({{"engine", provenance.engine},
                             {"seed", std::to_string(provenance.seed)},
                             {"against", qualification.against}});
    all.insert(all.end(), suite.cases.begin(), suite.cases.end());
  }
  Writer writer;
  writer.open("testsuites", "rocelab qualify");
  writer.counts(all);
  for (const Suite& suite : suites) writer.write(suite);
  writer.close();
  return writer.text();
}

}  // namespace rocelab
