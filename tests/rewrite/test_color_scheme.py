"""Pinning CSS to one colour scheme."""

import pytest

from kage_py.rewrite.color_scheme import pin_css, pinned_scheme, with_scheme


@pytest.mark.parametrize(
    ("css", "pinned"),
    [
        ("@media screen and ( Prefers-Color-Scheme : DARK ){}", "@media screen and (min-width:0px){}"),
        ("@import 'a.css' (prefers-color-scheme:light);", "@import 'a.css' (max-width:0px);"),
        (":root{color-scheme: light dark !important}", ":root{color-scheme:dark!important}"),
        ("color-scheme:dark light", "color-scheme:dark"),
    ],
)
def test_queries_and_offers_are_pinned(css, pinned):
    assert pin_css(css, "dark") == pinned


@pytest.mark.parametrize(
    "css",
    [
        "p{color-scheme:only light}",
        'source[media="(prefers-color-scheme: dark)"]{color:red}',
        "/* (prefers-color-scheme: dark) */",
        r".\[\@media\(prefers-color-scheme\:dark\)\]{color:red}",
    ],
)
def test_other_mentions_stay(css):
    assert pin_css(css, "dark") == css


def test_the_option_wins_over_pages_of_an_earlier_run():
    assert pinned_scheme(with_scheme(frozenset({"scheme=light"}), "dark")) == "dark"
