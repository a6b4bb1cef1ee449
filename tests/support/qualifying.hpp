#pragma once

#include <nlohmann/json.hpp>

#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::test {

/// Runs the program on benches that a test writes, with the model engine.
class Qualifying : public testing::Test {
 protected:
  Finished on_bench(const char* command, const std::string& bench, Words flags = {}) const {
    flags.insert(flags.begin(),
                 {command, scratch.write("bench.toml", bench), "--engine", "model", "--json"});
    return rocelab(flags);
  }
  Finished qualify(const std::string& bench, const Words& flags = {}) const {
    return on_bench("qualify", bench, flags);
  }
  /// Returns the path of the command's result.
  std::string keep(const std::string& name, const char* command, const std::string& bench,
                   const Words& flags = {}) const {
    return scratch.write(name, on_bench(command, bench, flags).out);
  }

  /// The names of the checks that have this result, with "@DEVICE" where the bench has names.
  static Words checks(const Finished& run, const char* result, const char* list = "checks") {
    Words names;
    const nlohmann::json document = run.json();
    for (const nlohmann::json& check : document.at(list)) {
      if (check["result"] != result) continue;
      names.push_back(check.value("trait", check.value("scenario", "")) +
                      (check.contains("device") ? "@" + check["device"].get<std::string>() : ""));
    }
    return names;
  }

  Scratch scratch;
};

}  // namespace rocelab::test
