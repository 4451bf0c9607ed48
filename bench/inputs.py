"""URLs in every kind of input, and through Squid's helper, beside Python with CatBoost on both cores."""

import email
import email.message
import html
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import chain
from multiprocessing import Pool
from pathlib import Path

from common import DATA, GANNET, THREADS, WORK, Targets, best, fastest, main, pd, timed

import polars as pl
import urls as peers

LINK = re.compile(r"https?://[^\s\"'<>]+")
PROSE = "The figures for the quarter are in, and the minutes of the meeting follow below. " * 3


@cache
def corpus() -> list[str]:
    """URLs that the model never saw, one in a hundred of them phishing. It also trains the peer."""
    rows = pd.read_csv(DATA / "url/train.csv.zst", engine="pyarrow")
    peers.scorer = peers.catboost(rows.sample(peers.PEER_TRAINING_ROWS, random_state=0))
    table = pd.read_csv(DATA / "url/test.csv.zst")
    benign, malicious = (table["url"][table["label"] == label] for label in ("benign", "malicious"))
    chosen = pd.concat([benign, malicious.sample(len(benign) // 99, random_state=0)]).sample(
        frac=1, random_state=0
    )
    return [url if "://" in url else f"https://{url}" for url in chosen]


def message(number: int, links: list[str]) -> str:
    mail = email.message.EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "desk@example.org", "team@example.org", f"Report {number}"
    mail.set_content("".join(f"{PROSE}{link}\n" for link in links))
    mail.add_alternative(page(links), subtype="html", cte="quoted-printable")
    if number % 10 == 0:
        mail.add_attachment(bytes(range(256)) * 400, "image", "png", filename="chart.png")
    return f"From desk@example.org Mon Jan  5 09:00:00 2026\n{mail}\n"


def page(links: list[str]) -> str:
    return "<html><body>\n" + "".join(
        f'<p>{PROSE}<a href="{html.escape(link)}">more</a></p>\n' for link in links
    )


def in_mail(text: str) -> list[str]:
    parts = (part for part in email.message_from_string(text).walk() if part.get_content_maintype() == "text")
    bodies = (bytes(part.get_payload(decode=True)).decode() for part in parts)  # type: ignore[arg-type]
    return list({html.unescape(link) for body in bodies for link in LINK.findall(body)})


def in_page(line: str) -> list[str]:
    return [html.unescape(link) for link in LINK.findall(line)]


def in_list(line: str) -> list[str]:
    return [line]


def in_log(line: str) -> list[str]:
    return [line.split()[6]]


def peer_batch(find: Callable[[str], list[str]], records: list[str]) -> str:
    return peers.to_json_lines(list(chain.from_iterable(map(find, records))))


def peer_scan(path: Path, find: Callable[[str], list[str]]) -> None:
    records = [
        record for record in path.read_text().split("\nFrom desk" if find is in_mail else "\n") if record
    ]
    size = min(len(records) // THREADS + 1, 5000)
    batches = (records[at : at + size] for at in range(0, len(records), size))
    with Pool(THREADS) as pool, (WORK / "peer.jsonl").open("w") as out:
        out.writelines(pool.imap(partial(peer_batch, find), batches))


def lines(texts: Iterable[str]) -> str:
    return "".join(f"{text}\n" for text in texts)


def files(targets: Targets) -> None:
    urls = corpus()
    request = "{}.000 12 192.0.2.{} TCP_MISS/200 512 GET {} - HIER_DIRECT/198.51.100.1 text/html".format
    requests = (
        request(1_700_000_000 + at, at % 250, url.replace(" ", "%20")) for at, url in enumerate(urls * 5)
    )
    inputs: dict[str, tuple[str, Callable[[str], list[str]], list[str]]] = {
        "unseen.txt": (lines(urls * 5), in_list, []),
        "2-kB-urls.txt": (lines(f"{url}?q={'abc123-' * 290}" for url in urls[:20_000]), in_list, []),
        "500-kB-urls.txt": (lines(f"{url}?q={'abc123-' * 70_000}" for url in urls[:100]), in_list, []),
        "prose.txt": (lines(PROSE + url for url in urls), LINK.findall, ["--input-format", "text"]),
        "page.html": (page(urls[:40_000]).replace("<html><body>\n", ""), in_page, []),
        "large.mbox": ("".join(message(at, urls[at : at + 10]) for at in range(10_000)), in_mail, []),
        "access.log": (lines(requests), in_log, []),
    }
    for name, (text, find, options) in inputs.items():
        (path := WORK / name).write_text(text)
        theirs = best(partial(peer_scan, path, find), 1)
        targets.faster(f"{name}, {len(text) / 1e6:.0f} MB", fastest("scan", path, *options), theirs, 2)
        outputs = {
            "unseen.txt": ["--format=csv", "--format=table"],
            "access.log": ["--format=eve", "--format=ecs", "--all", "--group-by=domain"],
        }
        for option in outputs.get(name, []):
            targets.faster(f"  with {option}", fastest("scan", path, option), theirs, 2)
        if name == "unseen.txt":
            targets.faster(
                "  with --explain, which the peer does not do", fastest("scan", path, "--explain"), theirs, 1
            )


def sensor_log(name: str, fields: list[str], targets: Targets) -> None:
    """The peers detect nothing: Python parses each line, and Polars counts each source's targets."""
    sample = (DATA / "network/formats" / name).read_text().splitlines(keepends=True)
    head, rows = ([line for line in sample if line.startswith("#") == side] for side in (True, False))
    repeats = 100_000_000 // sum(map(len, rows))
    (path := WORK / name).write_text("".join(head[:8] + rows * repeats))

    def count() -> pl.DataFrame:
        layout = {"separator": "\t", "comment_prefix": "#", "has_header": False, "infer_schema": False}
        table = pl.scan_csv(path, new_columns=head[6].split()[1:], **layout) if head else pl.scan_ndjson(path)
        return table.group_by(fields[0]).agg(pl.col(fields[1:]).n_unique()).collect()

    ours, counting = fastest("scan", path), best(count)
    print(f"       {name}, {len(rows) * repeats:,} lines: {ours:.2f} s; Polars counts in {counting:.2f} s")
    parse = partial(str.split, sep="\t") if head else json.loads
    theirs = best(lambda: all(map(parse, rows * repeats)), 1)
    targets.faster(f"{name} against Python parsing its lines", ours, theirs, 1)


def sensor_logs(targets: Targets) -> None:
    for name in ("zeek-conn-tsv.log", "zeek-conn-json.log"):
        sensor_log(name, ["id.orig_h", "id.resp_h", "id.resp_p"], targets)
    sensor_log("suricata-eve.json", ["src_ip", "dest_ip", "dest_port"], targets)


def round_trip(command: list[str], requests: list[bytes]) -> float:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as helper:
        source, sink = helper.stdout, helper.stdin
        assert source and sink
        return best(lambda: [sink.write(request) and source.read(4096) for request in requests]) / len(
            requests
        )


def squid(targets: Targets) -> None:
    """One request at a time, as on an idle proxy; and all at once, as on a busy one."""
    urls = [url.replace(" ", "%20") for url in corpus()]
    requests = [f"{channel % 100} {url} -\n".encode() for channel, url in enumerate(urls)]
    in_step, pipes = (round_trip(command, requests[:5000]) for command in ([str(GANNET), "squid"], ["cat"]))
    print(f"       the pipes alone, which the peer is spared, take {pipes * 1e6:.0f} us a request")
    theirs = best(lambda: [peers.scorer([url]) for url in urls[:1000]]) / 1000
    targets.faster("Squid's helper, a request at a time", in_step, theirs, 2, "us")
    everything = b"".join(requests * 5)
    ours = best(
        lambda: subprocess.run([GANNET, "squid"], input=everything, stdout=subprocess.DEVNULL, check=True)
    )
    theirs = timed(lambda: [peers.scorer(urls[at : at + 100]) for at in range(0, len(urls), 100)])[0]
    targets.faster("Squid's helper, with requests waiting", ours / len(urls) / 5, theirs / len(urls), 2, "us")


def start(targets: Targets) -> None:
    (path := WORK / "one.eml").write_text(message(0, corpus()[:10]).partition("\n")[2])
    theirs = best(lambda: subprocess.run([sys.executable, "-c", "import catboost"], check=True))
    capture = next((DATA / "network/benign").glob("*.pcap"))
    for what, arguments in (("URL", "https://example.com/"), ("message", path), ("small capture", capture)):
        targets.faster(
            f"one {what}, against importing CatBoost", fastest("scan", arguments, runs=9), theirs, 2, "ms"
        )


if __name__ == "__main__":
    main(__doc__, {"files": files, "sensor-logs": sensor_logs, "squid": squid, "start": start})
