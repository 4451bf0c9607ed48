"""Writes the simulated scenes as labelled Zeek logs."""

import csv
import io
import subprocess
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from . import attacks, benign
from .scene import CONN_FIELDS, DNS_FIELDS, Scene

# Each round has a thousand benign scenes and their share of attacks, and is one pair of logs.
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
    plays = [(play, "benign") for play, count in benign.SCENES for _ in range(count)]
    plays += [(play, label) for play, label, count in attacks.SCENES for _ in range(count)]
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
