#include "testbed/real/sysfs.hpp"

#include "bench/bench_testbed.hpp"
#include "support/checks.hpp"
#include "support/shell.hpp"

namespace rocelab::test {
namespace {

/// What a `launch` does with its words, once they point into the fake tree.
constexpr const char* like_exec = R"("$@")";
constexpr const char* like_ssh = R"(echo Welcome; sh -c "$*" | sed 's/$/\r/')";
constexpr const char* with_flags = R"("$@" -u 16 --report_gbits)";

class FakeSysfs : public testing::Test {
 protected:
  FakeSysfs() {
    add_gid("mlx5_0", 1, "0000:0000:0000:0000:0000:ffff:c000:020b", "RoCE v2");
    add_gid("mlx5_1", 2, "0000:0000:0000:0000:0000:ffff:c000:0201", "IB/RoCE v1");
    add_gid("mlx5_1", 3, "0000:0000:0000:0000:0000:ffff:c000:0201", "RoCE v2");
    add_gid("mlx5_1", 10, "2001:0db8:0000:0000:0000:0000:0000:0001", "IB/RoCE v1");
    add_gid("mlx5_1", 11, "2001:0db8:0000:0000:0000:0000:0000:0001", "RoCE v2");
  }

  /// As in the kernel's, a device's folder is a link.
  void add(const std::string& device, const std::string& file, const std::string& text) const {
    namespace fs = std::filesystem;
    const std::string path = fmt::format("sys/devices/{}/{}", device, file);
    fs::create_directories(fs::path(scratch.path(path)).parent_path());
    fs::create_directories(scratch.path("sys/class/infiniband"));
    std::error_code exists;
    fs::create_symlink("../../devices/" + device, scratch.path("sys/class/infiniband/" + device),
                       exists);
    scratch.write(path, text + "\n");
  }

  void add_gid(const std::string& device, int index, const char* gid, const char* type) const {
    add(device, fmt::format("ports/1/gids/{}", index), gid);
    add(device, fmt::format("ports/1/gid_attrs/types/{}", index), type);
  }

