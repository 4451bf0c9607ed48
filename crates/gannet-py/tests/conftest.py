import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture
def command(tmp_path):
    """Runs the command line in the test's folder, and gives its JSON lines."""

    def run(*arguments):
        program = os.environ.get("GANNET", ROOT / "target/release/gannet")
        done = subprocess.run([program, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode < 2, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


@pytest.fixture
def flows():
    """A labelled table with a category, missing values, and a threat that sorts first."""
    random = np.random.default_rng(0)
    is_attack = random.random(600) < 0.25
    frame = pd.DataFrame(
        {
            "bytes": random.integers(0, 1000, 600) + 600 * is_attack,
            "seconds": np.where(random.random(600) < 0.1, np.nan, random.integers(0, 80, 600) / 8),
            "service": np.where(
                is_attack & (random.random(600) < 0.7), "SSH", random.choice(["http", "dns"], 600)
            ),
        }
    )
    return frame, pd.Series(np.where(is_attack, "attack", "normal"), name="label")


@pytest.fixture
def urls():
    forms = [
        "https://en.wikipedia.org/wiki/Gannet_{}",
        "hxxp://paypa1-secure-login{}[.]example/signin/verify.php",
        "https://www.google.com/url?q=https://bücher{}.example/",
        "not a URL {}",
        "https://bit.ly/{}",
    ]
    return [forms[row % 5].format(row) for row in range(20_000)]
