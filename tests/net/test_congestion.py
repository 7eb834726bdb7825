"""The limits of a host, against models of servers."""

import math
import random
from statistics import mean

import pytest

from kage_py.net.congestion import LatencyLimit, RefusalLimit


def mean_size(latency):
    """Over 600 answers after a quick first one. `latency` is given the number of the answer and the crowd."""
    limit, sizes = LatencyLimit(8), []
    limit.note_answer(math.inf, 1, latency(0, 1))
    for number in range(1, 600):
        sizes.append(limit.size)
        limit.note_answer(math.inf, limit.size, latency(number, limit.size))
    return mean(sizes)


@pytest.mark.parametrize(
    ("latency", "least"),
    [
        pytest.param(lambda n, crowd: 0.002 * crowd, 8, id="near"),
        pytest.param(lambda n, crowd: 0.3 + 0.002 * crowd, 8, id="far"),
        pytest.param(lambda n, crowd: 1.5 if n else 0.01, 7.8, id="only the home page is cached"),
        pytest.param(lambda n, crowd: 1.0 if n // 50 % 2 else 0.05, 7.5, id="slow sections"),
        pytest.param(lambda n, crowd: 0.3 * random.Random(n).lognormvariate(0, 0.7), 7.5, id="uneven"),
        pytest.param(lambda n, crowd: 0.3 * crowd if n < 100 else 1.0, 6, id="recovers and stays slow"),
    ],
)
def test_a_healthy_server_keeps_its_connections(latency, least):
    assert mean_size(latency) >= least


@pytest.mark.parametrize(("workers", "most"), [(1, 3), (2, 4)])
def test_a_server_that_only_queues_gets_fewer(workers, most):
    assert workers <= mean_size(lambda _, crowd: 0.3 * max(1, crowd / workers)) <= most


def test_refusals_lower_the_limit_until_the_server_copes_again():
    limit = RefusalLimit(8)
    limit.note_refusal("/a", 2)
    assert limit.size == 8
    limit.note_refusal("/b", 2)
    assert limit.size == 2
    for number in range(40):
        limit.note_answer(f"/{number}")
    assert limit.size == 8


def test_broken_pages_cost_no_connections():
    limit = RefusalLimit(8)
    for url in "abc":
        limit.note_refusal(url, 7)
        limit.note_error(url * 2, 7)
    for url in "abc":
        limit.note_broken(url)
    assert limit.size == 8
