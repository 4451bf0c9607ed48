"""Makes the built-in network model from public captures, simulated flows and recordings of test hosts."""

import csv
from dataclasses import dataclass
from pathlib import Path

from common import DATA, ROOT, WORK, gannet

from traffic.lab import record
from traffic.simulation import simulate

FOLDER = WORK / "network"
NETWORK = DATA / "network"
SETTINGS = ["trees=300", "leaves=48", "rate=0.07", "l2=10", "min_rows=30", "column_sample=0.5"]
# Real traffic is scarce beside the simulated, and counts for more.
REAL_WEIGHT = 4


@dataclass(frozen=True)
class Recording:
    """A capture with its label, or a log whose rows have theirs."""

    path: Path
    label: str = ""
    weight: float = REAL_WEIGHT


def labelled_rows(scenario: str, label: str, log: str = "conn") -> list[Recording]:
    """A copy of a Stratosphere log with only the rows of one label, if it has any."""
    found = []
    for source in NETWORK.glob(f"zeek-labelled/{scenario}-*/*{log}.log*"):
        lines = source.read_text(errors="replace").splitlines(keepends=True)
        if any(f"\t{label}\t" in line for line in lines):
            copy = FOLDER / f"{scenario}-{label.lower()}-{log}.log"
            copy.write_text("".join(line for line in lines if line.startswith("#") or f"\t{label}\t" in line))
            found.append(Recording(copy))
    return found


def attack_captures() -> list[Recording]:
    with (NETWORK / "attack-kinds.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["kinds"] != "optional"]
    return [Recording(NETWORK / "attack" / row["capture"], row["kinds"]) for row in rows]


def benign_captures() -> list[Recording]:
    return [Recording(path, "benign") for path in sorted(NETWORK.glob("benign/*.pcap*"))]


def public() -> list[Recording]:
    """Scenario 012 and the logs without labels are kept for testing."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    logs = [log for scenario in ("001", "008", "010", "011") for log in labelled_rows(scenario, "Benign")]
    return attack_captures() + benign_captures() + logs + labelled_rows("001", "Malicious")


def simulated() -> list[Recording]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    return [Recording(path, weight=1) for path in simulate(FOLDER, DATA / "url/train.csv.zst")]


def recorded() -> list[Recording]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    return [Recording(path, label) for path, label in record(FOLDER)]


def train(recordings: list[Recording], model: Path) -> str:
    listing = FOLDER / "captures.tsv"
    rows = [f"{each.path.resolve()}\t{each.label}\t{each.weight}\n" for each in recordings]
    listing.write_text("capture\tlabel\tweight\n" + "".join(rows))
    return gannet("train", listing, "-o", model, *(f"--set={setting}" for setting in SETTINGS))


if __name__ == "__main__":
    print(train(public() + simulated() + recorded(), ROOT / "crates/gannet-core/models/network.gannet"))
