"""A bench and a scenario as data, and as the files that rocelab reads."""

import json
from dataclasses import dataclass, field, replace
from typing import Any, Iterable

Table = dict[str, Any]
# Each key is a role and one of its keys, as in "sender.nak_reaction".
Settings = dict[str, Any]

ROLES = ("sender", "switch", "receiver")


def role_of(trait: str) -> str:
    return trait.split(".")[0]


def toml_of(document: Table) -> str:
    """Of plain values, tables and lists of tables. A plain value is written as in JSON."""
    def pairs(table: Table) -> str:
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())

    plain = {key: value for key, value in document.items() if not isinstance(value, (dict, list))}
    parts = [pairs(plain)] if plain else []
    for key, value in document.items():
        if isinstance(value, dict):
            parts.append(f"[{key}]\n{pairs(value)}")
        elif isinstance(value, list):
            parts += [f"[[{key}]]\n{pairs(table)}" for table in value]
    return "\n".join(parts)


@dataclass(frozen=True)
class Watch:
    """The figure that a scenario asserts. Its bound is set from runs of the expected devices."""

    metric: str
    side: str = "max"
    flow: int | None = None


@dataclass(frozen=True)
class Stage:
    """A scenario, and what its bench has before any deviation."""

    scenario: Table
    roles: tuple[str, ...]
    # Without one, the symptom is a figure more than 10% worse than with the expected devices.
    watch: Watch | None = None
    link: Table = field(default_factory=dict)
    # Traits that are expected to differ from the reference.
    expected: Settings = field(default_factory=dict)
    # What the hosts' applications do, which is no trait.
    usage: Settings = field(default_factory=dict)
    # Whether any of the traffic gets as far as the receiver's cable, where a capture is taken.
    reaches_tap: bool = True


@dataclass(frozen=True)
class Puzzle:
    stage: Stage
    faults: Settings
    harmless: Settings
    jitter: Settings
    bound: float | None = None

    @property
    def deviations(self) -> Settings:
        return self.faults | self.harmless

    def restored(self, traits: Iterable[str]) -> "Puzzle":
        gone = set(traits)
        harmless = {k: v for k, v in self.harmless.items() if k not in gone}
        faults = {k: v for k, v in self.faults.items() if k not in gone}
        # Left unstated, an adaptive sender's floor would follow its timeout, and not the reference.
        if "sender.min_timeout" in gone and "sender.timeout_rule" in faults | harmless:
            harmless["sender.min_timeout"] = "8.192us"
        return replace(self, faults=faults, harmless=harmless)

    def ideal(self) -> "Puzzle":
        return replace(self, faults={}, harmless={})

    def bench_text(self) -> str:
        stage = self.stage
        bench: Table = {"link": stage.link} if stage.link else {}
        bench |= {role: {} for role in ROLES if role in stage.roles}
        # In alphabetical order, so that the file does not tell the faults from the rest.
        settings = stage.usage | stage.expected | self.deviations | self.jitter
        for name, value in sorted(settings.items()):
            role, key = name.split(".")
            bench[role][key] = value
        return toml_of(bench | ({"expect": stage.expected} if stage.expected else {}))

    def scenario_text(self) -> str:
        scenario: Table = {"play": "none"} | self.stage.scenario
        watch = self.stage.watch
        if watch is not None:
            unit = "bps" if "goodput" in watch.metric else ""
            unit = "ns" if watch.metric.startswith(("latency", "completion")) else unit
            bound = round(self.bound or 0)
            check = {"metric": watch.metric, watch.side: f"{bound}{unit}" if unit else bound}
            scenario["assert"] = [check | ({} if watch.flow is None else {"flow": watch.flow})]
        return toml_of(scenario)
