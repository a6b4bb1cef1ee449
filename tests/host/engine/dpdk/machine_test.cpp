#include "engine/dpdk/machine.hpp"

#include <nlohmann/json.hpp>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(DeviceNames, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(DeviceName::parse(" 3B:00.1 , tx_pp = 500,").text(), "0000:3b:00.1,tx_pp=500");
  EXPECT_EQ(DeviceName::parse("net_af_packet0,iface=Eth1").argument("iface"), "Eth1");
  EXPECT_THAT(error_of([] { DeviceName::parse("eth1"); }), HasSubstr("net_af_packet0,iface=eth1"));
  EXPECT_THAT(error_of([] { DeviceName::parse("net_af_packet0"); }), HasSubstr("its interface"));
  EXPECT_THAT(error_of([] { DeviceName::parse("net_null0,copy"); }), HasSubstr("key=value"));
}

RC_GTEST_PROP(DeviceNames, AnyTextIsRefusedOrReadsBack, (const std::string& tail)) {
  for (const std::string head : {"", "3b:00.0,", "net_af_packet0,iface=a,x="}) {
    std::optional<DeviceName> device;
    error_of([&] { device = DeviceName::parse(head + tail); });
    if (device) RC_ASSERT(DeviceName::parse(device->text()) == *device);
  }
}

TEST(EalArguments, AskForHugePagesOnlyForAPciDevice) {
  EXPECT_THAT(eal_arguments({DeviceName::parse("net_null0")}, 0),
              AllOf(Contains("--no-huge"), Contains("--no-pci")));
  EXPECT_THAT(eal_arguments({DeviceName::parse("3b:00.0,tx_pp=500")}, 2),
              AllOf(Not(Contains("--no-huge")), Contains("0000:3b:00.0,tx_pp=500"),
                    Contains("--lcores=0@2")));
}

TEST(PollingCores, AreIsolatedOnesFirstAndLeaveTheHostOne) {
  EXPECT_THAT(parse_cores("2-4,8"), ElementsAre(2, 3, 4, 8));
  EXPECT_THAT(choose_cores(2, {6}, {0, 1, 2}), ElementsAre(6, 2));
  EXPECT_THAT(choose_cores(2, {}, {0, 1}), ElementsAre(1));
  EXPECT_THAT(choose_cores(1, {}, {3}), ElementsAre(3));
}

/// A made-up sysfs, with one NIC on the second of two nodes.
class MadeUpMachine : public testing::Test {
 protected:
  MadeUpMachine() {
    put(card + "class", "0x020000");
    put(card + "vendor", "0x8086");
    put(card + "numa_node", "1");
    put(node + "cpulist", "8-15");
  }

  void put(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(scratch.path(path)).parent_path());
    scratch.write(path, text + "\n");
  }
  void link(const std::string& name, const std::string& target) const {
    std::filesystem::remove(scratch.path(card + name));
    std::filesystem::create_symlink("../" + target, scratch.path(card + name));
  }
  template <typename Check, typename... More>
  std::string complaint(Check check, More... more) const {
    return error_of<RunError>([&] { (machine.*check)(device, more...); });
  }

  const std::string card = "sys/bus/pci/devices/0000:3b:00.0/";
  const std::string node = "sys/devices/system/node/node1/";
  Scratch scratch;
  Machine machine{scratch.path("")};
  DeviceName device = DeviceName::parse("3b:00.0");
};

TEST_F(MadeUpMachine, NamesADeviceThatIsMissingOrIsNoNic) {
  EXPECT_THAT(machine.presence(device), HasSubstr("network controller"));
  put(card + "class", "0x010802");
  EXPECT_THAT(complaint(&Machine::presence), HasSubstr("not a network controller"));
  device = DeviceName::parse("3c:00.0");
  EXPECT_THAT(complaint(&Machine::presence), HasSubstr("no PCI device 0000:3c:00.0"));
}

TEST_F(MadeUpMachine, LeadsStepByStepToVfio) {
  link("driver", "ice");
  EXPECT_THAT(complaint(&Machine::binding), HasSubstr("--bind=vfio-pci 0000:3b:00.0"));
  link("driver", "vfio-pci");
  EXPECT_THAT(complaint(&Machine::binding), HasSubstr("iommu=pt"));
  link("iommu_group", "17");
  EXPECT_THAT(complaint(&Machine::binding), HasSubstr("/dev/vfio/17"));
  put("dev/vfio/17", "");
  EXPECT_EQ(machine.binding(device), "bound to vfio-pci, in IOMMU group 17");
}

