import signal
import subprocess
import sys
import time

import joblib
import pytest
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

from fewer.errors import Stopped
from fewer.models.fitter import Fitter
from fewer.running.workers import Workers
from fewer.selection.posing import pose

WAITS_FOR_EVER = """
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
import polars
from fewer.running.workers import Workers

with Workers():
    try:
        threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        threading.Event().wait()
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_ends_a_wait_for_other_threads():
    ended = subprocess.run([sys.executable, "-c", WAITS_FOR_EVER], capture_output=True, text=True, timeout=120)
    assert ended.stdout == "interrupted\n"


def fit_many_times(fitter):
    for _ in range(3000):
        fitter.threads.check()
        time.sleep(0.01)


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
def test_the_clock_stops_a_task_between_its_fits_in_another_process():
    with Workers(2) as workers, pytest.raises(Stopped, match="max_time"):
        list(
            workers.run(
                Fitter(pose(GaussianNB(), *make_classification(random_state=0))),
                fit_many_times,
                [()],
                lambda: None,
                seconds_left=0.1,
            )
        )
