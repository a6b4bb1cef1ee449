#pragma once

#include "support/qualifying.hpp"

namespace rocelab::test {

inline constexpr const char* lossless = "play = 'none'\n[[flow]]\nmessages = 128\nmtu = 4096\n";
inline const std::string lossy =
    std::string(lossless) + "[[event]]\naction = 'drop'\nevery = 500\n";

inline std::string gallery(const std::string& file) {
  return contents_of(source_path("examples/gallery/" + file + ".toml"));
}

class Explaining : public Qualifying {
 protected:
  nlohmann::json localize(const std::string& bench, const std::string& scenario, int status,
                          Words flags = {}) const {
    flags.insert(flags.end(), {"--scenario", scratch.write("scenario.toml", scenario)});
    const Finished finished = on_bench("localize", bench, flags);
    EXPECT_EQ(finished.status, status)
        << finished.err << finished.json().value("reason", nlohmann::json());
    return finished.json();
  }

  /// With "DEVICE:" before each, where the bench has names.
  static Words traits_in(const nlohmann::json& list) {
    Words names;
    for (const nlohmann::json& one : list) {
      names.push_back((one.contains("device") ? one["device"].get<std::string>() + ":" : "") +
                      one["trait"].get<std::string>());
    }
    return names;
  }

  static Words statuses(const nlohmann::json& report) {
    Words all;
    for (const nlohmann::json& role : report["roles"]) all.push_back(role["status"]);
    return all;
  }
};

}  // namespace rocelab::test