TEST_F(MadeUpMachine, WantsAnNvidiaNicOnItsKernelDriverWithRoceOff) {
  put(card + "vendor", "0x15b3");
  link("driver", "vfio-pci");
  EXPECT_THAT(complaint(&Machine::binding), HasSubstr("--bind=mlx5_core"));
  link("driver", "mlx5_core");
  EXPECT_EQ(machine.binding(device), "bound to mlx5_core");
  EXPECT_THAT(machine.roce_off(device), HasSubstr("no RoCE"));
  put(card + "infiniband/mlx5_0/ports/1/gid_attrs/types/1", "RoCE v2");
  EXPECT_THAT(complaint(&Machine::roce_off), HasSubstr("enable_roce value false"));
}

TEST_F(MadeUpMachine, CountsHugePagesOnTheNicsOwnNode) {
  put("sys/devices/system/node/node0/hugepages/hugepages-2048kB/free_hugepages", "512");
  put(node + "hugepages/hugepages-2048kB/free_hugepages", "10");
  EXPECT_THAT(complaint(&Machine::huge_pages),
              AllOf(HasSubstr("20 MiB are free on node 1"), HasSubstr("node1/hugepages")));
  put(node + "hugepages/hugepages-1048576kB/free_hugepages", "1");
  EXPECT_EQ(machine.huge_pages(device), "1044 MiB are free on node 1");
}

TEST_F(MadeUpMachine, WantsAnIsolatedCoreOnTheNicsNode) {
  EXPECT_THAT(complaint(&Machine::numa, 3U), HasSubstr("one of 8-15"));
  EXPECT_THAT(machine.numa(device, 9), HasSubstr("on node 1"));
  EXPECT_THAT(complaint(&Machine::isolation, 9U), HasSubstr("isolcpus=9"));
  put("sys/devices/system/cpu/isolated", "9-10");
  EXPECT_EQ(machine.isolation(device, 9), "core 9 is isolated");
}

class DpdkCommands : public testing::Test {
 protected:
  std::string bench(const std::string& device) const {
    return scratch.write("bench.toml", fmt::format(R"(
        tester = {{device = "{}", address = "192.0.2.10", control = "127.0.0.1", timeout = "1s"}}
        receiver = {{address = "192.0.2.1", launch = ["false"], device = "rxe0", gid_index = 1}})",
                                                   device));
  }

  Scratch scratch;
};

TEST_F(DpdkCommands, AMissingDeviceIsNamedWithStatus3) {
  for (const auto& [device, cause] : std::map<std::string, std::string>{
           {"ffff:ff:1f.7", "no PCI device ffff:ff:1f.7"},
           {"net_af_packet0,iface=no-such0", "cannot find the interface no-such0"},
           {"net_nothing0", "cannot make net_nothing0"}}) {
    const Finished probe = rocelab({"probe", bench(device)});
    EXPECT_EQ(probe.status, 3);
    EXPECT_THAT(probe.err, HasSubstr(cause));
    const Finished doctor = rocelab({"doctor", bench(device)});
    EXPECT_EQ(doctor.status, 3);
    EXPECT_THAT(doctor.out, HasSubstr(cause));
  }
}

TEST_F(DpdkCommands, AMissingPermissionIsNamedWithStatus3) {
  Words command{program_path(), "probe", bench("net_af_packet0,iface=lo")};
  if (::geteuid() == 0) command.insert(command.begin(), {"setpriv", "--bounding-set=-net_raw"});
  const Finished finished = execute(command);
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, HasSubstr("CAP_NET_RAW"));
}

TEST_F(DpdkCommands, ASimulatedBenchGivesTheModelsValuesAndStatesItsTiming) {
  const auto probe = [](const char* engine) {
    return rocelab({"probe", source_path("examples/slow-cnp.toml"), "receiver.cnp_interval",
                    "--engine", engine, "--json"})
        .json();
  };
  const nlohmann::json dpdk = probe("dpdk");
  EXPECT_EQ(dpdk["traits"]["receiver.cnp_interval"]["value"],
            probe("model")["traits"]["receiver.cnp_interval"]["value"]);
  EXPECT_EQ(dpdk["timing"]["missed"], 0);
}

}  // namespace
}  // namespace rocelab::test
