#include "fabric/deploy/plan.hpp"
#include "host/fabric/fabrics.hpp"

namespace rocelab::fabric {
namespace {

using nlohmann::json;
using test::contents_of;
using testing::HasSubstr;

class Deploying : public testing::Test {
 protected:
  void deploy(const std::string& words) { ask("deploy zcube:2,2 -o " + site + " " + words); }

  /// Changes the first such text in a deployed file, and checks.
  json after_changing(const std::string& file, const std::string& from, const std::string& to,
                      int status = 1) {
    const std::string was = contents_of(site + "/configs/" + file);
    EXPECT_THAT(was, HasSubstr(from));
    scratch.write("site/configs/" + file,
                  std::string(was).replace(was.find(from), from.size(), to));
    const json result = ask("check " + site, status);
    scratch.write("site/configs/" + file, was);
    return result["mismatches"];
  }

  /// A row for each cable, with the far ends of two exchanged.
  std::string neighbours(std::size_t one, std::size_t other) {
    const std::string cabling = contents_of(site + "/cabling.csv");
    std::vector<Words> rows;
    for (const std::string_view line : lines_of(trim(cabling))) rows.push_back(split(line, ','));
    std::swap_ranges(rows[one].begin() + 2, rows[one].end(), rows[other].begin() + 2);
    std::string text = "Node;Port;Peer;Peer port;Speed\r\n";
    for (const Words& row : std::span(rows).subspan(1)) text += join(row, ";") + "\r\n";
    return scratch.write("lldp.csv", text);
  }

