"""Floods, direct and reflected."""

from .scans import UDP_SERVICES
from .scene import Scene


def packet_flood(s: Scene) -> None:
    """SYNs, other flags, UDP, pings or other protocols, from forged sources, a botnet or one host."""
    victim, how = s.host(), s.choices(["syn", "flags", "udp", "ping", "other"], [8, 4, 7, 2, 1])[0]
    s.sees = "requests" if s.chance(0.2) else s.sees
    flows, rate = s.count(150, 2500), s.scale(15, 300_000)
    sources = s.many_hosts(s.choice([flows, flows, s.count(3, 300), 1]))
    port = s.choice([80, 80, 443, 53, 22, s.odd_port(), s.odd_port()])
    is_spraying = s.chance(0.3) and (len(sources) > 20 or how == "udp")
    size, spread = s.choice([0, s.scale(1, 1400), s.uniform(500, 1470)]), s.choice([0, 0, 0.4])
    size = max(size, 400) if is_spraying and len(sources) <= 20 else size
    each, length, own = 1, 0.0, s.choice([0, 0, 0, s.odd_port()])
    if (own and len(sources) < flows) or (how in ("ping", "other") and len(sources) < flows):
        flows, is_spraying, length = len(sources), False, s.scale(0.1, 120)
        rate = max(rate, 2500 if how in ("udp", "other") and flows < 20 else 100)
        each = int(rate * length / flows) + 1
    answers, flags, data = (
        s.choice([0, 0, 0, s.random(), 1]),
        s.choice(["A", "A", "R", "F", "D", ""]),
        s.choice([0, 0, 0, size]),
    )
    answer = s.choice([("REJ", "Sr"), ("S1", "Sh"), ("RSTO", "ShR")])
    for index, time in enumerate(s.arrivals(flows, rate)):
        ends = (
            sources[index % len(sources)],
            own or s.randint(1024, 65_535),
            victim,
            s.randint(1, 65_535) if is_spraying else port,
        )
        back = each * s.chance(answers)
        if how == "syn":
            s.flow(time, ends, 6, answer if back else ("S0", "S"), (each, back), (data * each, 0), length)
        elif how == "flags":
            course = ("RSTRH", flags + "r") if back else ("OTH", flags)
            s.flow(time, ends, 6, course, (each, back), (size * (flags == "D"), 0), length)
        elif how == "udp":
            s.datagrams(time, ends, (each, 0), (s.near(size, spread), 0), length)
        else:
            protocol = 1 if how == "ping" else 50 if each > 1 else s.randint(60, 250)
            s.datagrams(
                time, (ends[0], 0, victim, 0), (each, back * (how == "ping")), (size, size), length, protocol
            )


def stream_flood(s: Scene) -> None:
    """A few hosts send pings, ICMP errors, SYNs or datagrams as fast as they can, each in one flow."""
    victim, how, length = s.host(), s.choice(["ping", "ping", "errors", "syn", "udp"]), s.scale(0.1, 120)
    rate, size = s.scale(4000 if how == "udp" else 300, 300_000), s.choice([0, 56, s.scale(1, 1472), 1472])
    sources, answered = s.many_hosts(s.choice([1, 1, 1, s.count(2, 500)])), s.choice([0, 1, s.random()])
    # One host's errors are only its answer to what it is sent.
    sources += s.many_hosts(s.count(20, 500) * (how == "errors"))
    for source in sources:
        time, count = s.uniform(0, length / 10), int(max(400, rate * length) / len(sources)) + 1
        ends = (source, 1 if how == "errors" else s.ephemeral(), victim, 4 if how == "errors" else 80)
        if how == "syn":
            course = ("S1", "Sh") if answered and len(sources) > 50 else ("S0", "S")
            s.flow(time, ends, 6, course, (count, count * (course[0] == "S1")), duration=min(length, 5))
        else:
            packets = (count, int(count * answered) * (how == "ping"))
            s.datagrams(time, ends, packets, (size, size), length, 17 if how == "udp" else 1)


def reflection(s: Scene) -> None:
    """Answers to requests that were forged in the victim's name."""
    victim, is_tcp, flows = s.host(), s.chance(0.3), s.count(40, 2500)
    rate = s.scale(0.2, 100_000) if is_tcp else s.scale(1, 300_000)
    reflectors = s.many_hosts(max(2 if is_tcp else 10, int(flows / s.choice([1, s.scale(1, 60)]))))
    services = s.sample(
        [80, 443, 22, 21, 179] if is_tcp else [*UDP_SERVICES, s.odd_port(), s.odd_port()],
        s.choice([1, 1, 1, 3]),
    )
    port, each, size = (
        s.choice([0, 0, 80, 443, s.odd_port()]),
        s.choice([1, s.scale(1, 200)]),
        s.scale(150, 4000),
    )
    size = size if rate > 30 else s.uniform(1000, 4000)
    spread, resets, length = s.choice([0, 0.1, 0.7]), s.chance(0.25), flows / rate
    if port:
        flows = len(reflectors)
    for index, time in enumerate(s.arrivals(flows, rate, "random")):
        ends = (
            reflectors[index % len(reflectors)],
            s.choice(services),
            victim,
            port or s.randint(1024, 65_535),
        )
        count = max(1, round(s.near(each, 0.8 * (each > 1))))
        duration = s.uniform(0, length) * (count > 1)
        if is_tcp:
            course = ("RSTO", "^hR") if resets else ("OTH", "^h")
            s.flow(
                time,
                (victim, ends[3], ends[0], ends[1]),
                6,
                course,
                (count * resets, count),
                duration=duration,
            )
        else:
            s.datagrams(time, ends, (count, 0), (s.near(size, spread), 0), duration)
    if s.chance(0.4):
        # The victim's usual noise goes on, and stray fragments and errors come with the flood.
        for _ in range(int(flows * s.scale(0.05, 1 if each == 1 else 8))):
            time, ends = s.uniform(0, length), (s.host(), s.ephemeral(), victim, s.count(1, 65_000))
            if is_tcp:
                s.knock(time, ends, "silence")
            else:
                s.datagrams(time, s.choice([ends, (ends[0], 0, victim, 0)]), (1, 0), (s.scale(20, 1480), 0))


def request_flood(s: Scene) -> None:
    """The same request over and over, bare connections, or connections held open by a trickle."""
    victim, port, how = (
        s.host(),
        s.choice([80, 80, 443, 8080, s.odd_port()]),
        s.choice(["requests", "connections", "slow", "slow"]),
    )
    sources, flows = s.many_hosts(s.choice([1, 1, s.count(2, 60)])), s.count(100, 2000)
    rate, hold = s.scale(5, 3000) if how == "slow" else s.scale(40, 5000), s.scale(15, 600)
    sizes, spread = (s.scale(40, 900), s.scale(150, 2e4)), s.choice([0, 0.02, 0.12])
    failing, reply = s.choice([0, 0, 0.1, 0.5]), s.choice([0, 0, 0, s.scale(100, 600)])
    for time in s.arrivals(flows, rate):
        source = s.choice(sources)
        if s.chance(failing):
            s.knock(time, (source, s.ephemeral(), victim, port), "silence", 3)
        elif how == "slow":
            payload, ending = (s.near(sizes[0], spread), reply), s.choice(["S1", ""])
            s.session(
                time,
                source,
                victim,
                port,
                payload,
                s.near(hold, 0.05),
                turns=2 + int(hold / 15),
                ending=ending,
            )
        else:
            payload = (s.near(sizes[0], spread), sizes[1]) if how == "requests" else (0, 0)
            s.session(time, source, victim, port, payload, s.scale(0.001, 0.5))
