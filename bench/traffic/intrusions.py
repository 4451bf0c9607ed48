"""Guessing passwords, and the ways in which an implant calls home."""

import string

from .scene import Scene


def guessing(s: Scene) -> None:
    # The port, the service, and the range of bytes that a failed sign-in takes each way.
    port, service, low, high = s.choice(
        [(22, "ssh", 700, 4500)] * 6
        + [(s.odd_port(), "ssh", 700, 4500), (21, "ftp", 25, 400), (21, "ftp", 25, 400), (23, "-", 30, 900)]
        + [
            (3389, "rdp", 600, 3000),
            (3389, "ssl", 600, 3000),
            (445, "smb", 300, 1500),
            (5900, "rfb", 25, 100),
        ]
        + [
            (25, "smtp", 60, 600),
            (110, "pop3", 30, 300),
            (143, "imap", 40, 600),
            (3306, "-", 80, 400),
            (1433, "-", 200, 900),
        ]
    )
    s.names_services = s.names_services or port > 6000
    attacker, victims = s.host(), s.many_hosts(s.choice([1, 1, 1, 1, s.count(2, 6)]))
    sizes, spread = (s.scale(low, high), s.scale(low, high)), s.choice([0, 0.01, 0.04, 0.12])
    workers, length = s.choice([1, 1, 4, 16, s.count(2, 64)]), s.scale(0.004, 25)
    pause = s.choice([0, 0, s.scale(0.1, 8), s.scale(5, 90) * (service in ("ssh", "rdp", "ftp"))])
    turns = s.randint(1, 10)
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
                s.session(time, attacker, victim, port, payload, duration, service, turns)


def form_guessing(s: Scene) -> None:
    """A sign-in form is sent again and again, faster than a person types and slower than a flood."""
    attacker, victim, port = s.host(), s.host(), s.choice([80, 80, 443, 8080])
    sizes, spread, rate = (s.scale(200, 2000), s.scale(300, 2e4)), s.choice([0.002, 0.01]), s.scale(2, 30)
    for time in s.arrivals(s.count(60, 1000), rate, "steady"):
        s.session(time, attacker, victim, port, (s.near(sizes[0], spread), sizes[1]), s.near(1 / rate, 0.3))


def beacon(s: Scene) -> None:
    """An implant calls home after each sleep, and now and then gets a task."""
    implant, controller = s.host(), s.host()
    how = s.choices(["web", "tcp", "dead", "udp"], [12, 4, 3, 1])[0]
    port = s.choice([443, 443, 443, 80, 80, 8080, 8443]) if how == "web" else s.odd_port()
    sleep = s.scale(0.8, 150) if how == "web" and port < 1024 else s.scale(0.8, 1200)
    jitter, tasks, spread = (
        s.choice([0, 0, 0.05, 0.1, 0.2, 0.3, 0.5]),
        s.choice([0, 0, 0.03, 0.1]),
        s.choice([0, 0, 0.005, 0.03]),
    )
    sizes = (
        (s.scale(500, 3000), s.scale(300, 8000)) if port == 443 else (s.scale(20, 1200), s.scale(10, 2000))
    )
    if how == "web" and s.chance(0.2):
        sizes = (sizes[0], s.scale(5e3, 4e4))
    length, missed, answer, tries = (
        min(s.scale(0.005, 3), sleep / 2),
        s.choice([0, 0, 0.03]),
        s.choice(["silence", "refused"]),
        s.randint(1, 4),
    )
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
            s.session(
                time, implant, controller, port, payload, s.near(length, 0.2), turns=3 if port == 443 else 1
            )


def dns_tunnel(s: Scene) -> None:
    """Data in the names; or, while the tunnel is idle or fetching, short polls for roomy answers."""
    client, resolver, letters = s.host(), s.host(), string.ascii_lowercase
    high_bytes = letters + string.digits + "".join(map(chr, range(0xC0, 0xFE)))
    alphabet = s.choice(
        ["0123456789abcdef", letters + "234567", letters * 2 + string.digits + "-_", high_bytes]
    )
    kinds = s.choice(
        [
            ["TXT"],
            ["TXT"],
            ["NULL"],
            ["CNAME"],
            ["MX"],
            ["TXT", "CNAME", "MX"],
            ["SRV"],
            ["A"],
            ["A"],
            ["AAAA"],
        ]
    )
    is_roomy = kinds[0] not in ("A", "AAAA")
    full, label = s.count(24 if is_roomy else 36, 220), s.choice([63, 63, 60, 57, 48, 32, 30, 16])
    idle, poll, prefix = (
        s.choice([0, 0, s.random(), 0.97]) * is_roomy,
        s.randint(7, 34),
        s.choice(["", "", "api.", "{}.", "{}.a1f3."]),
    )
    copies, tail = s.choice([1, 1, 1, 2]), s.choice(["", "", ".t", ".ns1", ".tunnel"])
    for index, time in enumerate(s.arrivals(s.count(15, 1200), s.scale(0.02, 500))):
        data = s.text(alphabet, poll if s.chance(idle) else full if s.chance(0.85) else s.randint(8, full))
        name = prefix.format(index) + ".".join(data[at : at + label] for at in range(0, len(data), label))
        for _ in range(copies):
            s.query(time, client, resolver, f"{name}{tail}.example.net", s.choice(kinds))