  test::Scratch scratch;
  const std::string site = scratch.path("site");
};

TEST_F(Deploying, GivesEachPortItsOwnAddressInItsCablesSubnet) {
  const Deployment plan = plan_deployment(open_topology("fat-tree:8,4", {.server_gpus = 8}),
                                          {.prefix = "172.16.0.0/22"}, {});
  std::map<std::string, std::pair<std::string, std::string>> ends;
  std::set<std::string> addresses;
  for (const PlannedNode& node : plan.nodes) {
    addresses.insert(node.loopback);
    for (const PlannedPort& port : node.ports) {
      addresses.insert(port.address);
      ends[node.node + port.port] = {port.address, port.subnet};
    }
  }
  EXPECT_EQ(addresses.size(), 104U + 2 * 192);
  for (const PlannedNode& node : plan.nodes) {
    for (const PlannedPort& port : node.ports)
      EXPECT_EQ(ends[port.peer + port.peer_port], std::pair(port.peer_address, port.subnet));
  }
  EXPECT_THAT(refusal_of("deploy fat-tree:8 --prefix 10.0.0.0/24 -o " + site),
              HasSubstr("use a /22"));
}

TEST_F(Deploying, TakesEcnAndPfcFromAProfile) {
  deploy(
      "--target sonic --profile " +
      scratch.write(
          "p.toml",
          "[switch]\necn_kmin = \"150KB\"\nlossless_dscp = [26, 32]\npfc_watchdog = \"never\"\n"));
  const json config = json::parse(contents_of(site + "/configs/level0-0/config_db.json"));
  EXPECT_EQ(config["WRED_PROFILE"]["ROCE"]["green_min_threshold"], "150000");
  EXPECT_EQ(config["PORT_QOS_MAP"]["Ethernet24"]["pfc_enable"], "3,4");
  EXPECT_EQ(config["DSCP_TO_TC_MAP"]["ROCE"], (json{{"26", "3"}, {"32", "4"}, {"48", "6"}}));
  EXPECT_FALSE(config.contains("PFC_WD"));
  EXPECT_THAT(contents_of(site + "/configs/gpu0/qos.sh"), HasSubstr("prio-pfc all:off 3:on 4:on"));
}

TEST_F(Deploying, UsesTheUsersTemplatesAndChecksAgainstThem) {
  ask("templates -o " + scratch.path("own"));
  scratch.write("own/frr/motd.mustache", "{{node}}:\r\n{{#ports}}\r\nto {{per}}\r\n{{/ports}}\r\n");
  EXPECT_THAT(refusal_of("deploy zcube:2,2 --templates " + scratch.path("own") + " -o " + site),
              HasSubstr("motd.mustache:3: per is not a name in the plan; did you mean peer?"));
  EXPECT_EQ(scratch.names(), Words{"own"});
  scratch.write("own/frr/motd.mustache",
                "{{node}}:\r\n{{#ports}}\r\nto {{peer}}\r\n{{/ports}}\r\n");
  deploy("--templates " + scratch.path("own"));
  EXPECT_EQ(contents_of(site + "/configs/gpu3/motd"), "gpu3:\nto level0-1\nto level1-1\n");
  EXPECT_EQ(after_changing("gpu3/motd", "level1-1", "level1-0").size(), 1U);
  EXPECT_THAT(refusal_of("deploy zcube:2,2 -o " + site), HasSubstr("would be lost"));
}

TEST_F(Deploying, ThenCheckingFindsAWrongPfcPriorityOnEachSystem) {
  for (const auto& [target, file, from, to] : std::vector<std::array<std::string, 4>>{
           {"frr", "qos.sh", "all:off 3:on", "all:off 4:on"},
           {"sonic", "config_db.json", R"("pfc_enable": "3")", R"("pfc_enable": "4")"},
           {"cumulus", "nvue.sh", "pfc default-global switch-priority 3",
            "pfc default-global switch-priority 4"}}) {
    std::filesystem::remove_all(site);
    deploy("--target " + target);
    EXPECT_EQ(ask("check " + site)["verdict"], "healthy");
    const json found = after_changing("level1-0/" + file, from, to);
    ASSERT_EQ(found.size(), 1U) << target;
    EXPECT_EQ(found[0]["node"], "level1-0");
    EXPECT_EQ(found[0]["kind"], "setting");
    EXPECT_THAT(found[0]["found"], testing::ContainsRegex("pfc.* 4"));
  }
  const std::string file = "level1-0/nvue.sh";
  EXPECT_EQ(after_changing(file, "pfc default-global switch-priority 3",
                           "pfc default-global switch-priority 3-4")[0]["kind"],
            "extra-setting");
  EXPECT_EQ(after_changing(file, "nv set qos pfc default-global rx enable", "")[0]["kind"],
            "missing-setting");
  after_changing(file, "nv set interface swp1 link mtu 9000",
                 "# ours\r\nnv  set interface swp1-4 link mtu 9000\nnv set service ntp mgmt\nnv "
                 "set interface swp60 qos pfc-watchdog",
                 0);
}

TEST_F(Deploying, ThenCheckingFindsAnyTwoSwappedCables) {
  deploy("");
  EXPECT_EQ(ask("check " + site + " --lldp " + neighbours(1, 1))["cables_checked"], 12);
  for (std::size_t one = 1; one <= 12; ++one) {
    for (std::size_t other = one + 1; other <= 12; other += 3) {
      const json found =
          ask("check " + site + " --lldp " + neighbours(one, other), 1)["mismatches"];
      ASSERT_EQ(found.size(), 1U) << one << " " << other;
      EXPECT_EQ(found[0]["kind"], "swapped-cables");
    }
  }
}

TEST_F(Deploying, ThenCheckingSaysWhatItCouldNotSee) {
  deploy("--target sonic");
  std::filesystem::create_directory(scratch.path("lldp"));
  scratch.write(
      "lldp/level0-0.txt",
      "Capability codes: (R) Router, (B) Bridge, (O) Other\n"
      "LocalPort    RemoteDevice    RemotePortID       Capability    RemotePortDescr\n"
      "-----------  --------------  -----------------  ------------  ---------------\n"
      "Ethernet0    GPU0.lab        02:00:00:00:00:01  O             eth1\n"
      "Ethernet8    gpu1            02:00:00:00:00:02  O             eth2\n"
      "Ethernet16   level1-0        Ethernet16         BR            level0-0:Ethernet16\n"
      "eth0         management      7                  B             7\n"
      "--------------------------------------------------\nTotal entries displayed:  4\n");
  const json result = ask("check " + site + " --lldp " + scratch.path("lldp"), 1);
  std::map<std::string, std::string> kinds;
  for (const json& mismatch : result["mismatches"])
    kinds[mismatch["node"].get<std::string>() + mismatch["where"].get<std::string>()] =
        mismatch["kind"];
  EXPECT_EQ(kinds["level0-0Ethernet8"], "wrong-cable");
  EXPECT_EQ(kinds["level0-0Ethernet24"], "missing-cable");
  EXPECT_FALSE(kinds.contains("gpu0eth1") || kinds.contains("level0-0Ethernet0") ||
               kinds.contains("level0-0Ethernet16"));
  EXPECT_EQ(result["unchecked"].size(), 7U);

  std::filesystem::remove(site + "/configs/gpu2/frr.conf");
  EXPECT_EQ(ask("check " + site, 3)["verdict"], "inconclusive");
  ask("check " + site + " --only gpu0,level0-0");
}

}  // namespace
}  // namespace rocelab::fabric
