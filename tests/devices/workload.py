"""A scenario without its assert, and the metrics on which it may be judged."""

import enum
import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Optional

from bench import Table, toml_table
from nic_parameters import FRAME_OVERHEAD, WIRE_OVERHEAD


class Mechanism(enum.Flag):
    """What a run depends on. A sound device may be as odd as it likes in everything else."""

    NONE = 0
    ROUND_TRIP = enum.auto()
    LOSS = enum.auto()
    TIMEOUT = enum.auto()
    MARKS = enum.auto()
    QUEUE = enum.auto()


@dataclass(frozen=True)
class Metric:
    """A figure of the whole run, or of one flow. Its cost is higher where the figure is worse."""

    name: str
    flow: Optional[int] = None

    def __str__(self) -> str:
        return self.name if self.flow is None else f"{self.name} of flow {self.flow}"

    def cost(self, result: dict[str, Any]) -> float:
        """Reads the JSON of `rocelab run`. A run that did not complete costs infinitely much."""
        if result["outcome"] != "complete":
            return math.inf
        figures = result["totals"] if self.flow is None else result["flows"][self.flow]
        if self.name == "goodput":
            return 1 / float(figures["goodput_bps"])
        if self.name == "completion":
            return float(figures["completion_ns"])
        return float(figures["latency_ns"][self.name.removeprefix("latency_")])

    def quantity(self, cost: float) -> str:
        if math.isinf(cost):
            return "incomplete"
        return f"{1e-6 / cost:.3f}Mbps" if self.name == "goodput" else f"{round(cost)}ns"

    def assertion(self, limit: float) -> Table:
        scope = {} if self.flow is None else {"flow": self.flow}
        bound = "min" if self.name == "goodput" else "max"
        return {"metric": self.name, **scope, bound: self.quantity(limit)}


GOODPUT = Metric("goodput")
COMPLETION = Metric("completion")
THROUGHPUT = (GOODPUT, COMPLETION)
LATENCY = (Metric("latency_p50"), Metric("latency_p99"))


@dataclass(frozen=True)
class Flow:
    verb: str
    message_size: int
    messages: int
    depth: int
    qps: int = 1
    senders: int = 1
    dscp: int = 26

    @property
    def bytes_in_flight(self) -> int:
        return self.senders * self.qps * min(self.depth, self.messages) * self.message_size


@dataclass(frozen=True)
class Workload:
    """Times are in nanoseconds. The counts and times below describe the first flow."""

    # In bit/s.
    link: float
    mtu: int
    flows: tuple[Flow, ...]
    # Further keys of every flow.
    options: Table = field(default_factory=dict)
    events: tuple[Table, ...] = ()
    metrics: tuple[Metric, ...] = THROUGHPUT
    mechanisms: Mechanism = Mechanism.NONE

    @property
    def flow(self) -> Flow:
        return self.flows[0]

    @property
    def packets_per_message(self) -> int:
        return math.ceil(self.flow.message_size / self.mtu)

    @property
    def packets_per_qp(self) -> int:
        return self.flow.messages * self.packets_per_message

    @property
    def packets_per_sender(self) -> int:
        return self.flow.qps * self.packets_per_qp

    @property
    def message_time(self) -> float:
        overhead = self.packets_per_message * (FRAME_OVERHEAD + WIRE_OVERHEAD)
        return (self.flow.message_size + overhead) * 8e9 / self.link

    @property
    def packet_time(self) -> float:
        return self.message_time / self.packets_per_message

    @property
    def wire_time(self) -> float:
        return self.flow.senders * self.packets_per_sender * self.packet_time

    def using(self, mechanisms: Mechanism, *events: Table, **options: Any) -> "Workload":
        """Returns the workload with more mechanisms, events and keys for its flows."""
        return replace(self, mechanisms=self.mechanisms | mechanisms,
                       events=self.events + events, options=self.options | options)

    def toml(self, assertion: Optional[Table] = None) -> str:
        tables = ['play = "none"\nduration = "5s"\n']
        for flow in self.flows:
            keys = asdict(flow) | {"message_size": f"{flow.message_size}B", "mtu": self.mtu}
            tables.append(toml_table("[[flow]]", keys | self.options))
        tables += [toml_table("[[event]]", event) for event in self.events]
        tables += [toml_table("[[assert]]", assertion)] if assertion else []
        return "\n".join(tables)
