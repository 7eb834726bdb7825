"""The lines of --url-list, as people write them."""

import pytest

from kage_py.errors import UsageError
from kage_py.options import parse_options

URL = "https://example.com/docs/intro"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (file := tmp_path / "urls.txt").write_text(text, "utf-8")
        return parse_options({"url_list": file}).url_list

    return read


@pytest.mark.parametrize(
    "line",
    [
        *("{}  A title", "{}\tA title", "{} # a note", "{} | A title", "{} - A title", "{} (old)", "{}, A title"),
        *('{},"A, title"', '"{}",Title', "{};;", "<{}> Title", "- {}", "2. {}", "- [A title]({})"),
    ],
)
def test_a_title_or_comment_is_passed_over(read, line):
    assert read(f"a.test\nb.test\n{line.format(URL)}\n") == ("a.test", "b.test", URL)


def test_a_single_space_starts_a_title_after_a_whole_address_or_where_most_lines_have_one(read):
    assert read(f"{URL} The start\n{URL}/2 More\nc.test") == (URL, f"{URL}/2", "c.test")
    assert read(f"a.test\nb.test\n{URL}.html Intro") == ("a.test", "b.test", f"{URL}.html")


@pytest.mark.parametrize("url", [f"{URL}?a=1,2;b#top", f"{URL}_(old)", "localhost:3000", "wiki/a", "http://[::1]/"])
def test_an_address_stays_as_it_is(read, url):
    assert read(url) == (url,)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"URL,Title\n{URL},Intro", "line 1 .* does not start with an address"),
        (f"# pages\n\nThe start {URL}", "line 3 .* does not start with an address"),
        (f"a.test\nb.test\n{URL}/Main Page", "line 3 .* %20"),
        (f"{URL}/My File.pdf", "line 1 .* %20"),
        (f"{URL},The start", "line 1 .* %20"),
        (f"{URL} {URL}/2", "line 1 .* two addresses"),
    ],
)
def test_a_line_that_is_unclear_is_refused_by_its_number(read, text, words):
    with pytest.raises(UsageError, match=words):
        read(text)
