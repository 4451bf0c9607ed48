"""The attacks, each over the range of settings that its common tools allow."""

import string
from collections.abc import Callable

from .scene import Scene

POPULAR = [21, 22, 22, 23, 23, 25, 80, 80, 135, 139, 443, 445, 445, 1433, 2323, 3306, 3389, 5555, 5900, 8080]
REFLECTORS = [17, 19, 53, 53, 69, 111, 123, 137, 161, 389, 500, 1194, 1434, 1900, 3283, 3702, 5353, 11211]


def _probe(s: Scene, targets: list[tuple[str, int]], how: str, alive: float, opened: float) -> None:
    scanner, own = s.host(), s.choice([0, s.ephemeral(), s.ephemeral()]) * (how != "connect")
    own = s.choice([53, 80, 20]) if own and s.chance(0.05) else own
    rate = s.scale(0.03, 1) if s.chance(0.15) and len(targets) < 300 else s.scale(1, 20_000)
    repeats, tries = s.choice([1, 1, 2, 2, 3]), s.choice([1, 1, 2, 3, 5]) if how == "connect" else s.choice([1, 1, 2])
    size, has_errors, talks = s.choice([0, 0, s.scale(1, 300)]), s.chance(0.5), s.chance(0.3)
    flags, count = s.choice(["A", "A", "F", ""]), s.choice([1, 1, 2, 3])
    for (host, port), time in zip(targets, s.arrivals(len(targets), rate), strict=True):
        is_up, is_open = s.chance(alive), s.chance(opened)
        for repeat in range(1 if is_up or is_open or how in ("ping", "protocol") else repeats):
            ends, when = (scanner, own + repeat if own else s.ephemeral(), host, port), time + repeat * s.near(1, 0.1)
            if how == "ping":
                s.datagrams(when, ends, (count, count * is_up), (size, size), count - 1, 1)
            elif how == "protocol":
                s.flow(when, (scanner, 0, host, 0), 60 + port % 190, ("OTH", ""), (count, 0))
            elif how == "udp":
                sent = size or s.chance(0.1) * s.scale(4, 100)
                s.datagrams(when, ends, (1, int(is_open and has_errors)), (sent, s.scale(20, 400)))
            elif how == "flags":
                course = ("RSTRH", flags + "r") if is_up else ("SH" if flags == "F" else "OTH", flags)
                s.flow(when, ends, 6, course, (1, int(is_up)), duration=s.round_trip * is_up)
            elif is_open and (how == "connect" or talks):
                payload = (s.scale(10, 500), s.scale(10, 3000)) if talks else (0, 0)
                s.session(when, scanner, host, port, payload, s.scale(0.001, 6) * talks)
            else:
                s.knock(when, ends, "open" if is_open else "refused" if is_up else "silence", tries)


def port_scan(s: Scene) -> None:
    hosts, count = s.many_hosts(s.choice([1, 1, 1, 2, s.count(2, 20)])), s.count(12, 1500)
    top = s.choice([count + 1, 1024 + count, 10_000, 10_000, 65_535])
    ports = s.sample(range(1, top), count) if s.chance(0.5) else list({s.count(20, 50_000) for _ in range(count)})
    how = s.choices(["syn", "connect", "flags", "udp", "protocol"], [8, 5, 4, 4, 1])[0]
    targets = [(host, port) for port in ports for host in hosts][:2000]
    _probe(s, targets, how, s.choice([0, 0, 1, 1, s.random()]), s.scale(0.001, 0.25 if count < 100 else 0.03))


def sweep(s: Scene) -> None:
    how = s.choices(["syn", "connect", "flags", "udp", "ping"], [7, 6, 2, 3, 5])[0]
    choices = REFLECTORS + [s.odd_port()] * 8 if how == "udp" else POPULAR + [s.odd_port()] * 4
    ports, hosts = s.sample(choices, 1 if how == "ping" else s.choice([1, 1, 1, 2, 3, 6])), s.many_hosts(s.count(16, 1200))
    is_mixed = s.chance(0.5)
    targets = [(host, port) for host in hosts for port in ([s.choice(ports)] if is_mixed else ports)][:2000]
    alive = s.choice([0, s.scale(0.005, 0.6), s.scale(0.005, 0.6), s.random() * (how != "ping")])
    _probe(s, targets, how, alive, s.scale(0.002, 0.15 if how == "udp" else 0.35))


