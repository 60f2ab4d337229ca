import threading

import pytest

from omnisal.errors import UserError
from omnisal.report.stages import WAITING, run_stages


def test_results_and_errors_of_any_stage_are_reported_in_order_and_few_items_are_held():
    reported, held = [], []

    def refusing(stage, bad):
        def run(item, *_):
            held.append(item - len(reported))
            if item == bad:
                raise UserError(stage)
            return item

        return run

    def report(item, outcome):
        reported.append(str(outcome.exception()) if outcome.exception() else outcome.result())

    run_stages(range(50), refusing("read", 3), refusing("compute", 2), refusing("write", 1), report)
    assert reported == [0, "write", "compute", "read", *range(4, 50)]
    assert max(held) <= 2 * WAITING


def test_the_three_stages_run_at_once():
    meeting, reported = threading.Barrier(3, timeout=30), []

    def meeting_at(turn):
        def run(item, *_):
            if item == turn:
                meeting.wait()
            return item

        return run

    run_stages(range(4), meeting_at(2), meeting_at(1), meeting_at(0), lambda _, done: reported.append(done.result()))
    assert reported == [0, 1, 2, 3]


@pytest.mark.parametrize("stop", [KeyboardInterrupt, RuntimeError])
def test_a_stop_lets_the_current_write_end_and_leaves_no_thread(stop):
    begun, stopped, written, threads = threading.Event(), threading.Event(), [], set(threading.enumerate())

    def compute(item):
        if item == 1:
            begun.wait(30)
            stopped.set()
            raise stop

    def write(item, _):
        begun.set()
        stopped.wait(30)
        written.append(item)

    with pytest.raises(stop):
        run_stages(range(50), int, compute, write, print)
    assert written == [0]
    assert set(threading.enumerate()) <= threads
