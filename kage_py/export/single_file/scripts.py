"""The scripts of a single-file pack, and the policy that lets only them run.

They come from this kage and never from the mirror, so a mirror that someone has tampered with gains nothing.
"""

from functools import cache
from importlib.resources import files

from kage_py.mirror.search.pages import search_script
from kage_py.rewrite.sanitize import POLICY, replay_script, script_hash

# A colon keeps these names apart from those of the mirror's files.
ATTACH, REPLAY, SEARCH = "script:attach", "script:replay", "script:search"

_VIEWER_PARTS = ("archive.js", "notices.js", "documents.js", "frames.js", "navigation.js", "links.js")


@cache
def viewer() -> str:
    parts = "".join(f"{{\n{_source(name)}}}" for name in _VIEWER_PARTS)
    return f'\n"use strict";\n{{const viewer = (window.kageViewer = {{}});\n{parts}}}\n'


@cache
def page_scripts() -> dict[str, str]:
    """The scripts that pages run, by the name of their member."""
    return {ATTACH: _source("attach.js"), REPLAY: replay_script(), SEARCH: search_script(_source("search.js"))}


@cache
def policy_element() -> str:
    """The policy of a mirror's pages, with the pack's members in place of the files beside them."""
    hashes = " ".join(map(script_hash, (viewer(), *page_scripts().values())))
    policy = POLICY.replace("'self'", "blob:").replace("script-src 'none'", f"script-src {hashes}")
    return f'<meta http-equiv="Content-Security-Policy" content="{policy}">'


def _source(name: str) -> str:
    return (files(__package__) / "js" / name).read_text("utf-8")
