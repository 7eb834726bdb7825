import json

import pytest

from kage_py.records import Headers, Request
from kage_py.render.gate import only_reads


@pytest.mark.parametrize(
    ("method", "body", "reads"),
    [
        ("GET", None, True),
        ("OPTIONS", None, True),
        ("DELETE", None, False),
        ("PUT", {"query": "{ a }"}, False),
        ("POST", {"query": "{ a }"}, True),
        ("POST", {"query": "# all\n query Posts($n: Int) { posts(n: $n) { subscription } }"}, True),
        ("POST", {"query": "fragment F on P { id } query { p { ...F } }"}, True),
        ("POST", [{"query": "{ a }"}, {"query": "query { b }"}], True),
        ("POST", [{"query": "{ a }"}, {"query": "mutation { b }"}], False),
        ("POST", {"query": "query A { a } mutation B { b }", "operationName": "B"}, False),
        ("POST", {"query": "DELETE FROM posts"}, False),
        ("POST", {"query": {"match_all": {}}}, False),
        ("POST", {"extensions": {"persistedQuery": {"sha256Hash": "ab"}}}, False),
        ("POST", [], False),
        ("POST", None, False),
    ],
)
def test_what_only_reads(method, body, reads):
    sent = None if body is None else json.dumps(body).encode()
    assert only_reads(Request("https://example.com/api", method, Headers(), sent)) is reads
