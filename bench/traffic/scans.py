"""Scans, over the range of settings that common tools allow."""

from .scene import Scene

POPULAR = [21, 22, 22, 23, 23, 25, 80, 80, 135, 139, 443, 445, 445, 1433, 2323, 3306, 3389, 5555, 5900, 8080]
UDP_SERVICES = [17, 19, 53, 53, 69, 111, 123, 137, 161, 389, 500, 1194, 1434, 1900, 3283, 3702, 5353, 11211]


def _probe(s: Scene, targets: list[tuple[str, int]], how: str, alive: float, opened: float) -> None:
    scanner, own = s.host(), s.choice([0, s.ephemeral(), s.ephemeral()]) * (how != "connect")
    own = s.choice([53, 80, 20]) if own and s.chance(0.05) else own
    rate = s.scale(0.03, 1) if s.chance(0.15) and len(targets) < 300 else s.scale(1, 20_000)
    repeats, tries = (
        s.choice([1, 1, 2, 2, 3]),
        s.choice([1, 1, 2, 3, 5]) if how == "connect" else s.choice([1, 1, 2]),
    )
    size, has_errors, talks = s.choice([0, 0, s.scale(1, 300)]), s.chance(0.5), s.chance(0.3)
    flags, count = s.choice(["A", "A", "F", ""]), s.choice([1, 1, 2, 3])
    for (host, port), time in zip(targets, s.arrivals(len(targets), rate), strict=True):
        is_up, is_open = s.chance(alive), s.chance(opened)
        for repeat in range(1 if is_up or is_open or how in ("ping", "protocol") else repeats):
            ends, when = (
                (scanner, own + repeat if own else s.ephemeral(), host, port),
                time + repeat * s.near(1, 0.1),
            )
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
    ports = (
        s.sample(range(1, top), count) if s.chance(0.5) else list({s.count(20, 50_000) for _ in range(count)})
    )
    how = s.choices(["syn", "connect", "flags", "udp", "protocol"], [8, 5, 4, 4, 1])[0]
    targets = [(host, port) for port in ports for host in hosts][:2000]
    _probe(s, targets, how, s.choice([0, 0, 1, 1, s.random()]), s.scale(0.001, 0.25 if count < 100 else 0.03))


def sweep(s: Scene) -> None:
    how = s.choices(["syn", "connect", "flags", "udp", "ping"], [7, 6, 2, 3, 5])[0]
    choices = UDP_SERVICES + [s.odd_port()] * 8 if how == "udp" else POPULAR + [s.odd_port()] * 4
    ports, hosts = (
        s.sample(choices, 1 if how == "ping" else s.choice([1, 1, 1, 2, 3, 6])),
        s.many_hosts(s.count(16, 1200)),
    )
    is_mixed = s.chance(0.5)
    targets = [(host, port) for host in hosts for port in ([s.choice(ports)] if is_mixed else ports)][:2000]
    alive = s.choice([0, s.scale(0.005, 0.6), s.scale(0.005, 0.6), s.random() * (how != "ping")])
    _probe(s, targets, how, alive, s.scale(0.002, 0.15 if how == "udp" else 0.35))
