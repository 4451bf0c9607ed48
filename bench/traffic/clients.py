"""Benign clients that reach many hosts, ports or names, as scans and tunnels do."""

import string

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
        s.flow(
            s.uniform(0, 40),
            (client, s.ephemeral(), server, 443),
            6,
            course,
            packets,
            data,
            s.scale(0.01, 60),
        )
    for time in s.arrivals(s.count(20, 500), s.scale(0.02, 20), s.choice(["bursts", "random"])):
        server = servers[int(len(servers) * s.random() ** 2)]
        ends, payload = (client, s.ephemeral(), server, 443), (s.near(1500, spread / 2), s.near(size, spread))
        s.datagrams(
            time,
            (client, s.ephemeral(), resolver, 53),
            (1, int(s.chance(0.97))),
            (s.near(35, 0.2), s.near(110, 0.5)),
        )
        if server in blocked:
            s.knock(time, ends, "silence", tries)
        elif s.chance(quic):
            s.datagrams(
                time,
                ends,
                (6 + int(payload[1] / 6e3), 6 + int(payload[1] / 1200)),
                (400, 900),
                s.scale(0.1, 60),
            )
        else:
            port, service = (443, "ssl") if s.chance(0.8) else (80, "http")
            s.session(
                time,
                client,
                server,
                port,
                (0, 0) if s.chance(idle) else payload,
                s.scale(0.05, 120),
                service,
                3,
            )


def offline(s: Scene) -> None:
    """Apps that keep trying the same few servers while the network is down."""
    client, servers, tries = s.host(), s.many_hosts(s.count(2, 40)), s.randint(2, 7)
    answer = s.choice(["silence", "silence", "refused"])
    for time in s.arrivals(len(servers) * s.count(3, 15), s.scale(0.02, 3), s.choice(["bursts", "random"])):
        s.knock(
            time,
            (client, s.ephemeral(), s.choice(servers), s.choice([443, 443, 443, 80, 5228])),
            answer,
            tries,
        )


def peer_to_peer(s: Scene) -> None:
    client, own_port, usual = s.host(), s.odd_port(), s.choice([6881, 30303, 8333, 4001, 51413, 33033, 40001])
    on_usual, udp, alive = s.choice([0, 0.1, 0.4, 0.9]), s.choice([0, 0.5, 0.8, 1]), s.uniform(0.25, 0.9)
    if on_usual < 0.5 and s.chance(0.3):
        alive = s.uniform(0, 0.25)
    peers = [
        (peer, usual if s.chance(on_usual) else s.odd_port(), s.chance(alive))
        for peer in s.many_hosts(s.count(15, 800))
    ]
    size, spread, tries, inbound = (
        s.scale(20, 200),
        s.uniform(0.05, 0.6),
        s.randint(1, 5),
        s.choice([0, 0.1, 0.5]),
    )
    for time in s.arrivals(int(len(peers) * s.uniform(0.7, 2)), s.scale(0.1, 100)):
        peer, port, is_up = s.choice(peers)
        if s.chance(udp):
            ends = (peer, port, client, own_port) if s.chance(inbound) else (client, own_port, peer, port)
            count = s.count(1, 5)
            s.datagrams(
                time,
                ends,
                (count, count * is_up),
                (s.near(size, spread), s.near(200, 0.7)),
                (count - 1) * s.scale(0.1, 5),
            )
        elif is_up:
            s.session(
                time, client, peer, port, (s.scale(68, 2e4), s.scale(68, 1e6)), s.scale(0.2, 300), turns=4
            )
        else:
            s.knock(
                time, (client, s.ephemeral(), peer, port), s.choice(["silence", "silence", "refused"]), tries
            )


def server_list(s: Scene) -> None:
    """A resolver, a time client or a game asks many servers on one port, and most answer."""
    client, port = s.host(), s.choice([53, 53, 123, 443, 443, 3478, 27015, s.odd_port()])
    servers, alive = s.many_hosts(s.count(10, 400)), s.uniform(0.55, 1)
    sizes, spread, own = (
        (s.scale(20, 1200), s.scale(40, 1200)),
        s.choice([0, 0.2]),
        s.choice([0, s.ephemeral()]),
    )
    for time in s.arrivals(int(len(servers) * s.scale(1, 4)), s.scale(0.1, 500)):
        count, ends = s.count(1, 3), (client, own or s.ephemeral(), s.choice(servers), port)
        s.datagrams(
            time,
            ends,
            (count, count * s.chance(alive)),
            (s.near(sizes[0], spread), s.near(sizes[1], spread)),
            count - 1,
        )


