"""Removes from a page all that could run code, reach the network by itself or give away a secret.

A Content-Security-Policy backs this up. The only script that it may allow is our own replay.js, for controls.
"""

import re
from base64 import b64encode
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files

from selectolax.lexbor import LexborNode

from kage_py.credentials import is_credential_name, may_be_token, names_forgery_token
from kage_py.records import Role
from kage_py.rewrite.html import Document, empty, is_scope, link_role, parse_element, prepend

POLICY = (
    "default-src 'self' data:; style-src 'self' data: 'unsafe-inline'; script-src 'none'; "
    "connect-src 'none'; form-action 'none'; base-uri 'none'"
)
# Most of these load or run something. `integrity`, `crossorigin` and `sandbox` make assets fail from file://.
_UNWANTED = {
    *("ping", "attributionsrc", "browsingtopics", "srcdoc", "manifest", "nonce", "imagesrcset", "xml:base"),
    *("archive", "codebase", "classid", "longdesc", "lowsrc", "dynsrc", "integrity", "crossorigin", "sandbox", "csp"),
}
_ODD_NAME = re.compile(r"""[<"'=]""")
_HARMLESS_PRAGMAS = ("content-language", "default-style")

RECORDING = "data-kage-controls"
STRUCTURED_DATA = "data-kage-json-ld"  # on the template that stands for such a script, so that `kage diff` can read it


def sanitize(document: Document, *, replays: bool = False) -> None:
    """With `replays`, the page keeps the recording of its controls and gets the script that plays it."""
    holder = document.head.css_first(f"template[{RECORDING}]") if replays else None
    recording = holder and holder.attrs.sget(RECORDING)
    if not recording:
        document.drop_recording()
    for scope in document.scopes:
        sanitize_scope(scope)
    policy = POLICY
    if recording:
        _add_replay_script(document, recording)
        policy = POLICY.replace("script-src 'none'", f"script-src {script_hash(replay_script())}")
    # The policy binds only what follows it, and the charset must be in the first 1,024 bytes.
    prepend(document.head, parse_element(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'))
    prepend(document.head, parse_element('<meta charset="utf-8">'))


def sanitize_scope(scope: LexborNode) -> None:
    special: list[LexborNode] = []
    wanted: set[str] = set()
    for node in scope.traverse():
        if node.tag in _HANDLERS:
            special.append(node)
        if not wanted.issuperset(names := node.attributes):
            for name in names:
                if is_unwanted_attribute(name):
                    del node.attrs[name]
                else:
                    wanted.add(name)
    for node in reversed(special):  # children first, since removing a node frees what is below it
        _HANDLERS[node.tag or ""](node)


def is_unwanted_attribute(name: str) -> bool:
    if name.startswith("data-"):
        return any(map(names_forgery_token, name.split("-"))) or "<" in name
    is_handler = name.startswith("on") and name not in ("on", "one", "once", "online", "only")
    return is_handler or name in _UNWANTED or _ODD_NAME.search(name) is not None


def animates_link(attribute_name: str | None) -> bool:
    """SVG animation can set an href, or a handler, to anything."""
    name = (attribute_name or "").strip().lower()
    return name.endswith("href") or name.startswith("on")


# Elements that need more than their attributes filtered.


def _replace_with_blank(node: LexborNode) -> None:
    """Leave an inert element behind where selectors such as :nth-child count on one."""
    if node.parent and node.parent.tag != "head":
        node.insert_before(parse_element("<template></template>"))
    node.decompose()


def _as_pre(node: LexborNode) -> None:
    """The text of <xmp> and <plaintext> is written unescaped, so in another context it would be markup."""
    pre = parse_element("<pre></pre>")
    pre.insert_child(node.text())
    node.replace_with(pre)


def _clean_template(node: LexborNode) -> None:
    if STRUCTURED_DATA in node.attrs and not is_scope(node):
        _keep_structured_data(node, node.attrs.sget(STRUCTURED_DATA))
    elif not is_scope(node):
        _replace_with_blank(node)


def _clean_script(node: LexborNode) -> None:
    if node.attrs.sget("type").strip().lower() == "application/ld+json":
        _keep_structured_data(node, node.text())
    else:
        _replace_with_blank(node)


def _keep_structured_data(node: LexborNode, data: str) -> None:
    node.insert_before(parse_element(f'<template {STRUCTURED_DATA}="{escape(data)}"></template>'))
    node.decompose()


def _clean_meta(node: LexborNode) -> None:
    pragma = node.attrs.sget("http-equiv").strip().lower()
    name = node.attrs.sget("name") + node.attrs.sget("property")
    secret = names_forgery_token(name) or (is_credential_name(name) and may_be_token(node.attrs.sget("content")))
    if secret or "charset" in node.attrs or (pragma and pragma not in _HARMLESS_PRAGMAS):
        node.decompose()


def _clean_link(node: LexborNode) -> None:
    role = link_role(node.attrs.get("rel"))
    if role is None:
        _replace_with_blank(node)
    elif role is not Role.ADDRESS:
        words = node.attrs.sget("rel").lower().split()
        node.attrs["rel"] = " ".join(w for w in words if w in ("alternate", "stylesheet") or w.endswith("icon"))


def _clean_base(node: LexborNode) -> None:
    if "target" not in node.attrs:
        node.decompose()
    elif "href" in node.attrs:
        del node.attrs["href"]


def _clean_input(node: LexborNode) -> None:
    if node.attrs.sget("type").strip().lower() in ("hidden", "password") and "value" in node.attrs:
        node.attrs["value"] = ""


def _clean_animation(node: LexborNode) -> None:
    if any(animates_link(value) for name, value in node.attributes.items() if name.lower() == "attributename"):
        node.decompose()


_HANDLERS: dict[str, Callable[[LexborNode], None]] = {
    "-comment": LexborNode.decompose,
    "param": LexborNode.decompose,
    "script": _clean_script,
    "noscript": _replace_with_blank,
    "noembed": _replace_with_blank,
    "noframes": LexborNode.decompose,
    "iframe": empty,
    "template": _clean_template,
    "xmp": _as_pre,
    "plaintext": _as_pre,
    "meta": _clean_meta,
    "link": _clean_link,
    "base": _clean_base,
    "input": _clean_input,
    "set": _clean_animation,
    "animate": _clean_animation,
}


# The script that replays recorded controls.


def _add_replay_script(document: Document, recording: str) -> None:
    for template in document.select("template[shadowrootmode=closed]"):
        template.attrs["shadowrootmode"] = "open"  # or the script could not reach into it
    document.head.insert_child(parse_element(f'<script {RECORDING}="{escape(recording)}">{replay_script()}</script>'))


@cache
def replay_script() -> str:
    """replay.js without its comments and indentation."""
    source = (files(__package__) / "replay.js").read_text("utf-8")
    return re.sub(r"(?m)^\s*(//.*\n\s*)*", "", source)


def script_hash(script: str) -> str:
    """How a Content-Security-Policy names a script."""
    return f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"
