"""Writes the simulated scenes as labelled Zeek logs."""

import csv
import io
import subprocess
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from . import clients, floods, intrusions, polling, scans, servers
from .scene import CONN_FIELDS, DNS_FIELDS, Scene

# Each kind of scene, with its label and how many of it a round holds. A round is one pair of logs.
SCENES: list[tuple[Callable[[Scene], None], str, int]] = [
    (clients.browsing, "benign", 80),
    (clients.offline, "benign", 25),
    (clients.peer_to_peer, "benign", 80),
    (clients.server_list, "benign", 45),
    (clients.outbound, "benign", 25),
    (polling.monitoring, "benign", 40),
    (servers.busy_server, "benign", 60),
    (servers.streams, "benign", 125),
    (polling.upkeep, "benign", 80),
    (polling.web_polling, "benign", 160),
    (polling.administration, "benign", 60),
    (clients.many_ports, "benign", 60),
    (servers.background, "benign", 20),
    (servers.errors, "benign", 20),
    (clients.lookups, "benign", 120),
    (scans.port_scan, "scan", 60),
    (scans.sweep, "scan", 70),
    (floods.packet_flood, "flood", 50),
    (floods.stream_flood, "flood", 25),
    (floods.reflection, "flood", 55),
    (floods.request_flood, "flood", 25),
    (intrusions.guessing, "brute_force", 90),
    (intrusions.form_guessing, "brute_force", 15),
    (intrusions.beacon, "beacon", 90),
    (intrusions.dns_tunnel, "dns_tunnel", 50),
]
ROUNDS = 12


def service_hosts(corpus: Path) -> list[list[str]]:
    """The benign service names of the URL training corpus, for each domain that has ten or more."""
    text = subprocess.check_output(["zstd", "-dc", corpus], text=True, errors="replace")
    rows = "\n".join(line for line in text.split("\n") if line.endswith(("service-hosts", "service-hosts\r")))
    by_domain = defaultdict(list)
    for host, *_ in csv.reader(io.StringIO(rows)):
        by_domain[".".join(host.split(".")[-2:])].append(host)
    return [hosts for hosts in by_domain.values() if len(hosts) >= 10]


def _write_round(folder: Path, hosts: list[list[str]], number: int) -> list[Path]:
    plays = [(play, label) for play, label, count in SCENES for _ in range(count)]
    paths = [folder / f"simulated-{number}-{log}.log" for log in ("conn", "dns")]
    with paths[0].open("w") as conn, paths[1].open("w", encoding="utf-8") as dns:
        for log, fields in ((conn, CONN_FIELDS), (dns, DNS_FIELDS)):
            log.write("\t".join(["#fields", *fields.split()]) + "\n")
        for index, (play, label) in enumerate(plays, number * len(plays)):
            scene = Scene(index, label, hosts)
            play(scene)
            conn.writelines(scene.conn)
            dns.writelines(scene.dns)
    return paths


def simulate(folder: Path, corpus: Path) -> list[Path]:
    with ProcessPoolExecutor() as pool:
        rounds = pool.map(partial(_write_round, folder, service_hosts(corpus)), range(ROUNDS))
        return [path for paths in rounds for path in paths]
