"""Ordinary traffic, above all the kinds that look like attacks."""

import string
from collections.abc import Callable

from .scene import Scene

HEX, BASE36 = "0123456789abcdef", string.ascii_lowercase + string.digits


def browsing(s: Scene) -> None:
    """Pages and apps: bursts to many web servers, some of them blocked, and flows already open."""
    client, resolver, servers = s.host(), s.host(), s.many_hosts(s.count(3, 200))
    blocked = set(s.sample(servers, int(len(servers) * s.choice([0, 0, 0.03, 0.1, 0.3]))))
    quic, idle, tries = s.choice([0, 0, 0.2, 0.6]), s.choice([0, 0.1, 0.3]), s.randint(1, 6)
    size, spread = s.scale(2e3, 5e4), s.uniform(0.7, 2)
    for server in servers[: s.choice([0, 0, len(servers) // 3, len(servers)])]:
        data = s.choice([(0, 0), (1, 0), (s.scale(20, 2e3), s.scale(20, 2e4))])
        course = s.choice([("OTH", "DadA"), ("OTH", "Aa"), ("SF", "FafA"), ("SH", "F"), ("OTH", "R")])
        packets = (s.count(1, 12), s.count(1, 12) * any(map(str.islower, course[1])))
        s.flow(s.uniform(0, 40), (client, s.ephemeral(), server, 443), 6, course, packets, data, s.scale(0.01, 60))
    for time in s.arrivals(s.count(20, 500), s.scale(0.02, 20), s.choice(["bursts", "random"])):
        server = servers[int(len(servers) * s.random() ** 2)]
        ends, payload = (client, s.ephemeral(), server, 443), (s.near(1500, spread / 2), s.near(size, spread))
        s.datagrams(time, (client, s.ephemeral(), resolver, 53), (1, int(s.chance(0.97))), (s.near(35, 0.2), s.near(110, 0.5)))
        if server in blocked:
            s.knock(time, ends, "silence", tries)
        elif s.chance(quic):
            s.datagrams(time, ends, (6 + int(payload[1] / 6e3), 6 + int(payload[1] / 1200)), (400, 900), s.scale(0.1, 60))
        else:
            port, service = (443, "ssl") if s.chance(0.8) else (80, "http")
            s.session(time, client, server, port, (0, 0) if s.chance(idle) else payload, s.scale(0.05, 120), service, 3)


def offline(s: Scene) -> None:
    """Apps that keep trying the same few servers while the network is down."""
    client, servers, tries = s.host(), s.many_hosts(s.count(2, 40)), s.randint(2, 7)
    answer = s.choice(["silence", "silence", "refused"])
    for time in s.arrivals(len(servers) * s.count(3, 15), s.scale(0.02, 3), s.choice(["bursts", "random"])):
        s.knock(time, (client, s.ephemeral(), s.choice(servers), s.choice([443, 443, 443, 80, 5228])), answer, tries)


def peer_to_peer(s: Scene) -> None:
    client, own_port, usual = s.host(), s.odd_port(), s.choice([6881, 30303, 8333, 4001, 51413, 33033, 40001])
    on_usual, udp, alive = s.choice([0, 0.1, 0.4, 0.9]), s.choice([0, 0.5, 0.8, 1]), s.uniform(0.25, 0.9)
    if on_usual < 0.5 and s.chance(0.3):
        alive = s.uniform(0, 0.25)
    peers = [(peer, usual if s.chance(on_usual) else s.odd_port(), s.chance(alive)) for peer in s.many_hosts(s.count(15, 800))]
    size, spread, tries, inbound = s.scale(20, 200), s.uniform(0.05, 0.6), s.randint(1, 5), s.choice([0, 0.1, 0.5])
    for time in s.arrivals(int(len(peers) * s.uniform(0.7, 2)), s.scale(0.1, 100)):
        peer, port, is_up = s.choice(peers)
        if s.chance(udp):
            ends = (peer, port, client, own_port) if s.chance(inbound) else (client, own_port, peer, port)
            count = s.count(1, 5)
            s.datagrams(time, ends, (count, count * is_up), (s.near(size, spread), s.near(200, 0.7)), (count - 1) * s.scale(0.1, 5))
        elif is_up:
            s.session(time, client, peer, port, (s.scale(68, 2e4), s.scale(68, 1e6)), s.scale(0.2, 300), turns=4)
        else:
            s.knock(time, (client, s.ephemeral(), peer, port), s.choice(["silence", "silence", "refused"]), tries)


def server_list(s: Scene) -> None:
    """A resolver, a time client or a game asks many servers on one port, and most answer."""
    client, port = s.host(), s.choice([53, 53, 123, 443, 443, 3478, 27015, s.odd_port()])
    servers, alive = s.many_hosts(s.count(10, 400)), s.uniform(0.55, 1)
    sizes, spread, own = (s.scale(20, 1200), s.scale(40, 1200)), s.choice([0, 0.2]), s.choice([0, s.ephemeral()])
    for time in s.arrivals(int(len(servers) * s.scale(1, 4)), s.scale(0.1, 500)):
        count, ends = s.count(1, 3), (client, own or s.ephemeral(), s.choice(servers), port)
        s.datagrams(time, ends, (count, count * s.chance(alive)), (s.near(sizes[0], spread), s.near(sizes[1], spread)), count - 1)


def outbound(s: Scene) -> None:
    """A mail server, a crawler or a deployment tool has real sessions with many hosts."""
    client, (port, service) = s.host(), s.choice([(25, "smtp"), (443, "ssl"), (80, "http"), (22, "ssh"), (445, "smb")])
    servers, alive, spread = s.many_hosts(s.count(10, 300)), s.uniform(0.7, 1), s.uniform(0.3, 1.5)
    for time in s.arrivals(int(len(servers) * s.scale(1, 3)), s.scale(0.05, 100)):
        if s.chance(alive):
            s.session(time, client, s.choice(servers), port, (s.near(6e3, spread), s.near(9e3, spread)), s.scale(0.1, 20), service, 6)
        else:
            s.knock(time, (client, s.ephemeral(), s.choice(servers), port), "silence", 3)


def monitoring(s: Scene) -> None:
    """Pings, polls and health checks of a fleet; or a fleet that reports to one server."""
    centre, fleet, period = s.host(), s.many_hosts(s.count(3, 60)), s.choice([1, 2, 5, 10, 15, 30, 60, 120, 300])
    how, is_inward = s.choice(["ping", "udp", "connect", "fetch", "fetch"]), s.chance(0.4)
    ports = s.sample([80, 443, 22, 9100, 8080, 10050, 5666, 3306, s.odd_port()], s.choice([1, 1, 2, 4]))
    sizes, spread, stagger = (s.scale(40, 2e3), s.scale(40, 2e4)), s.choice([0, 0.01, 0.2]), s.choice([0.01, 1])
    for member in fleet:
        (src, dst), is_up = (member, centre) if is_inward else (centre, member), s.chance(0.93)
        first = s.uniform(0, period * stagger)
        for turn in range(max(2, min(40, 600 // len(fleet) // len(ports)))):
            time = first + turn * period + s.uniform(0, 0.02)
            if how in ("ping", "udp"):
                s.datagrams(time, (src, s.ephemeral(), dst, 161), (1, int(is_up)), (56, 56), protocol=1 if how == "ping" else 17)
                continue
            for port in ports:
                if is_up:
                    payload = (s.near(sizes[0], spread), s.near(sizes[1], spread)) if how == "fetch" else (0, 0)
                    s.session(time, src, dst, port, payload, 0.01)
                else:
                    s.knock(time, (src, s.ephemeral(), dst, port), "refused")


def busy_server(s: Scene) -> None:
    """Many clients, or a few proxies that stand for many."""
    server, flows = s.host(), s.count(50, 2500)
    clients, rate = s.many_hosts(max(1, int(flows / s.scale(1, 300)))), s.scale(0.2, 2000)
    port = s.choice([443, 443, 80, 80, 8080, 53, 53, 123, 25, 993, 3306, 5432, 445, 88, 389, 6379, s.odd_port()])
    sizes, spread, lost = (s.scale(200, 4e3), s.scale(500, 1e5)), s.uniform(0.4, 1.8), s.choice([0, 0.02, 0.12])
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
    rate = s.scale(0.5, 10) if protocol == 1 else s.scale(2, 1200 if is_one_way and protocol != 6 else 40_000)
    sources = s.many_hosts(s.choice([1, 1, 1, 2, 4, s.count(5, 60)]))
    port, size = s.choice([443, 514, 2055, 4500, 1194, 0, 0, 0]), s.scale(20, 1400) if rate < 300 else s.uniform(600, 1400)
    for source in sources * s.choice([1, 1, 2, 4]):
        out = int(s.near(rate * length / len(sources), 0.5)) + 1
        back, time = 0 if is_one_way else int(out * s.scale(0.02, 8)) + 1, s.uniform(0, length / 10)
        ends = (source, s.choice([s.ephemeral(), s.odd_port(), port or 443]), sink, port or s.odd_port())
        if protocol == 6:
            payload = s.choice([(out * size, back * s.scale(0.01, 100)), (out * s.scale(0.01, 30), back * 1400.0)])
            s.flow(time, ends, 6, ("OTH", "DadA" if back else "DA"), (out, back), payload, length)
        else:
            ends = ends if protocol != 50 else (source, 0, sink, 0)
            s.datagrams(time, ends, (out, out if protocol == 1 else back), (s.near(size, 0.2), s.scale(20, 1400)), length, protocol)


def upkeep(s: Scene) -> None:
    """Time, keep-alives, mail checks and discovery, on the dot and always alike, answered or not."""
    client, server, is_up = s.host(), s.host(), s.chance(0.8)
    udp_ports, tcp_ports = [123, 123, 161, 137, 514, 1900, 3478, 4500, 5060, 5351], [993, 110, 445, 389, 853, 5223, 8883, 9100, 502]
    port, period, wobble = s.choice([*udp_ports, *tcp_ports, 0]), s.scale(2, 1800), s.choice([0, 0.001, 0.05, 0.3])
    period = max(period, 30) if port in (993, 110, 445, 389) else period
    own, sizes, spread = s.choice([0, port]), (s.scale(30, 1500), s.scale(30, 6000)), s.choice([0, 0, 0.05, 0.4])
    time = 0.0
    for _ in range(s.count(10, 200)):
        time += s.near(period, wobble)
        ends = (client, own or s.ephemeral(), server, port)
        if port not in tcp_ports:
            s.datagrams(time, ends, (1, int(is_up)), (sizes[0] / 4, sizes[1] / 8), protocol=17 if port else 1)
        elif is_up:
            s.session(time, client, server, port, (s.near(sizes[0], spread), s.near(sizes[1], spread)), s.near(0.3, 0.3), turns=4)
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
            s.flow(time + 300 * len(s.conn), (client, 50_000, server, port), 6, ("OTH", "DadA"), (2, 1), (40, 40), s.round_trip)
        else:
            payload = (s.near(sizes[0], spread), s.near(sizes[1], spread))
            s.session(time, client, server, port, payload, s.near(length, 0.02 if how == "long poll" else 0.5), turns=3)


def administration(s: Scene) -> None:
    """Scripts and people that sign in again and again, and then do some work."""
    client, server = s.host(), s.host()
    port, service = s.choice([(22, "ssh"), (22, "ssh"), (21, "ftp"), (445, "smb"), (3389, "rdp"), (993, "ssl"), (3306, "-")])
    is_timer = s.chance(0.3)
    sizes, spread = (s.scale(4e3, 1e5), s.scale(4e3, 1e5)), s.choice([0, 0.05]) if is_timer else s.uniform(0.3, 2)
    rate, length = 1 / s.choice([60, 120, 300, 600]) if is_timer else s.scale(0.003, 3), s.scale(0.1, 100)
    for time in s.arrivals(s.count(8, 150), rate, "steady" if is_timer else ""):
        payload = (s.near(sizes[0], spread), s.near(sizes[1], spread))
        s.session(time, client, server, port, payload, s.near(length, spread + 0.1), service, 12)


def many_ports(s: Scene) -> None:
    """Passive FTP, traceroute, and the probing with which calls find a way through NAT."""
    client, server, how = s.host(), s.host(), s.choice(["ftp", "traceroute", "call", "call", "services"])
    first, alive, size, own = s.randint(10_000, 60_000), s.choice([0, 0.3, 0.9]), s.scale(16, 160), s.choice([0, s.ephemeral()])
    count = s.count(10, {"ftp": 400, "traceroute": 90, "call": 50, "services": 16}[how])
    for index, time in enumerate(s.arrivals(count, s.scale(0.1, 200))):
        if how == "ftp":
            s.session(time, client, server, first + index, (0, s.scale(100, 1e6)), s.scale(0.01, 3))
        elif how == "services":
            s.session(time, client, server, s.count(20, 50_000), (s.scale(100, 1e4), s.scale(100, 1e4)), s.scale(0.01, 30))
        elif how == "traceroute":
            s.datagrams(time, (client, own or s.ephemeral(), server, 33434 + index), (1, 0), (32, 0))
        else:
            tries, ends = s.count(1, 8), (client, own or s.ephemeral(), server, first + s.randrange(200))
            s.datagrams(time, ends, (tries, tries * s.chance(alive)), (s.near(size, 0.1), size), tries * 0.3)


def background(s: Scene) -> None:
    """What any public address gets all day. It is no flood, and no one source is worth an alert."""
    target, answer = s.host(), s.choice(["silence", "silence", "refused"])
    for time in s.arrivals(s.count(60, 1200), s.scale(0.02, 0.6), "random"):
        ends = (s.host(), s.ephemeral(), target, s.choice([23, 22, 445, 80, 3389, s.count(1, 65_000), s.count(1000, 65_000)]))
        if s.chance(0.85):
            s.knock(time, ends, answer, s.choice([1, 1, 1, 2]))
        else:
            s.datagrams(time, ends, (1, 0), (s.scale(4, 400), 0), protocol=s.choice([17, 17, 1]))


def errors(s: Scene) -> None:
    """The ICMP errors that a busy client, or a sender to a closed port, gets back."""
    target, length = s.host(), s.scale(1, 900)
    for source in s.many_hosts(s.choice([1, 2, s.count(3, 200)])):
        count = s.count(1, 2000) if s.hosts < 4 else s.count(1, 4)
        s.datagrams(s.uniform(0, length * 3), (source, 1, target, 4), (count, 0), (s.scale(28, 500), 0), count / s.scale(1, 50), 1)


def lookups(s: Scene) -> None:
    """Real service names, and those that CDNs, block lists and telemetry make up."""
    client, resolver, how = s.host(), s.host(), s.choice(["real", "real", "real", "cdn", "cdn", "list", "services"])
    real, length, shape = s.choice(s.hosts_by_domain), s.randint(6, 32), s.randrange(6)
    alphabet, tail = s.choice([HEX, BASE36, string.digits]), s.choice(["", ".cdn", ".metric", ".edge.prod", ".safeframe", ".us-east-1.elb"])

    def made_up() -> str:
        if how == "list":
            return ".".join(str(s.randrange(256)) for _ in range(4)) + ".zen"
        if how == "services":
            return f"_{s.choice(['ldap', 'kerberos', 'sip', 'gc'])}._tcp.{s.choice(['dc', 'site', 'pdc'])}{s.randrange(9)}._msdcs"
        return [
            f"rr{s.randrange(9)}---sn-{s.text(BASE36, 8)}",
            f"{s.choice(['img', 'e', 'a', 'node', 'pc-'])}{s.randrange(9999)}{tail}",
            "-".join(s.text(HEX, part) for part in (8, 4, 4, 4, 12)) + tail,
            f"ec2-{'-'.join(str(s.randrange(256)) for _ in range(4))}{tail}",
            s.text(alphabet, length) + tail,
            s.text(alphabet, length // 2 + 3) + tail,
        ][shape]

    count = s.count(10, 60 if how == "cdn" and shape in (2, 4) else 400)
    names = s.sample(real, min(count, len(real))) if how == "real" else [made_up() + ".example.com" for _ in range(count)]
    kinds = {"list": s.choice([["A"], ["A", "TXT"]]), "services": ["SRV"]}.get(how, s.choice([["A"], ["A", "AAAA"], ["A", "AAAA", "HTTPS"]]))
    for time in s.arrivals(int(len(names) * s.scale(1, 5)), s.scale(0.01, 20), s.choice(["random", "bursts"])):
        name = s.choice(names)
        for kind in kinds:
            s.query(time, client, resolver, name, kind)


# Each kind of scene, with how many of it a thousand benign scenes hold.
SCENES: list[tuple[Callable[[Scene], None], int]] = [
    (browsing, 80),
    (offline, 25),
    (peer_to_peer, 80),
    (server_list, 45),
    (outbound, 25),
    (monitoring, 40),
    (busy_server, 60),
    (streams, 125),
    (upkeep, 80),
    (web_polling, 160),
    (administration, 60),
    (many_ports, 60),
    (background, 20),
    (errors, 20),
    (lookups, 120),
]
