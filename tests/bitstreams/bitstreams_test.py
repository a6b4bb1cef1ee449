"""bitstreams_test.py CMAKE: builds for each card with the stand-ins in tools/, and checks the
names in the Tcl, XDC, XML and link configuration against the design as Verilator elaborates it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
import xml.etree.ElementTree as xml
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CARDS: dict[str, Any] = json.loads((ROOT / "constraints/cards.json").read_text())
CMAKE = sys.argv.pop(1)


class Design:
    """The kernel's instances and their signals, by Vivado's hierarchical names."""

    def __init__(self, sources: tuple[str, ...], ports: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["verilator", "--xml-only", "--Mdir", folder, "-DSYNTHESIS",
                            "--top-module", "rocelab_kernel", f"-GPorts={ports}", *sources,
                            ROOT / "sim/alveo/cmac_model.sv"], check=True)
            tree = xml.parse(f"{folder}/Vrocelab_kernel.xml")
        self.modules = {module.get("name"): module for module in tree.iter("module")}
        self.instances: dict[str, xml.Element] = {}
        self.visit("", self.modules["rocelab_kernel"])

    def visit(self, path: str, scope: xml.Element) -> None:
        if scope.tag == "module":
            self.instances[path.rstrip("/")] = scope
        for child in scope:
            name = child.get("name", "")
            if child.tag == "begin":
                self.visit(f"{path}{name}." if name else path, child)
            elif child.tag == "instance":
                self.visit(f"{path}{name}/", self.modules[child.get("defName")])

    def pins(self, instance: str = "") -> dict[str, str]:
        """Each with its direction."""
        variables = self.instances[instance].findall("var[@dir]")
        return {pin.attrib["name"]: pin.attrib["dir"] for pin in variables}

    def registers(self, instance: str) -> set[str]:
        module = self.instances[instance]
        return {target.attrib["name"] for assignment in module.iter("assigndly")
                for target in assignment[1].iter("varref")}


design_of = cache(Design)


class Build:
    def __init__(self, test: unittest.TestCase, card: str, **settings: str) -> None:
        self.out = Path(test.enterContext(tempfile.TemporaryDirectory(suffix=" spaced")))
        self.work = self.out / card
        environment = {"PATH": f"{Path(__file__).resolve().parent}/tools:{os.environ['PATH']}",
                       "VITIS_VERSION": "2022.1", "SETUP_SLACK": "0.012", "HOLD_SLACK": "0.009"}
        self.result = subprocess.run(
            [CMAKE, f"-DCARD={card}", f"-DOUT={self.out}", "-P", ROOT / "bitstreams/build.cmake"],
            env=environment | settings, capture_output=True, text=True)
        self.message = " ".join(self.result.stderr.split())

    def calls(self, command: str) -> list[list[str]]:
        lines = (self.work / "calls.tsv").read_text().splitlines()
        return [line.split("\t")[1:] for line in lines if line.split("\t")[0] == command]

    def values(self, name: str) -> list[str]:
        """Those that set_property gave to a property, alone or in a dictionary."""
        words = [word for call in self.calls("set_property") for word in " ".join(call).split()]
        return [value for key, value in zip(words, words[1:]) if key == name]


class EachCard(unittest.TestCase):
    def test_every_name_exists_in_the_design(self) -> None:
        for card, facts in CARDS.items():
            with self.subTest(card):
                build = Build(self, card)
                self.assertEqual(build.result.returncode, 0, build.message)
                sources = tuple(path for path, in build.calls("add_files") if path.endswith(".sv"))
                design = design_of(sources, len(facts["ports"]))
                self.check_package(build, design, facts)
                self.check_timing(build, design, len(facts["ports"]))
                self.check_kernel_xml(build, design)
                self.check_link(build, design, facts)

    def check_package(self, build: Build, design: Design, facts: Any) -> None:
        ports = facts["ports"]
        macs = [module.attrib["name"] for name, module in design.instances.items()
                if name.endswith("u_cmac")]
        self.assertEqual([call[-1] for call in build.calls("create_ip")], macs)
        self.assertEqual(build.values("CONFIG.CMAC_CORE_SELECT"), [port["cmac"] for port in ports])
        self.assertEqual(build.values("CONFIG.GT_GROUP_SELECT"), [p["gt_group"] for p in ports])
        self.assertEqual(build.values("top"), [design.instances[""].attrib["name"]])
        self.assertEqual(build.values("value"), [str(len(ports))])
        for call in build.calls("ipx::get_hdl_parameters"):
            self.assertIsNotNone(design.instances[""].find(f"var[@name='{call[0]}'][@param]"))

        # Every pin is in an interface, or tied off, or an unused port's output.
        pins = design.pins()
        named = build.values("physical_name") + [call[0] for call in build.calls("ipx::get_ports")]
        named += [call[0] for call in build.calls("ipx::remove_bus_interface")] + ["ap_rst_n"]
        for _, bus, _, clock, _ in build.calls("ipx::associate_bus_interfaces"):
            self.assertIn(f"{bus}_awvalid", pins)
            named += [clock] + [pin for pin in pins if pin.startswith(bus + "_")]
        unused = {"gt_port1_txp", "gt_port1_txn"} if len(ports) == 1 else set()
        self.assertEqual(set(named) | unused, set(pins))
        mapped = zip(build.calls("ipx::add_port_map"), build.values("physical_name"), strict=True)
        for (logical, _), pin in mapped:
            self.assertEqual(pins[pin], "output" if logical.startswith("GTX") else "input")
            self.assertEqual(logical[-1].lower(), pin[-1])

    def check_timing(self, build: Build, design: Design, ports: int) -> None:
        for port, in build.calls("get_ports"):
            self.assertIn(port, design.pins())
        for pin, in build.calls("get_pins"):
            instance, name = pin.rsplit("/", 1)
            self.assertEqual(design.pins(instance)[name], "output")
        self.assertEqual(len(build.calls("get_cells")), 3 * ports)
        for cell, in build.calls("get_cells"):
            instance, name = cell.rsplit("/", 1)
            self.assertIn(re.sub(r"_reg\*?$", "", name), design.registers(instance))

        # Each of the shell's and the MACs' clocks is bounded towards each other one.
        crossings = {(call[2], call[4]) for call in build.calls("set_max_delay")}
        clocks = {clock for crossing in crossings for clock in crossing}
        self.assertEqual(len(clocks), ports + 1)
        self.assertEqual(crossings, {(one, other) for one in clocks for other in clocks - {one}})

    def check_kernel_xml(self, build: Build, design: Design) -> None:
        kernel = xml.parse(build.work / "kernel.xml").getroot()[0]
        self.assertEqual(kernel.get("name"), design.instances[""].attrib["name"])
        for port in kernel.iter("port"):
            valid = design.pins()[port.attrib["name"] + "_awvalid"]
            self.assertEqual(valid, "input" if port.get("mode") == "slave" else "output")
        layout = (ROOT / "hw/layout/layout_pkg.sv").read_text()
        offsets = {name: int(value, 16) for name, value in re.findall(r"(\w+) = 'h(\w+);", layout)}
        for argument in kernel.iter("arg"):
            low = int(argument.attrib["offset"], 16) - offsets["PortStride"]
            self.assertEqual([low, low + 4],
                             [offsets["RegCommandBaseLow"], offsets["RegCommandBaseHigh"]])

    def check_link(self, build: Build, design: Design, facts: Any) -> None:
        text = (build.work / "link.cfg").read_text()
        host = (ROOT / "host/engine/fpga/alveo_device.hpp").read_text()
        kernel, instance = re.findall(r'(?:kernel|instance) = "(\w+)"', host)
        self.assertIn(f"nk={kernel}:1:{instance}\n", text)
        self.assertIn(f"sp={instance}.m_axi:{facts['memory']}\n", text)
        interfaces = [call[0] for call in build.calls("ipx::add_bus_interface")]
        self.assertCountEqual(re.findall(instance + r"/(\w+)", text), interfaces + ["init_clk"])
        self.assertIn("init_clk", design.pins())
        self.assertNotIn("@", text)


class TheBuild(unittest.TestCase):
    def test_writes_an_image_and_its_manifest(self) -> None:
        build = Build(self, "u55c")
        manifest = json.loads((build.out / "rocelab-u55c.json").read_text())
        self.assertEqual((build.out / "rocelab-u55c.xclbin").read_text(), "image\n")
        self.assertRegex(manifest["commit"], r"^([0-9a-f]{40}(-dirty)?|unknown)$")
        self.assertEqual([manifest[key] for key in ("vitis", "vivado", "setup_slack_ns")],
                         ["2022.1", "2022.1", 0.012])

    def test_says_what_is_wrong_and_keeps_no_image(self) -> None:
        for settings, cause in [
            ({"SETUP_SLACK": "-0.001"}, "does not meet timing"),
            ({"HOLD_SLACK": "-0.2"}, "does not meet timing"),
            ({"SETUP_SLACK": ""}, "does not meet timing"),
            ({"VITIS_VERSION": "2022.2"}, "Vitis 2022.2 cannot build for the u250"),
            ({"ABSENT_PLATFORM": CARDS["u250"]["platform"]}, "is not installed"),
            ({"PATH": "/nowhere"}, "Not on the PATH: vivado, v++, platforminfo"),
        ]:
            with self.subTest(cause):
                build = Build(self, "u250", **settings)
                self.assertNotEqual(build.result.returncode, 0)
                self.assertIn(cause, build.message)
                self.assertEqual([path.name for path in build.out.iterdir()], ["u250"])


if __name__ == "__main__":
    unittest.main()
