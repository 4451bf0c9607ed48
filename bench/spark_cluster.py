"""The Python package on a standalone Spark cluster of two workers on loopback. It needs Java."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common import DATA, GANNET, Targets, chosen, pd, timed

import pyspark
from gannet.spark import scan_parquet
from pyspark.sql import SparkSession

FILES = 24
# Makes every Python process of the cluster note the models that it loads.
NOTE_LOADS = """import logging
logging.getLogger("gannet.spark").setLevel(logging.INFO)
logging.getLogger("gannet.spark").addHandler(logging.FileHandler({!r}, delay=True))
"""


def wait_until(what: str, is_done: Callable[[], Any]) -> None:
    deadline = time.monotonic() + 180
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.05)


def end(process: subprocess.Popen[bytes]) -> None:
    """Kills a process that was started here, with its executors."""
    if process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def cluster(folder: Path) -> Iterator[tuple[SparkSession, list[subprocess.Popen[bytes]]]]:
    home = Path(pyspark.__file__).parent
    (folder / "sitecustomize.py").write_text(NOTE_LOADS.format(str(folder / "loads.log")))
    os.environ.update(SPARK_HOME=str(home), PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_DIRS=str(folder))
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1")
    os.environ["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    master = f"spark://127.0.0.1:{port}"
    with contextlib.ExitStack() as stack:

        def start(role: str, log: Path, ready: str, *options: object) -> subprocess.Popen[bytes]:
            command = [home / "bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1"]
            process = subprocess.Popen(
                [str(word) for word in (*command, "--webui-port", 0, *options)],
                stdout=stack.enter_context(log.open("w")),
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            stack.callback(end, process)
            wait_until(f"{role} did not start", lambda: ready in log.read_text())
            return process

        start("master.Master", folder / "master.log", "ALIVE", "--port", port)
        options = ["--cores", 1, "--memory", "2g", master]
        workers = [
            start("worker.Worker", folder / f"{n}.log", "Successfully registered", "-d", folder / n, *options)
            for n in ("first", "second")
        ]
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.cores.max": 2,
            "spark.executorEnv.PYTHONPATH": str(folder),
            # One task for each file.
            "spark.sql.files.openCostInBytes": "128m",
        }
        spark = SparkSession.builder.master(master).config(map=settings).getOrCreate()
        stack.callback(spark.stop)
        yield spark, workers


def write_urls(folder: Path, rows: int, files: int) -> pd.DataFrame:
    """URLs of the training corpus, 1% of them malicious, as a Parquet folder."""
    corpus = pd.read_csv(DATA / "url/train.csv.zst", engine="pyarrow", usecols=["url", "label"])
    is_benign = corpus["label"].isin([0, "benign"])
    sides = [(is_benign, rows - rows // 100), (~is_benign, rows // 100)]
    urls = pd.concat(corpus["url"][side].sample(count, replace=True, random_state=0) for side, count in sides)
    table = pd.DataFrame({"id": range(rows), "url": urls.sample(frac=1, random_state=0).array})
    folder.mkdir()
    for part in range(files):
        table[part::files].to_parquet(folder / f"{part}.parquet", index=False)
    return table


def rate(spark: SparkSession, folder: Path, targets: Targets) -> None:
    rows = len(write_urls(folder / "many", 2_000_000, 4))
    spark.range(1000).selectExpr("concat(id, '.example') as url").write.parquet(str(folder / "few"))
    scan_parquet(spark, folder / "few", folder / "warm")
    seconds, _ = timed(lambda: scan_parquet(spark, folder / "many", folder / "many.out"))
    targets.at_least("URLs a second, against a billion a day", rows / seconds, 1e9 / 86_400)


def kill(spark: SparkSession, worker: subprocess.Popen[bytes], folder: Path, targets: Targets) -> None:
    write_urls(folder / "urls", 240_000, FILES).to_parquet(folder / "all.parquet")
    with ThreadPoolExecutor() as background:
        job = background.submit(scan_parquet, spark, folder / "urls", folder / "scanned")

        def finished() -> int:
            return len(list(folder.glob("scanned/_temporary/0/task_*")))

        def loads() -> list[str]:
            return (folder / "loads.log").read_text().splitlines()

        wait_until("the job made no progress", lambda: job.done() or (finished() >= 4 and len(loads()) >= 2))
        before = finished()
        end(worker)
        job.result()
    targets.check("a worker was killed mid-job", f"after {before} of {FILES} tasks", 0 < before < FILES)
    targets.at_most("loads of the model, on two workers", len(loads()), 2)

    with subprocess.Popen([GANNET, "scan", folder / "all.parquet"], stdout=subprocess.PIPE) as scan:
        theirs = pd.read_json(scan.stdout, lines=True, precise_float=True)
    ours = pd.read_parquet(folder / "scanned").sort_values("id", ignore_index=True)
    for table in (ours, theirs):
        table["reasons"] = [
            [r["text"] for r in own] if hasattr(own, "__len__") else [] for own in table["reasons"]
        ]
    columns = ["url", "host", "judged", "score", "verdict", "reasons"]
    is_same = all(ours[name].fillna("").tolist() == theirs[name].fillna("").tolist() for name in columns)
    targets.check("the rows are those of `gannet scan`", f"{len(ours)} against {len(theirs)} rows", is_same)


if __name__ == "__main__":
    parts, results = chosen(__doc__, ["rate", "kill"]), Targets()
    with tempfile.TemporaryDirectory() as scratch, cluster(Path(scratch)) as (session, processes):
        if "rate" in parts:
            rate(session, Path(scratch), results)
        if "kill" in parts:
            kill(session, processes[0], Path(scratch), results)
    results.finish()
