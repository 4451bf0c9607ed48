"""What the benchmarks share: the data, running gannet, and reporting against targets."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

# Settings that force old BLAS kernels would slow the peers. They are read when NumPy loads.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
THREADS = 2
for variable in ("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ[variable] = str(THREADS)

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
from numpy.typing import NDArray  # noqa: E402

ROOT = Path(__file__).resolve().parent.parent
GANNET = ROOT / "target/release/gannet"
MEASURE = ROOT / "target/release/examples/measure"
WORK = ROOT / "target/bench"
OUTPUT = WORK / "gannet.jsonl"
DATA = Path(os.environ.get("GANNET_DATA", ROOT.parent / "shared/data"))

Array: TypeAlias = NDArray[Any]
Figures = dict[str, Any]


def chosen(description: str, names: Sequence[str]) -> list[str]:
    """The parts of a benchmark that the command line names, or all of them."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of: {' '.join(names)}")
    parts: list[str] = parser.parse_args().parts
    if unknown := set(parts) - set(names):
        parser.error(f"unknown: {' '.join(unknown)}")
    return parts or list(names)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best(work: Callable[[], object], runs: int = 3) -> float:
    return min(timed(work)[0] for _ in range(runs))


class Usage(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


def run(*arguments: object) -> Usage:
    """Runs gannet with its output in `OUTPUT`. GNU time reports the memory, free of this process's own."""
    # Saving a model waits for the disk, and so for whatever the benchmark itself has written.
    os.sync()
    with OUTPUT.open("w") as out:
        command = ["time", "-f", "%U %S %M", str(GANNET), *map(str, arguments)]
        seconds, done = timed(
            lambda: subprocess.run(command, stdout=out, stderr=subprocess.PIPE, check=False)
        )
    if done.returncode > 1:
        raise RuntimeError(done.stderr.decode())
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return Usage(seconds, user + system, kilobytes / 1024)


def fastest(*arguments: object, runs: int = 3) -> float:
    return min(run(*arguments).seconds for _ in range(runs))


def gannet(*arguments: object) -> str:
    command = [str(GANNET), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass
class Arrays:
    """A table split in two, as files that gannet and the peers both read."""

    folder: Path

    @property
    def categorical(self) -> Array:
        return np.fromfile(self.folder / "categorical", np.uint32) == 1

    def features(self, part: str) -> Array:
        columns = np.fromfile(self.folder / f"{part}.x", np.float32)
        return np.ascontiguousarray(columns.reshape(len(self.categorical), -1).T)

    def labels(self, part: str) -> Array:
        return np.fromfile(self.folder / f"{part}.y", np.uint32).astype(np.int64)

    def save(
        self, x: Array, y: Array, test_x: Array, test_y: Array, categorical: Array | None = None
    ) -> "Arrays":
        self.folder.mkdir(parents=True, exist_ok=True)
        for part, features, labels in (("train", x, y), ("test", test_x, test_y)):
            np.ascontiguousarray(features.T, np.float32).tofile(self.folder / f"{part}.x")
            labels.astype(np.uint32).tofile(self.folder / f"{part}.y")
        flags = np.zeros(x.shape[1]) if categorical is None else categorical
        flags.astype(np.uint32).tofile(self.folder / "categorical")
        return self

    def measure(self, name: str, **settings: object) -> Figures:
        pairs = [f"{key}={value}" for key, value in settings.items()]
        output = subprocess.check_output([MEASURE, self.folder, name, *pairs])
        figures: Figures = json.loads(output)
        return figures

    def output(self, dtype: type) -> Array:
        return np.fromfile(self.folder / "gannet.out", dtype)


def _read(name: str) -> tuple[pd.DataFrame, pd.Series]:
    if name == "vrbancic":
        table = pd.read_csv(DATA / "tables/vrbancic/dataset_full.zip")
    elif name == "kdd":
        table = pd.read_csv(DATA / "tables/kdd99/kddcup.data_10_percent.gz", header=None)
    else:
        gannet("features", DATA / "url/train.csv.zst", "-o", WORK / "lexical.csv")
        table = pd.read_csv(WORK / "lexical.csv", engine="pyarrow").drop(columns="url")
        (WORK / "lexical.csv").unlink()
    return table.iloc[:, :-1], table.iloc[:, -1]


def arrays(name: str, rows: int | None = None) -> Arrays:
    """`vrbancic`, `kdd` or `urls`, split 75/25 by class; `rows` keeps that many to train on."""
    from sklearn.model_selection import train_test_split

    result = Arrays(WORK / f"{name}-{rows or 'all'}")
    if (result.folder / "categorical").exists():
        return result
    result.folder.mkdir(parents=True, exist_ok=True)
    if rows:
        whole = arrays(name)
        categorical = whole.categorical
        parts = [whole.features("train")[:rows], whole.features("test")]
        parts += [whole.labels("train")[:rows], whole.labels("test")]
    else:
        table, label = _read(name)
        categorical = np.array([not pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes])
        for column in table.columns[categorical]:
            commonest_first = table[column].value_counts().index
            table[column] = commonest_first.get_indexer(table[column])
        labels = pd.factorize(label, sort=True)[0]
        values = table.to_numpy(np.float32)
        parts = train_test_split(values, labels, test_size=0.25, stratify=labels, random_state=0)
    return result.save(parts[0], parts[2], parts[1], parts[3], categorical)


class Targets:
    """Prints each figure against its target, and exits with 1 if any is missed."""

    def __init__(self) -> None:
        self.missed = 0

    def check(self, what: str, detail: str, is_met: bool) -> None:
        self.missed += not is_met
        print(f"{'met   ' if is_met else 'MISSED'} {what:<52} {detail}", flush=True)

    def faster(self, what: str, ours: float, theirs: float, times: float, unit: str = "s") -> None:
        scale = {"s": 1, "ms": 1e3, "us": 1e6}[unit]
        detail = f"{ours * scale:.3g} against {theirs * scale:.3g} {unit}: {theirs / ours:.1f}x"
        self.check(what, f"{detail} (target {times:g}x)", theirs / ours >= times)

    def at_least(self, what: str, value: float, least: float) -> None:
        self.check(what, f"{value:.4f} (target {least:.4f})", value >= least)

    def at_most(self, what: str, value: float, most: float) -> None:
        self.check(what, f"{value:.4g} (limit {most:.4g})", value <= most)

    def finish(self) -> None:
        sys.exit(1 if self.missed else 0)


def main(description: str, parts: Mapping[str, Callable[[Targets], None]]) -> None:
    """Runs the parts of a benchmark that the command line names."""
    WORK.mkdir(parents=True, exist_ok=True)
    targets = Targets()
    for part in chosen(description, list(parts)):
        parts[part](targets)
    targets.finish()
