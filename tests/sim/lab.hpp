#pragma once

#include <cstdlib>
#include <cstring>

#include <nlohmann/json.hpp>
#include <sys/resource.h>

#include "engine/listeners.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::test {

using nlohmann::json;

/// The network namespace of the lab that CTest has given to this test. Without CTest it is lab 1.
inline std::string lab_namespace() {
  // Its value is like "id:2,slots:1".
  const char* const given = std::getenv("CTEST_RESOURCE_GROUP_0_LABS");  // NOLINT(concurrency-*)
  const int number = given != nullptr ? std::stoi(given + std::strlen("id:")) : 1;
  return LAB_PREFIX + std::to_string(number);
}

inline Words lab_command(const Words& arguments) {
  Words words{"env", "LAB_NS=" + lab_namespace(), std::string("LAB_DIR=") + LAB_DIR,
              source_path("sim/softroce/lab")};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

inline Words in_guest(const std::string& guest = "a") { return lab_command({"run", guest}); }

/// A measured trait's value. If it has none, the failure quotes the probe's reason.
inline double number_of(const json& trait) {
  if (!trait.at("value").is_number()) throw std::runtime_error("not measured: " + trait.dump());
  return trait.at("value");
}

/// A guest as a bench has it, and the keys of `[tester]` that lead to it.
struct Guest {
  std::string address = "192.0.2.1";
  Words launch = in_guest();
  /// Without these, they are found from the address.
  std::string device = "device = 'rxe0'\ngid_index = 1";
  std::string tester = "address = ['192.0.2.10', '2001:db8::10']";
};

/// The RTL engine in one of the Soft-RoCE labs that CTest's fixture has booted.
class Lab : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists("/run/netns/" + lab_namespace())) {
      GTEST_SKIP() << "the Soft-RoCE lab is not up; it needs the right to make network namespaces";
    }
    // The tester and the guests run in real time, beside tests that keep every core busy. So the
    // test's children get the same raised priority that lab_fixture gives the guests.
    ::setpriority(PRIO_PROCESS, 0, -10);
  }

  static std::string lab(const Words& arguments) { return execute(lab_command(arguments)).out; }
  static std::string guest_says(const std::string& command, const std::string& guest = "a") {
    return lab({"run", guest, command});
  }

  /// Runs `ip` in a guest, and again when the result goes.
  static Subscription change_guest(const std::string& guest, const std::string& change,
                                   const std::string& undo) {
    guest_says("/opt/bin/ip " + change, guest);
    return {nullptr, [=](void* /*nothing*/) { guest_says("/opt/bin/ip " + undo, guest); }};
  }

  /// Those of the guest's counters that rise when it rejects a frame.
  static std::string rejections() {
    return guest_says(
        "cd /sys/class/infiniband/rxe0/ports/1/hw_counters && "
        "grep . duplicate_request out_of_seq_request rcvd_seq_err completer_retry_err");
  }

  static std::int64_t accepted() {
    return std::stoll(guest_says("cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts"));
  }

  static std::string tester(const std::string& keys, const std::string& interfaces = "'tester0'",
                            const std::string& timeout = "60s") {
    return fmt::format("[tester]\ninterface = {}\ncontrol = '192.0.2.254'\ntimeout = '{}'\n{}\n",
                       interfaces, timeout, keys);
  }

  static std::string host(const std::string& role, const Guest& guest) {
    return fmt::format("[{}]\naddress = '{}'\nlaunch = {}\n{}\n", role, guest.address,
                       json(guest.launch).dump(), guest.device);
  }

  /// Returns its path.
  std::string bench(const std::string& role, const Words& launch = in_guest(),
                    const std::string& address = "192.0.2.1",
                    const std::string& timeout = "60s") const {
    return scratch.write(
        "bench.toml", tester(Guest().tester, "'tester0'", timeout) + host(role, {address, launch}));
  }

  static Finished in_lab(const Words& arguments, const Words& wrapper = {}) {
    Words words{"ip", "netns", "exec", lab_namespace()};
    words.insert(words.end(), wrapper.begin(), wrapper.end());
    words.push_back(program_path());
    words.insert(words.end(), arguments.begin(), arguments.end());
    return execute(words);
  }

  /// Returns the run's totals.
  json run(const std::string& scenario, const std::string& bench_path) const {
    const Finished finished =
        in_lab({"run", scratch.write("s.toml", scenario), "--bench", bench_path, "--json"});
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    return finished.json()["totals"];
  }

  Scratch scratch;
};

}  // namespace rocelab::test
