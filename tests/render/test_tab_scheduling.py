"""How waiting pages are dealt out to tabs."""

import asyncio
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kage_py.concurrency import cancel_all
from kage_py.render.network import ServerWait
from kage_py.render.tab_queue import TabQueue


async def ticks(count):
    for _ in range(count):
        await asyncio.sleep(0)


async def deal(tabs, lengths, cancellations=()):
    """The pages that each tab showed. Taking one more tab than there are raises."""
    queue, free = TabQueue(tabs, tabs, lambda: False), [[] for _ in range(tabs)]

    async def show(page, length):
        async with queue.slot():
            (tab := free.pop()).append(page)
            try:
                await ticks(length)
            finally:
                free.append(tab)

    tasks = [asyncio.create_task(show(*each)) for each in enumerate(lengths)]
    for page, delay in cancellations:
        await ticks(delay)
        tasks[page % len(tasks)].cancel()
    await asyncio.wait(tasks, timeout=10)
    for task in tasks:
        assert task.cancelled() or task.result() is None
    return free


def test_a_tab_shows_neighbours_one_after_another():
    shown = asyncio.run(deal(3, [100 + page * 37 % 90 for page in range(90)]))
    steps = [after - before for tab in shown for before, after in pairwise(tab)]
    assert steps.count(1) > 0.6 * len(steps)


def test_a_page_that_hangs_holds_up_no_other():
    assert min(asyncio.run(deal(2, [10_000, *[5] * 30])), key=len) == [0]


@given(
    st.integers(1, 4),
    st.lists(st.integers(0, 6), min_size=1, max_size=30),
    st.lists(st.tuples(st.integers(0, 29), st.integers(0, 4)), max_size=10),
)
def test_every_page_is_shown_once_whichever_others_are_cancelled(tabs, lengths, cancellations):
    shown = sorted(page for tab in asyncio.run(deal(tabs, lengths, cancellations)) for page in tab)
    cancelled = {page % len(lengths) for page, _ in cancellations}
    assert [page for page in shown if page not in cancelled] == sorted(set(range(len(lengths))) - cancelled)


@pytest.mark.parametrize(("has_capacity", "expected"), [(False, 2), (True, 5)])
def test_more_tabs_are_lent_only_while_they_are_of_use(has_capacity, expected):
    async def count_open():
        queue, opened = TabQueue(2, 5, lambda: has_capacity), []

        async def page():
            async with queue.slot():
                opened.append(1)
                await asyncio.Event().wait()

        pages = [asyncio.create_task(page()) for _ in range(9)]
        while len(opened) < expected:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.2)
        count = len(opened)
        await cancel_all(pages)
        return count

    assert asyncio.run(count_open()) == expected


def test_only_a_lasting_wait_for_the_server_counts(monkeypatch):
    clock, wait = SimpleNamespace(now=0.0), ServerWait()
    monkeypatch.setattr("kage_py.render.network.time", SimpleNamespace(monotonic=lambda: clock.now))
    with wait.counting():
        assert wait.slow_requests == 0
        clock.now = 1.0
        with wait.counting():
            assert (wait.slow_requests, wait.seconds) == (2, 1.0)
        clock.now = 3.0
    clock.now = 10.0
    assert (wait.slow_requests, wait.seconds) == (0, 3.0)