  HostSettings host(const char* address = "192.0.2.1", const char* launcher = like_exec) const {
    const std::string script = fmt::format(
        R"(echo >>"$0/calls"
           for word; do shift; case $word in /*) word=$0$word ;; esac; set -- "$@" "$word"; done
           ({}) | sed "s|^$0||")",
        launcher);
    return {.address = IpAddress::parse(address),
            .launch = Words{"sh", "-c", script, scratch.path(".")}};
  }

  std::size_t calls() const { return contents_of(scratch.path("calls")).size(); }

  Scratch scratch;
};

TEST_F(FakeSysfs, FindsTheRoceV2EntryOfAnAddressThroughAnyLaunch) {
  for (const char* launcher : {like_exec, like_ssh, with_flags}) {
    for (const auto& [address, index] : {std::pair{"192.0.2.1", 3U}, {"2001:db8::1", 11U}}) {
      const HostSettings found = Sysfs(host(address, launcher)).settings();
      EXPECT_EQ(found.device, "mlx5_1") << launcher;
      EXPECT_EQ(found.gid_index, index) << launcher;
    }
  }
}

TEST_F(FakeSysfs, KeepsWhatTheBenchStates) {
  HostSettings stated = host();
  stated.device = "mlx5_0";
  EXPECT_EQ(Sysfs(stated).settings().device, "mlx5_0");
  EXPECT_EQ(Sysfs(stated).settings().gid_index, std::nullopt);

  stated.gid_index = 7;
  const std::size_t before = calls();
  EXPECT_EQ(Sysfs(stated).settings().gid_index, 7);
  EXPECT_EQ(calls(), before);

  stated.device.reset();
  EXPECT_EQ(Sysfs(stated).settings().gid_index, 7);
}

TEST_F(FakeSysfs, GuessesNothingForAnAddressThatItLacks) {
  add("mlx5_0", "fw_ver", "1.0");
  Sysfs sysfs(host("192.0.2.99"));
  EXPECT_EQ(sysfs.settings().device, std::nullopt);
  EXPECT_EQ(sysfs.settings().gid_index, std::nullopt);
  EXPECT_EQ(sysfs.facts(), HostFacts());
}

TEST_F(FakeSysfs, ReadsFactsAndFreshCountersThroughAnyLaunch) {
  add("mlx5_0", "fw_ver", "another device's");
  add("mlx5_1", "hca_type", "MT4125");
  add("mlx5_1", "board_id", "MT_0000000359");
  add("mlx5_1", "fw_ver", "22.39.1002");
  add("mlx5_1", "device/uevent", "DRIVER=mlx5_core\nPCI_ID=15B3:101D");
  add("mlx5_1", "device/driver/module/version", "24.10-1.1.4");
  add("mlx5_1", "ports/1/counters/port_rcv_packets", "18446744073709551615");
  add("mlx5_1", "ports/1/counters/symbol_error", "N/A (no PMA)");
  add("mlx5_1", "ports/1/hw_counters/lifespan", "10");
  for (const char* launcher : {like_exec, like_ssh, with_flags}) {
    Sysfs sysfs(host("192.0.2.1", launcher));
    for (const std::uint64_t sent : {5, 6}) {
      add("mlx5_1", "ports/1/hw_counters/np_cnp_sent", std::to_string(sent));
      EXPECT_EQ(sysfs.facts(),
                (HostFacts{"MT4125 MT_0000000359",
                           "22.39.1002",
                           "mlx5_core 24.10-1.1.4",
                           {{"np_cnp_sent", sent}, {"port_rcv_packets", ~std::uint64_t{0}}}}))
          << launcher;
    }
  }
}

TEST_F(FakeSysfs, LeavesOutWhatIsMissing) {
  add("mlx5_1", "device/uevent", "PCI_ID=14E4:1750");
  EXPECT_EQ(Sysfs(host()).facts(), HostFacts{.model = "14E4:1750"});
}

TEST_F(FakeSysfs, TakesAHostsTextAsTextAlone) {
  add("mlx5_1", "fw_ver", "1\x1b[2J\xff" + std::string(1000, 'x'));
  add("mlx5_1", "ports/1/counters/<b>", "1");
  add("mlx5_1", "ports/1/counters/negative", "-1");
  add("a;echo>marker", "fw_ver", "1");
  const std::string in_scratch = fmt::format(R"(cd "$0"; {})", like_ssh);
  EXPECT_EQ(Sysfs(host("192.0.2.1", in_scratch.c_str())).facts(),
            HostFacts{.firmware = "1?[2J?" + std::string(122, 'x')});
  EXPECT_THAT(scratch.names(), testing::UnorderedElementsAre("calls", "sys"));
}

TEST_F(FakeSysfs, AHostThatCannotBeAskedHasNoFacts) {
  HostSettings settings = host("192.0.2.1", "sleep 600");
  settings.device = "mlx5_1";
  settings.timeout = 1s;
  Sysfs hanging(settings);
  EXPECT_EQ(hanging.facts(), HostFacts());
  EXPECT_EQ(hanging.facts(), HostFacts());
  EXPECT_LE(calls(), 1);

  for (const std::optional<Words>& launch : {std::optional<Words>(),
                                             {Words{"no-such-program"}},
                                             {Words{"false"}},
                                             {Words{"yes", "--"}}}) {
    settings.launch = launch;
    EXPECT_EQ(Sysfs(settings).facts(), HostFacts());
  }
}

TEST_F(FakeSysfs, ATestbedAsksItsRealHostsAlone) {
  add("mlx5_1", "fw_ver", "22.39.1002");
  Bench bench;
  bench.devices[Role::sender] = {{host()}};
  BenchTestbed testbed(bench, {});
  EXPECT_EQ(testbed.facts({Role::sender}).firmware, "22.39.1002");
  EXPECT_EQ(testbed.facts({Role::receiver}), HostFacts());
}

}  // namespace
}  // namespace rocelab::test
