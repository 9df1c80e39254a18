import os
import sys
import threading

import pytest

from fuzzcore.errors import UserError
from fuzzcore.pool import map_grouped, map_ordered, open_executor


@pytest.mark.parametrize(("workers", "threads"), [(1, False), (3, True), (2, False)])
def test_results_keep_the_order_of_the_items(workers, threads):
    with open_executor(workers, threads=threads) as executor:
        assert list(map_ordered(executor, abs, range(0, -50, -1), 4)) == list(range(50))


def test_threads_really_run_at_once():
    all_here = threading.Barrier(3, timeout=60)
    with open_executor(3, threads=True) as executor:
        assert sorted(map_ordered(executor, lambda _: all_here.wait(), range(3), 3)) == [0, 1, 2]


def test_items_are_taken_no_faster_than_results():
    items = iter(range(100))
    with open_executor(2, threads=True) as executor:
        next(map_ordered(executor, abs, items, 4))
    assert next(items) <= 4


def test_a_dead_worker_is_a_clear_error():
    with pytest.raises(UserError, match="worker process died"), open_executor(2) as executor:
        list(map_ordered(executor, os._exit, [1], 1))


def test_a_scheduler_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UserError, match="dask extra"), open_executor(1, "tcp://127.0.0.1:1"):
        pass


def test_grouped_work_is_done_kind_by_kind_and_keeps_its_order():
    items, done = ["a1", "b1", "a2", "c1", "b2"], []

    def work(item):
        done.append(item)
        return item.upper()

    results = map_grouped(lambda grouped: map(work, grouped), items, lambda item: item[0])
    assert results == ["A1", "B1", "A2", "C1", "B2"]
    assert done == ["a1", "a2", "b1", "b2", "c1"]
