import multiprocessing
import os
import signal
import threading
import time

import numpy as np
import pytest

import gannet

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.random((60_000, 40)), RANDOM.integers(0, 2, 60_000)


def work(urls):
    model = gannet.LeafwiseClassifier(trees=5).fit(X, Y)
    return gannet.scan(urls)["score"].sum(), gannet.score(urls[0]), model.predict_proba(X).sum(0).tolist()


def test_a_forked_child_works(urls):
    expected = work(urls)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(work, [urls, urls]).get(120) == [expected, expected]


@pytest.mark.parametrize(
    "endless",
    [
        lambda: gannet.LeafwiseClassifier(trees=100_000).fit(X, Y),
        lambda: gannet.MlpClassifier(updates=10**8, validation=0).fit(X, Y),
        lambda: gannet.DdqnClassifier(updates=10**8, validation=0).fit(X, Y),
        lambda: gannet.SvmClassifier(c=1000, kernel="rbf").fit(X, Y),
        lambda: gannet.TomekLinks().fit_resample(
            np.random.default_rng(1).random((600_000, 40)), Y.repeat(10)
        ),
    ],
)
def test_ctrl_c_stops_the_work_and_all_goes_on(endless):
    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer is a Python thread, so it fires only if the GIL is free.
    timer = threading.Timer(1.5, os.kill, [os.getpid(), signal.SIGINT])
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        endless()
    assert time.monotonic() - start < 15
    spent = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - spent < 0.1, "the threads are at rest"
    assert gannet.LeafwiseClassifier(trees=2).fit(X[:99], Y[:99]).predict(X).shape == Y.shape
