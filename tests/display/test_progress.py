import sys
from copy import deepcopy
from io import StringIO
from types import SimpleNamespace

import pytest
from rich.console import Console

from fewer.display import progress
from fewer.display.progress import ProgressDisplay, describe
from fewer.running.budget import Progress


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "monotonic", lambda: clock.now)
    return clock


def at(fraction):
    return Progress("forward", 1200, -0.25, 3, fraction, "neg_mean_squared_error")


def test_the_line_has_stage_score_size_and_time_left():
    assert (
        describe(at(0.5), 200)
        == "50% · 3 min left · forward · best: 3 columns, optimistic MSE 0.250 · 1,200 evaluations"
    )
    assert describe(Progress("timing", 0, None, None, None), None) == "timing"


def test_a_log_gets_a_few_plain_lines_with_an_estimate(clock):
    log = StringIO()
    with ProgressDisplay(Console(file=log, force_terminal=False)) as display:
        for second in range(30):
            clock.now = 100.0 + second  # the wait before the first report is no part of the pace
            assert display(at(second / 100)) is None
    first, second, third = log.getvalue().splitlines()
    assert first.startswith("0% · forward")
    assert second.startswith("10% · 90 s left")
    assert third.startswith("20% · 80 s left")


def test_a_terminal_gets_one_line_that_is_erased_at_the_end():
    screen = StringIO()
    with ProgressDisplay(Console(file=screen, force_terminal=True, force_interactive=True, _environ={})) as display:
        display(at(0.5))
    assert "MSE 0.250" in screen.getvalue()
    assert screen.getvalue().endswith("\x1b[2K")
    assert "\x1b[?25h" in screen.getvalue()  # the cursor is back


def test_a_notebook_gets_one_output_that_is_updated(monkeypatch):
    shown = []

    class DisplayHandle:
        def display(self, content, raw):
            shown.append(content["text/plain"])

        def update(self, content, raw):
            shown[-1] = content["text/plain"]

    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(DisplayHandle=DisplayHandle))
    with ProgressDisplay(Console(force_jupyter=True)) as display:
        display(at(0.5))
        assert shown == [describe(at(0.5), None)]
    assert shown == [""]


def test_copies_of_a_selector_share_the_display():
    display = ProgressDisplay()
    assert deepcopy([display])[0] is display
