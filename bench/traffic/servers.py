"""Benign hosts that get much traffic, as the victims of floods do."""

from .scene import Scene


def busy_server(s: Scene) -> None:
    """Many clients, or a few proxies that stand for many."""
    server, flows = s.host(), s.count(50, 2500)
    clients, rate = s.many_hosts(max(1, int(flows / s.scale(1, 300)))), s.scale(0.2, 2000)
    port = s.choice(
        [443, 443, 80, 80, 8080, 53, 53, 123, 25, 993, 3306, 5432, 445, 88, 389, 6379, s.odd_port()]
    )
    sizes, spread, lost = (
        (s.scale(200, 4e3), s.scale(500, 1e5)),
        s.uniform(0.4, 1.8),
        s.choice([0, 0.02, 0.12]),
    )
    length = s.scale(0.003, 30)
    for time in s.arrivals(flows, rate, s.choice(["random", "bursts"])):
        ends = (clients[int(len(clients) * s.random() ** 2)], s.ephemeral(), server, port)
        if port in (53, 123):
            each = (48.0, 48.0) if port == 123 else (s.near(40, 0.2), s.near(120, 0.5))
            s.datagrams(time, ends, (1, int(not s.chance(lost))), each)
        elif s.chance(lost):
            s.knock(time, ends, s.choice(["silence", "open"]))
        else:
            payload = (s.near(sizes[0], spread * 0.6), s.near(sizes[1], spread))
            s.session(time, ends[0], server, port, payload, s.near(length, 1.2), turns=s.count(1, 8))


def streams(s: Scene) -> None:
    """Calls, video, tunnels, log shipping and transfers whose start was missed."""
    sink, protocol = s.host(), s.choices([17, 6, 50, 1], [12, 5, 1, 1])[0]
    is_one_way, length = protocol != 1 and s.chance(0.35), s.scale(0.5, 1800)
    seems_one_way = is_one_way or s.sees != "both"
    rate = (
        s.scale(0.5, 10) if protocol == 1 else s.scale(2, 1200 if seems_one_way and protocol != 6 else 40_000)
    )
    sources = s.many_hosts(s.choice([1, 1, 1, 2, 4, s.count(5, 60)]))
    sources *= s.choice([1, 1, 2, 4])
    port, size = (
        s.choice([443, 514, 2055, 4500, 1194, 0, 0, 0]),
        s.scale(20, 1400) if rate < 300 else s.uniform(600, 1400),
    )
    for source in sources:
        out = int(s.near(rate * length / len(sources), 0.5)) + 1
        back, time = 0 if is_one_way else int(out * s.scale(0.02, 8)) + 1, s.uniform(0, length / 10)
        ends = (source, s.choice([s.ephemeral(), s.odd_port(), port or 443]), sink, port or s.odd_port())
        if protocol == 6:
            payload = s.choice(
                [(out * size, back * s.scale(0.01, 100)), (out * s.scale(0.01, 30), back * 1400.0)]
            )
            s.flow(time, ends, 6, ("OTH", "DadA" if back else "DA"), (out, back), payload, length)
        else:
            ends = ends if protocol != 50 else (source, 0, sink, 0)
            s.datagrams(
                time,
                ends,
                (out, out if protocol == 1 else back),
                (s.near(size, 0.2), s.scale(20, 1400)),
                length,
                protocol,
            )


def background(s: Scene) -> None:
    """What any public address gets all day. It is no flood, and no one source is worth an alert."""
    target, answer = s.host(), s.choice(["silence", "silence", "refused"])
    for time in s.arrivals(s.count(60, 1200), s.scale(0.02, 0.6), "random"):
        ends = (
            s.host(),
            s.ephemeral(),
            target,
            s.choice([23, 22, 445, 80, 3389, s.count(1, 65_000), s.count(1000, 65_000)]),
        )
        if s.chance(0.85):
            s.knock(time, ends, answer, s.choice([1, 1, 1, 2]))
        else:
            s.datagrams(time, ends, (1, 0), (s.scale(4, 400), 0), protocol=s.choice([17, 17, 1]))


def errors(s: Scene) -> None:
    """The ICMP errors that a busy client, or a sender to a closed port, gets back."""
    target, length = s.host(), s.scale(1, 900)
    for source in s.many_hosts(s.choice([1, 2, s.count(3, 200)])):
        count = s.count(100, 20_000) if s.hosts < 4 else s.count(1, 4)
        time, duration = s.uniform(0, length * 3), count / s.scale(1, 20_000)
        s.datagrams(time, (source, 1, target, 4), (count, 0), (s.scale(28, 500), 0), duration, 1)
