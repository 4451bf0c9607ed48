"""One simulated scene, as rows of Zeek's conn and dns logs. No packet is ever sent."""

import math
import random
from collections.abc import Iterator

CONN_FIELDS = (
    "ts id.orig_h id.orig_p id.resp_h id.resp_p proto ip_proto service duration orig_bytes resp_bytes "
    "conn_state history orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes label"
)
DNS_FIELDS = "ts id.orig_h id.orig_p id.resp_h id.resp_p proto query qtype_name label"

ENDINGS = {
    "SF": "ShADadFf",
    "RSTO": "ShADadR",
    "RSTR": "ShADadr",
    "S1": "ShADad",
    "S2": "ShADadF",
    "S3": "ShADadf",
}
PROTOCOLS = {6: "tcp", 17: "udp", 1: "icmp"}


class Scene(random.Random):
    """Hosts of its own, a path between them, and a sensor with faults of its own."""

    def __init__(self, number: int, label: str, hosts_by_domain: list[list[str]]) -> None:
        super().__init__(number)
        self.number, self.label, self.hosts_by_domain = number, label, hosts_by_domain
        self.conn: list[str] = []
        self.dns: list[str] = []
        self.hosts = 0
        self.round_trip = self.scale(0.0001, 0.3)
        self.header = self.choice([40, 52, 52, 60, 72])
        self.copies = 2 if self.chance(0.08) else 1
        self.sees = self.choices(["both", "requests", "replies"], [93, 5, 2 * (label == "benign")])[0]
        self.usual_ending = self.choices(list(ENDINGS), [70, 15, 8, 3, 2, 2])[0]
        self.odd_endings = self.choice([0, 0, 0.05, 0.4])
        self.names_services = self.chance(0.9)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def scale(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform."""
        return low * math.pow(high / low, self.random())

    def count(self, low: float, high: float) -> int:
        return round(self.scale(low, high))

    def near(self, value: float, spread: float) -> float:
        return value * self.lognormvariate(0, spread) if spread else value

    def host(self) -> str:
        self.hosts += 1
        return f"2001:db8:{self.number:x}::{self.hosts:x}"

    def many_hosts(self, count: int) -> list[str]:
        return [self.host() for _ in range(count)]

    def ephemeral(self) -> int:
        return 32768 + self.getrandbits(15)

    def odd_port(self) -> int:
        return self.count(1025, 65000)

    def text(self, alphabet: str, length: int) -> str:
        return "".join(self.choices(alphabet, k=length))

    def arrivals(self, count: int, rate: float, style: str = "") -> Iterator[float]:
        """Start times at a mean `rate`: at random, at a steady pace, or in bursts."""
        style = style or self.choice(["random", "steady", "bursts"])
        time, burst, wobble = 0.0, self.count(2, 60), self.scale(0.005, 0.5)
        for index in range(count):
            yield time
            if style == "random":
                time += self.expovariate(rate)
            elif style == "steady":
                time += self.near(1 / rate, wobble)
            else:
                time += self.near(burst if index % burst == burst - 1 else 0.02, wobble) / rate

    def flow(
        self,
        time: float,
        ends: tuple[str, int, str, int],
        protocol: int,
        course: tuple[str, str],
        packets: tuple[int, int],
        payload: tuple[float, float] = (0, 0),
        duration: float = 0,
        service: str = "-",
    ) -> None:
        (state, history), (out, back), sent, received = course, packets, int(payload[0]), int(payload[1])
        if self.sees == "requests" and out:
            history, back, received = "".join(filter(str.isupper, history)), 0, 0
            state = "SH" if "F" in history else "S0" if history in ("S", "D") else "OTH"
        elif self.sees == "replies" and back:
            history, out, sent = "^" + "".join(filter(str.islower, history)), 0, 0
            state = "SHR" if "f" in history or protocol == 17 else "OTH"
        elif self.sees != "both" and not (self.sees == "requests" and out):
            return
        header, copies = self.header if protocol == 6 else 28, self.copies
        counted = 0 if protocol not in PROTOCOLS else 1 if protocol == 6 else copies
        name = PROTOCOLS.get(protocol, "unknown_transport")
        self.conn.append(
            f"{time:.6f}\t{ends[0]}\t{ends[1]}\t{ends[2]}\t{ends[3]}\t{name}\t"
            f"{protocol}\t{service if self.names_services else '-'}\t{duration:.6f}\t{sent * counted}\t"
            f"{received * counted}\t{state}\t{history or '-'}\t{out * copies}\t"
            f"{(sent + out * header) * copies}\t{back * copies}\t"
            f"{(received + back * header) * copies}\t{self.label}\n"
        )

    def session(
        self,
        time: float,
        src: str,
        dst: str,
        port: int,
        payload: tuple[float, float],
        duration: float,
        service: str = "-",
        turns: int = 1,
        ending: str = "",
    ) -> None:
        """A TCP connection that is established."""
        ending = ending or (
            self.choice(list(ENDINGS)) if self.chance(self.odd_endings) else self.usual_ending
        )
        up, down = (int(size // 1400) + turns * (size >= 1) for size in payload)
        history = ENDINGS[ending].replace("D", "D" * (up > 0)).replace("d", "d" * (down > 0))
        packets = (3 + up + down // 2 + self.getrandbits(1), 2 + down + up // 2)
        duration += 2 * self.round_trip
        self.flow(
            time,
            (src, self.ephemeral(), dst, port),
            6,
            (ending, history),
            packets,
            payload,
            duration,
            service,
        )

    def knock(self, time: float, ends: tuple[str, int, str, int], answer: str, tries: int = 1) -> None:
        """A SYN that meets `silence`, is `refused`, or finds the port `open` and is reset."""
        if answer == "silence":
            self.flow(time, ends, 6, ("S0", "S"), (min(tries, 3), 0), duration=min(tries, 3) * 1.5 - 1.5)
            for retry in range(3, tries):
                self.flow(time + 2**retry - 1, ends, 6, ("S0", "S"), (1, 0))
        elif answer == "refused":
            self.flow(time, ends, 6, ("REJ", "Sr"), (1, 1), duration=self.round_trip)
        else:
            self.flow(time, ends, 6, ("RSTO", "ShR"), (2, 1), duration=self.round_trip)

    def datagrams(
        self,
        time: float,
        ends: tuple[str, int, str, int],
        packets: tuple[int, int],
        sizes: tuple[float, float],
        duration: float = 0,
        protocol: int = 17,
    ) -> None:
        """Packets of a protocol without connections, of the given mean sizes."""
        course = ("OTH", "") if protocol != 17 else ("SF", "Dd") if packets[1] else ("S0", "D")
        if protocol == 1:
            ends = (ends[0], 128, ends[2], 129) if ends[1] != 1 else ends
        payload = (packets[0] * sizes[0], packets[1] * sizes[1])
        self.flow(
            time, ends, protocol, course, packets, payload, duration + self.round_trip * (packets[1] > 0)
        )

    def query(self, time: float, client: str, resolver: str, name: str, kind: str = "A") -> None:
        self.dns.append(
            f"{time:.6f}\t{client}\t{self.ephemeral()}\t{resolver}\t53\tudp\t{name}\t{kind}\t{self.label}\n"
        )
