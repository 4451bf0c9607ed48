"""Benign hosts that come back again and again, as beacons and password guessers do."""

from .scene import Scene


def monitoring(s: Scene) -> None:
    """Pings, polls and health checks of a fleet; or a fleet that reports to one server."""
    centre, fleet, period = (
        s.host(),
        s.many_hosts(s.count(3, 60)),
        s.choice([1, 2, 5, 10, 15, 30, 60, 120, 300]),
    )
    how, is_inward = s.choice(["ping", "udp", "connect", "fetch", "fetch"]), s.chance(0.4)
    ports = s.sample([80, 443, 22, 9100, 8080, 10050, 5666, 3306, s.odd_port()], s.choice([1, 1, 2, 4]))
    sizes, spread, stagger = (
        (s.scale(40, 2e3), s.scale(40, 2e4)),
        s.choice([0, 0.01, 0.2]),
        s.choice([0.01, 1]),
    )
    for member in fleet:
        (src, dst), is_up = (member, centre) if is_inward else (centre, member), s.chance(0.93)
        first = s.uniform(0, period * stagger)
        for turn in range(max(2, min(40, 600 // len(fleet) // len(ports)))):
            time = first + turn * period + s.uniform(0, 0.02)
            if how in ("ping", "udp"):
                s.datagrams(
                    time,
                    (src, s.ephemeral(), dst, 161),
                    (1, int(is_up)),
                    (56, 56),
                    protocol=1 if how == "ping" else 17,
                )
                continue
            for port in ports:
                if is_up:
                    payload = (
                        (s.near(sizes[0], spread), s.near(sizes[1], spread)) if how == "fetch" else (0, 0)
                    )
                    s.session(time, src, dst, port, payload, 0.01)
                else:
                    s.knock(time, (src, s.ephemeral(), dst, port), "refused")


def upkeep(s: Scene) -> None:
    """Time, keep-alives, mail checks and discovery, on the dot and always alike, answered or not."""
    client, server, is_up = s.host(), s.host(), s.chance(0.8)
    udp_ports, tcp_ports = (
        [123, 123, 161, 137, 514, 1900, 3478, 4500, 5060, 5351],
        [993, 110, 445, 389, 853, 5223, 8883, 9100, 502],
    )
    port, period, wobble = (
        s.choice([*udp_ports, *tcp_ports, 0]),
        s.scale(2, 1800),
        s.choice([0, 0.001, 0.05, 0.3]),
    )
    period = max(period, 30) if port in (993, 110, 445, 389) else period
    own, sizes, spread = (
        s.choice([0, port]),
        (s.scale(30, 1500), s.scale(30, 6000)),
        s.choice([0, 0, 0.05, 0.4]),
    )
    time = 0.0
    for _ in range(s.count(10, 200)):
        time += s.near(period, wobble)
        ends = (client, own or s.ephemeral(), server, port)
        if port not in tcp_ports:
            s.datagrams(time, ends, (1, int(is_up)), (sizes[0] / 4, sizes[1] / 8), protocol=17 if port else 1)
        elif is_up:
            s.session(
                time,
                client,
                server,
                port,
                (s.near(sizes[0], spread), s.near(sizes[1], spread)),
                s.near(0.3, 0.3),
                turns=4,
            )
        else:
            s.knock(time, (client, s.ephemeral(), server, port), "silence", 3)


def web_polling(s: Scene) -> None:
    """Update checks, telemetry, long polls, video segments and plain use of one site."""
    client, server, port = s.host(), s.host(), s.choices([443, 80, 8080, s.odd_port()], [14, 4, 1, 1])[0]
    how = s.choice(["update", "telemetry", "long poll", "video", "use", "use", "keep-alive"])
    period, wobble, spread = s.scale(5, 1200), s.choice([0.001, 0.02, 0.2]), s.uniform(0.25, 1.2)
    sizes, length = (s.scale(300, 2e4), s.scale(300, 3e4)), s.scale(0.05, 130)
    if how == "update":
        period, spread = s.choice([300, 600, 900, 1200, 1800]), s.choice([0, 0.02, 0.2])
    elif how == "long poll":
        period, spread = s.scale(20, 600), s.choice([0, 0.05, 0.5])
        length = period * s.choice([0.99, 0.99, s.uniform(0.5, 3)])
    elif how == "video":
        period, sizes, spread = s.scale(1, 10), (sizes[0], s.scale(5e4, 4e6)), s.uniform(0.02, 0.5)
    elif how == "use":
        period, wobble, spread = s.scale(0.02, 600), s.uniform(0.8, 2.5), s.choice([0.02, spread, spread])
    time = 0.0
    for _ in range(s.count(10, 200)):
        time += s.near(period, wobble)
        if how == "keep-alive":
            # The sensor's timeout cuts one idle connection into many.
            s.flow(
                time + 300 * len(s.conn),
                (client, 50_000, server, port),
                6,
                ("OTH", "DadA"),
                (2, 1),
                (40, 40),
                s.round_trip,
            )
        else:
            payload = (s.near(sizes[0], spread), s.near(sizes[1], spread))
            s.session(
                time,
                client,
                server,
                port,
                payload,
                s.near(length, 0.02 if how == "long poll" else 0.5),
                turns=3,
            )


def administration(s: Scene) -> None:
    """Scripts and people that sign in again and again, and then do some work."""
    client, server = s.host(), s.host()
    port, service = s.choice(
        [(22, "ssh"), (22, "ssh"), (21, "ftp"), (445, "smb"), (3389, "rdp"), (993, "ssl"), (3306, "-")]
    )
    is_timer = s.chance(0.3)
    sizes, spread = (
        (s.scale(4e3, 1e5), s.scale(4e3, 1e5)),
        s.choice([0, 0.05]) if is_timer else s.uniform(0.3, 2),
    )
    rate, length = 1 / s.choice([60, 120, 300, 600]) if is_timer else s.scale(0.003, 3), s.scale(0.1, 100)
    for time in s.arrivals(s.count(8, 150), rate, "steady" if is_timer else ""):
        payload = (s.near(sizes[0], spread), s.near(sizes[1], spread))
        s.session(
            time, client, server, port, payload, s.near(length, spread + 0.1), service, s.randint(2, 20)
        )
