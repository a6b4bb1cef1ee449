#include <algorithm>

#include <tinyxml2.h>

#include "common/result/text_renderer.hpp"
#include "workflows/qualify/command/qualification_document.hpp"

namespace rocelab {
namespace {

/// Replaces what XML cannot hold: most control characters, U+FFFE and U+FFFF, and bytes that are
/// not UTF-8.
std::string valid_xml_text(const std::string& text) {
  // The round trip through JSON replaces the bytes that are not UTF-8.
  std::string clean = Json::parse(dump(printable(text))).get<std::string>();
  for (const char* banned : {"\xef\xbf\xbe", "\xef\xbf\xbf"}) {
    for (std::size_t at = 0; (at = clean.find(banned, at)) != std::string::npos;)
      clean.replace(at, 3, "\xef\xbf\xbd");
  }
  return clean;
}

struct JunitCase {
  std::string name;
  /// "failure", "error" or "skipped". Empty if it passed.
  std::string element;
  std::string message;
};
using JunitCases = std::vector<JunitCase>;

/// A case for each check of `device`. If that is empty, the checks are the user's scenarios.
JunitCases cases_of(const Qualification& qualification, const std::optional<DeviceId>& device) {
  // These are in the order of Standing.
  constexpr std::array elements{"skipped", "", "failure", "error", "failure"};
  JunitCases cases;
  for (const Finding& finding : qualification.findings) {
    if (finding.device != device) continue;
    if (finding.waiver) {
      cases.push_back(
          {finding.name, "skipped", "waived: " + *finding.waiver + "; " + finding.detail});
    } else {
      cases.push_back(
          {finding.name, elements.at(static_cast<std::size_t>(finding.standing)), finding.detail});
    }
  }
  return cases;
}

/// The cases of the whole bench. If the run is inconclusive and no check says why, an error case is
/// added, since a CI system may read only this file.
JunitCases bench_cases(const Qualification& qualification) {
  JunitCases cases = cases_of(qualification, std::nullopt);
  const auto undecided = [](const Finding& one) { return one.counts_as(Standing::undecided); };
  const std::optional<std::string>& interruption = qualification.survey.interruption;
  if (interruption || (qualification.verdict() == Verdict::inconclusive &&
                       std::ranges::none_of(qualification.findings, undecided)))
    cases.insert(cases.begin(), {"run", "error", interruption.value_or("nothing was judged")});
  return cases;
}

using tinyxml2::XMLElement;

XMLElement* add_element(XMLElement* parent, const char* tag, const std::string& name) {
  XMLElement* const child = parent->InsertNewChildElement(tag);
  child->SetAttribute("name", valid_xml_text(name).c_str());
  return child;
}

void add_to_counts(XMLElement* element, const JunitCases& cases) {
  const auto add = [&](const char* key, std::int64_t count) {
    element->SetAttribute(key, element->Int64Attribute(key) + count);
  };
  add("tests", std::ssize(cases));
  add("failures", std::ranges::count(cases, "failure", &JunitCase::element));
  add("errors", std::ranges::count(cases, "error", &JunitCase::element));
  add("skipped", std::ranges::count(cases, "skipped", &JunitCase::element));
}

}  // namespace

std::string to_junit(const Qualification& qualification, const Provenance& provenance) {
  tinyxml2::XMLDocument xml;
  xml.Parse(R"(<?xml version="1.0"?><testsuites name="rocelab qualify"/>)");
  const auto add_suite = [&](const std::string& name, const JunitCases& cases,
                             std::map<std::string, std::string> properties) {
    add_to_counts(xml.RootElement(), cases);
    if (cases.empty()) return;
    XMLElement* const suite = add_element(xml.RootElement(), "testsuite", name);
    add_to_counts(suite, cases);
    properties.insert({{"engine", provenance.engine},
                       {"seed", std::to_string(provenance.seed)},
                       {"against", qualification.against}});
    XMLElement* const list = suite->InsertNewChildElement("properties");
    for (const auto& [key, value] : properties)
      add_element(list, "property", key)->SetAttribute("value", valid_xml_text(value).c_str());

    for (const auto& [check, element, message] : cases) {
      XMLElement* const test = add_element(suite, "testcase", check);
      test->SetAttribute("classname", valid_xml_text("rocelab." + name).c_str());
      XMLElement* const outcome =
          test->InsertNewChildElement(element.empty() ? "system-out" : element.c_str());
      if (!element.empty()) outcome->SetAttribute("message", valid_xml_text(message).c_str());
      outcome->SetText(valid_xml_text(message).c_str());
    }
  };
  for (const DeviceRecord& device : qualification.survey.devices)
    add_suite(device.id.title(), cases_of(qualification, device.id), device.host.facts);
  add_suite("bench", bench_cases(qualification), {});

  tinyxml2::XMLPrinter printer;
  xml.Print(&printer);
  return printer.CStr();
}

}  // namespace rocelab