def packet_flood(s: Scene) -> None:
    """SYNs, other flags, UDP, pings or other protocols, from forged sources, a botnet or one host."""
    victim, how = s.host(), s.choices(["syn", "flags", "udp", "ping", "other"], [8, 4, 7, 2, 1])[0]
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
    answers, flags, data = s.choice([0, 0, 0, s.random(), 1]), s.choice(["A", "A", "R", "F", "D", ""]), s.choice([0, 0, 0, size])
    answer = s.choice([("REJ", "Sr"), ("S1", "Sh"), ("RSTO", "ShR")])
    for index, time in enumerate(s.arrivals(flows, rate)):
        ends = (sources[index % len(sources)], own or s.randint(1024, 65_535), victim, s.randint(1, 65_535) if is_spraying else port)
        back = each * s.chance(answers)
        if how == "syn":
            s.flow(time, ends, 6, answer if back else ("S0", "S"), (each, back), (data * each, 0), length)
        elif how == "flags":
            course = ("RSTRH", flags + "r") if back else ("OTH", flags)
            s.flow(time, ends, 6, course, (each, back), (size * (flags == "D"), 0), length)
        elif how == "udp":
            s.datagrams(time, ends, (each, 0), (s.near(size, spread), 0), length)
        else:
            protocol = 1 if how == "ping" else 50
            s.datagrams(time, (ends[0], 0, victim, 0), (each, back * (how == "ping")), (size, size), length, protocol)


def reflection(s: Scene) -> None:
    """Answers to requests that were forged in the victim's name."""
    victim, is_tcp, flows = s.host(), s.chance(0.3), s.count(40, 2500)
    rate = s.scale(0.2, 100_000) if is_tcp else s.scale(1, 300_000)
    reflectors = s.many_hosts(max(2 if is_tcp else 10, int(flows / s.choice([1, s.scale(1, 60)]))))
    services = s.sample([80, 443, 22, 21, 179] if is_tcp else [*REFLECTORS, s.odd_port(), s.odd_port()], s.choice([1, 1, 1, 3]))
    port, each, size = s.choice([0, 0, 80, 443, s.odd_port()]), s.choice([1, s.scale(1, 200)]), s.scale(150, 4000)
    size = size if rate > 30 else s.uniform(1000, 4000)
    spread, resets, length = s.choice([0, 0.1, 0.7]), s.chance(0.25), flows / rate
    if port:
        flows = len(reflectors)
    for index, time in enumerate(s.arrivals(flows, rate, "random")):
        ends = (reflectors[index % len(reflectors)], s.choice(services), victim, port or s.randint(1024, 65_535))
        count = max(1, round(s.near(each, 0.8 * (each > 1))))
        duration = s.uniform(0, length) * (count > 1)
        if is_tcp:
            course = ("RSTO", "^hR") if resets else ("OTH", "^h")
            s.flow(time, (victim, ends[3], ends[0], ends[1]), 6, course, (count * resets, count), duration=duration)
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
    victim, port, how = s.host(), s.choice([80, 80, 443, 8080, s.odd_port()]), s.choice(["requests", "connections", "slow", "slow"])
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
            s.session(time, source, victim, port, payload, s.near(hold, 0.05), turns=2 + int(hold / 15), ending=ending)
        else:
            payload = (s.near(sizes[0], spread), sizes[1]) if how == "requests" else (0, 0)
            s.session(time, source, victim, port, payload, s.scale(0.001, 0.5))