def outbound(s: Scene) -> None:
    """A mail server, a crawler or a deployment tool has real sessions with many hosts."""
    client, (port, service) = (
        s.host(),
        s.choice([(25, "smtp"), (443, "ssl"), (80, "http"), (22, "ssh"), (445, "smb")]),
    )
    servers, alive, spread = s.many_hosts(s.count(10, 300)), s.uniform(0.7, 1), s.uniform(0.3, 1.5)
    for time in s.arrivals(int(len(servers) * s.scale(1, 3)), s.scale(0.05, 100)):
        if s.chance(alive):
            s.session(
                time,
                client,
                s.choice(servers),
                port,
                (s.near(6e3, spread), s.near(9e3, spread)),
                s.scale(0.1, 20),
                service,
                6,
            )
        else:
            s.knock(time, (client, s.ephemeral(), s.choice(servers), port), "silence", 3)


def many_ports(s: Scene) -> None:
    """Passive FTP, traceroute, and the probing with which calls find a way through NAT."""
    client, server, how = s.host(), s.host(), s.choice(["ftp", "traceroute", "call", "call", "services"])
    first, alive, size, own = (
        s.randint(10_000, 60_000),
        s.choice([0, 0.3, 0.9]),
        s.scale(16, 160),
        s.choice([0, s.ephemeral()]),
    )
    count = s.count(10, {"ftp": 400, "traceroute": 90, "call": 50, "services": 16}[how])
    for index, time in enumerate(s.arrivals(count, s.scale(0.1, 200))):
        if how == "ftp":
            s.session(time, client, server, first + index, (0, s.scale(100, 1e6)), s.scale(0.01, 3))
        elif how == "services":
            s.session(
                time,
                client,
                server,
                s.count(20, 50_000),
                (s.scale(100, 1e4), s.scale(100, 1e4)),
                s.scale(0.01, 30),
            )
        elif how == "traceroute":
            s.datagrams(time, (client, own or s.ephemeral(), server, 33434 + index), (1, 0), (32, 0))
        else:
            tries, ends = s.count(1, 8), (client, own or s.ephemeral(), server, first + s.randrange(200))
            s.datagrams(time, ends, (tries, tries * s.chance(alive)), (s.near(size, 0.1), size), tries * 0.3)


def lookups(s: Scene) -> None:
    """Real service names, and those that CDNs, block lists and telemetry make up."""
    client, resolver, how = (
        s.host(),
        s.host(),
        s.choice(["real", "real", "real", "cdn", "cdn", "list", "services"]),
    )
    real, length, shape = s.choice(s.hosts_by_domain), s.randint(6, 32), s.randrange(6)
    alphabet, tail = (
        s.choice([HEX, BASE36, string.digits]),
        s.choice(["", ".cdn", ".metric", ".edge.prod", ".safeframe", ".us-east-1.elb"]),
    )

    def made_up() -> str:
        if how == "list":
            return ".".join(str(s.randrange(256)) for _ in range(4)) + ".zen"
        if how == "services":
            service, place = s.choice(["ldap", "kerberos", "sip", "gc"]), s.choice(["dc", "site", "pdc"])
            return f"_{service}._tcp.{place}{s.randrange(9)}._msdcs"
        return [
            f"rr{s.randrange(9)}---sn-{s.text(BASE36, 8)}",
            f"{s.choice(['img', 'e', 'a', 'node', 'pc-'])}{s.randrange(9999)}{tail}",
            "-".join(s.text(HEX, part) for part in (8, 4, 4, 4, 12)) + tail,
            f"ec2-{'-'.join(str(s.randrange(256)) for _ in range(4))}{tail}",
            s.text(alphabet, length) + tail,
            s.text(alphabet, length // 2 + 3) + tail,
        ][shape]

    count = s.count(10, 60 if how == "cdn" and shape in (2, 4) else 400)
    names = (
        s.sample(real, min(count, len(real)))
        if how == "real"
        else [made_up() + ".example.com" for _ in range(count)]
    )
    kinds = {"list": s.choice([["A"], ["A", "TXT"]]), "services": ["SRV"]}.get(
        how, s.choice([["A"], ["A", "AAAA"], ["A", "AAAA", "HTTPS"]])
    )
    for time in s.arrivals(
        int(len(names) * s.scale(1, 5)), s.scale(0.01, 20), s.choice(["random", "bursts"])
    ):
        name = s.choice(names)
        for kind in kinds:
            s.query(time, client, resolver, name, kind)
