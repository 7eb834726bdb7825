"""The pool of worker processes."""

import asyncio
import os

import psutil
import pytest

from kage_py import concurrency
from kage_py.errors import Failed
from tests.support.mirror import tree
from tests.support.server import links


@pytest.mark.slow
def test_worker_processes_write_the_same_mirror_and_then_end(serve, clone, tmp_path, monkeypatch):
    pages = {f"/{n}/": links(f"/{(n + 1) % 150}/#top", "/gone") for n in range(150)}
    site, workers = serve({"/": links(*pages), **pages}), set()

    def watch(_):
        workers.update(each for each in psutil.Process().children() if "kage_py.worker" in " ".join(each.cmdline()))

    monkeypatch.setattr("kage_py.concurrency.cores", lambda: 2)
    shared = clone(site.url, out=tmp_path / "shared", progress=watch)
    monkeypatch.setattr("kage_py.concurrency.cores", lambda: 1)
    alone = clone(site.url, out=tmp_path / "alone", workers=1)
    assert [worker.is_running() for worker in workers] == [False, False]
    assert shared.result.pages == 151
    assert tree(shared.folder) == tree(alone.folder)


def test_a_dead_worker_is_replaced_and_a_deadly_job_fails_alone(monkeypatch):
    monkeypatch.setattr(concurrency, "_LOCAL_CALLS", 0)
    monkeypatch.setattr(concurrency, "cores", lambda: 2)
    workers = concurrency.ProcessPool()
    try:
        os.kill(first := workers.submit(os.getpid).result(), 9)
        assert workers.submit(os.getpid).result() != first
        with pytest.raises(Failed, match="worker process died"):
            workers.submit(os._exit, 9).result()
        assert workers.submit(abs, -1).result() == 1
    finally:
        workers.close()


def test_ranked_semaphore_serves_the_lowest_rank_and_loses_no_slot_to_a_cancellation():
    served = []

    async def main():
        semaphore = concurrency.RankedSemaphore(1)

        async def use(rank):
            async with semaphore.slot(rank):
                served.append(rank)

        async with semaphore.slot(0):
            tasks = {rank: asyncio.create_task(use(rank)) for rank in (5, 1, 4, 2, 3)}
            await asyncio.sleep(0)
            tasks[1].cancel()  # while it waits
        tasks[2].cancel()  # when it has just been given the slot
        await asyncio.wait(tasks.values(), timeout=10)

    asyncio.run(main())
    assert served == [3, 4, 5]