def guessing(s: Scene) -> None:
    # The port, the service, and the range of bytes that a failed sign-in takes each way.
    port, service, low, high = s.choice(
        [(22, "ssh", 700, 4500)] * 6
        + [(s.odd_port(), "ssh", 700, 4500), (21, "ftp", 25, 400), (21, "ftp", 25, 400), (23, "-", 30, 900)]
        + [(3389, "rdp", 600, 3000), (3389, "ssl", 600, 3000), (445, "smb", 300, 1500), (5900, "rfb", 25, 100)]
        + [(25, "smtp", 60, 600), (110, "pop3", 30, 300), (143, "imap", 40, 600), (3306, "-", 80, 400), (1433, "-", 200, 900)]
    )
    s.names_services = s.names_services or port > 6000
    attacker, victims = s.host(), s.many_hosts(s.choice([1, 1, 1, 1, s.count(2, 6)]))
    sizes, spread = (s.scale(low, high), s.scale(low, high)), s.choice([0, 0.01, 0.04, 0.12])
    workers, length = s.choice([1, 1, 4, 16, s.count(2, 64)]), s.scale(0.03, 25)
    pause = s.choice([0, 0, 0, s.scale(0.1, 40 if service in ("ssh", "rdp", "ftp") else 8)])
    refused, cut_off, wobble = s.choice([0, 0, 0.1, 0.5]), s.choice([0, 0, 0.1, 0.4]), s.scale(0.02, 0.6)
    for victim in victims:
        free = [s.uniform(0, 0.3) for _ in range(workers)]
        for attempt in range(s.count(12, 600) // len(victims) + 8):
            time, duration = free[attempt % workers], s.near(length, wobble)
            free[attempt % workers] += duration + s.near(pause, wobble) + 2 * s.round_trip
            if s.chance(refused):
                s.knock(time, (attacker, s.ephemeral(), victim, port), "refused")
            elif s.chance(cut_off):
                s.session(time, attacker, victim, port, (s.choice([0, 22]), s.choice([0, 40])), 0.01, service)
            else:
                payload = (s.near(sizes[0], spread), s.near(sizes[1], spread / 2))
                s.session(time, attacker, victim, port, payload, duration, service, s.randint(5, 9))


def beacon(s: Scene) -> None:
    """An implant calls home after each sleep, and now and then gets a task."""
    implant, controller = s.host(), s.host()
    how = s.choices(["web", "tcp", "dead", "udp"], [12, 4, 3, 1])[0]
    port = s.choice([443, 443, 443, 80, 80, 8080, 8443]) if how == "web" else s.odd_port()
    sleep = s.scale(0.8, 150) if how == "web" and port < 1024 else s.scale(0.8, 1200)
    jitter, tasks, spread = s.choice([0, 0, 0.05, 0.1, 0.2, 0.3, 0.5]), s.choice([0, 0, 0.03, 0.1]), s.choice([0, 0, 0.005, 0.03])
    sizes = (s.scale(500, 3000), s.scale(300, 8000)) if port == 443 else (s.scale(20, 1200), s.scale(10, 2000))
    if how == "web" and s.chance(0.2):
        sizes = (sizes[0], s.scale(5e3, 4e4))
    length, missed, answer, tries = min(s.scale(0.005, 3), sleep / 2), s.choice([0, 0, 0.03]), s.choice(["silence", "refused"]), s.randint(1, 4)
    time = 0.0
    for _ in range(s.count(12, 400)):
        time += sleep * s.uniform(1 - jitter, 1 + jitter) + s.near(length, 0.2)
        ends, grown = (implant, s.ephemeral(), controller, port), s.scale(1.5, 100) if s.chance(tasks) else 1
        payload = (s.near(sizes[0], spread) * grown, s.near(sizes[1], spread) * grown)
        if how == "dead" or s.chance(missed):
            s.knock(time, ends, answer, tries if sleep > 10 else 1)
        elif how == "udp":
            s.datagrams(time, ends, (1, 1), (min(payload[0], 1400), min(payload[1], 1400)))
        else:
            s.session(time, implant, controller, port, payload, s.near(length, 0.2), turns=3 if port == 443 else 1)


def dns_tunnel(s: Scene) -> None:
    """Data in the names; or, while the tunnel is idle or fetching, short polls for roomy answers."""
    client, resolver, letters = s.host(), s.host(), string.ascii_lowercase
    high_bytes = letters + string.digits + "".join(map(chr, range(0xC0, 0xFE)))
    alphabet = s.choice(["0123456789abcdef", letters + "234567", letters * 2 + string.digits + "-_", high_bytes])
    kinds = s.choice([["TXT"], ["TXT"], ["NULL"], ["CNAME"], ["MX"], ["TXT", "CNAME", "MX"], ["SRV"], ["A"], ["A"], ["AAAA"]])
    is_roomy = kinds[0] not in ("A", "AAAA")
    full, label = s.count(24 if is_roomy else 36, 220), s.choice([63, 63, 60, 57, 48, 32, 30, 16])
    idle, poll, prefix = s.choice([0, 0, s.random(), 0.97]) * is_roomy, s.randint(7, 34), s.choice(["", "", "api.", "{}.", "{}.a1f3."])
    copies, tail = s.choice([1, 1, 1, 2]), s.choice(["", "", ".t", ".ns1", ".tunnel"])
    for index, time in enumerate(s.arrivals(s.count(15, 1200), s.scale(0.02, 500))):
        data = s.text(alphabet, poll if s.chance(idle) else full if s.chance(0.85) else s.randint(8, full))
        name = prefix.format(index) + ".".join(data[at : at + label] for at in range(0, len(data), label))
        for _ in range(copies):
            s.query(time, client, resolver, f"{name}{tail}.example.net", s.choice(kinds))


# Each kind of scene, with its label and how many of it go with a thousand benign scenes.
SCENES: list[tuple[Callable[[Scene], None], str, int]] = [
    (port_scan, "scan", 60),
    (sweep, "scan", 70),
    (packet_flood, "flood", 50),
    (reflection, "flood", 55),
    (request_flood, "flood", 25),
    (guessing, "brute_force", 70),
    (beacon, "beacon", 90),
    (dns_tunnel, "dns_tunnel", 50),
]
