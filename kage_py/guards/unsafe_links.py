"""Which addresses do something when they are merely requested. rewrite/discover.py reads the same from a link's markup.

A site puts an anti-forgery token on exactly the links that act, so that is the rule. Verbs are the fallback for sites
that have no tokens. They count only with a login, since without one `/sql/delete` is far more often a manual's page.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from kage_py import urls
from kage_py.credentials import UUID, is_opaque, may_name_forgery_token, names_forgery_token, names_signature
from kage_py.errors import Skipped
from kage_py.mimes import PAGE_SUFFIX, is_named_as_file
from kage_py.policy.filters import UrlPatterns
from kage_py.reasons import Action
from kage_py.records import Request
from kage_py.records.visit import ParsedPage
from kage_py.redaction.redactor import REDACTED
from kage_py.store.database import Database

_VERBS = {
    verb: action
    for action, verbs in {
        Action.DELETE: "delete del remove destroy trash unsubscribe",
        Action.CREATE: "new create add duplicate",
        Action.EDIT: "edit lock",
        Action.CHANGE: """approve unapprove reject publish unpublish activate deactivate enable disable cancel revoke
            revert rollback restore purge reset empty clear toggle subscribe follow unfollow like unlike vote
            upvote downvote ban unban impersonate""",
    }.items()
    for verb in verbs.split()
}
_GLUED = re.compile(r"(delete|remove|destroy)(?![dr]s?$)([a-z]+)")  # deletecomment, but not deleted or remover
_LOGOUT_VERB = re.compile(r"(?:log|sign)(?:[-_ +]|%20)?(?:out|off)|abmelden|ausloggen|connexion|cerrar[-_]sesion")
_WHOSE, _EVERYWHERE = "user|customer|account|member|admin|session", "all|everywhere|others"
_LOGOUT = re.compile(
    rf"(?:(?:{_WHOSE}|do)-?)?(?:d[eé]|(?!conn))(?:{_LOGOUT_VERB.pattern})(?:-?(?:{_WHOSE}|{_EVERYWHERE}))?"
)
_LOGIN = re.compile(r"(?:(?:user|wp|service)-?)?(?:log|sign)[- ]?(?:in|on)|sso|authorize|authenticate|anmelden")
_DOWNLOAD = re.compile(r"(?:.*-)?(?:downloads?|dl|files?|attachments?|export|raw)(?:-.*)?")
_READS = re.compile(rf"view.*|show|list|read|get|display|history|diff|print|search|{_DOWNLOAD.pattern}")

# Where a verb can stand.
_COMMAND_PARAMETER = re.compile(r"\w*action|act|a|do|op|operation|cmd|command|task|mode|_?method|func(?:tion)?|event")
_ROUTE_PARAMETER = re.compile(r"route|r|q|title|page|p|view|module|controller")
_SUFFIX = re.compile(rf"(?:{PAGE_SUFFIX.pattern}|\.(?:ashx|jspa|jsf|json))?(?:;.*)?$", re.IGNORECASE)
_MANUAL = re.compile(r"docs?|documentation|manual|man|reference|api|guides?|help|wiki|cli|tutorials?|tags?")

# What the name of a parameter says of its made-up value.
# Without a login, a token needs a name with one of these words in it, or one that is itself made up.
_MAY_HOLD_TOKEN = re.compile(r"srf|forgery|form|tok|nonce|key|crumb|auth|security|[?&;][^=&;\d]*+\d[^=&;]*+=")
_SELECTS = re.compile(
    r".*(?:ids?|cursor|version|commit|sha\d*|name)|.*(?:page|paging|next|prev|continu).*"
    r"|v|ver|rev|ref|after|before|since|q|query|search|file|path|slug|tag|state|code|chash|txhash|utm_.*"
)
_SIZES = re.compile(r".*page.*|limit|offset|start|size|count|w|h|width|height|v|ver|version|year|month|day")


class UnsafeLinks:
    """Every request of every command is put to this."""

    def __init__(
        self,
        is_member: Callable[[str], bool],
        unmask_url: Callable[[str], str],
        database: Database,
        allowed: Sequence[str],
    ) -> None:
        """`is_member` tells whether a URL gets the user's login. `allowed` are the patterns of --allow-action."""
        self.is_allowed = UrlPatterns(allowed).match
        self._is_member = is_member
        self._unmask_url = unmask_url
        self._database = database
        self._has_marked = False
        # The links that a page's markup has shown to be actions, for as long as this run lasts.
        database.run("CREATE TEMP TABLE IF NOT EXISTS actions (key TEXT PRIMARY KEY, action TEXT) WITHOUT ROWID")

    def action(self, url: str, *, is_embedded: bool = False, tokens: Mapping[str, bool] | None = None) -> Action | None:
        """What its address says that requesting `url` would do."""
        if not url.startswith("http") or self.is_allowed(url):
            return None
        return action(url, is_member=self._is_member(url), is_embedded=is_embedded, tokens=tokens)

    def note_page(self, page: ParsedPage) -> dict[str, Action]:
        """The links that only this page shows to be actions, by key. No redirect or probe will ask for them."""
        actions = {key: each for key, each in page.actions.items() if not self.is_allowed(page.links.get(key, key))}
        for key, link in page.links.items() if page.tokens else ():
            url = self._unmask_url(link)
            if any(map(unquote(url).__contains__, page.tokens)) and not self.action(url):
                actions |= {key: found} if (found := self.action(url, tokens=page.tokens)) else {}
        if actions:
            self._has_marked = True
            sql = "INSERT INTO actions VALUES (?, ?) ON CONFLICT DO UPDATE SET action = ?2 WHERE action = ?3"
            self._database.run_many(sql, ((*each, Action.METHOD) for each in actions.items()))
        return actions

    def refuse(self, url: str, *, is_embedded: bool = False, is_link: bool = False) -> None:
        """Raise if it acts. A `data-method` is about its link alone, so a redirect to the same URL only reads."""
        marked = self._marked(url)
        found = marked if is_link or marked is not Action.METHOD else None
        if found := found or self.action(url, is_embedded=is_embedded):
            raise Skipped(found, url)

    def write_of(self, request: Request) -> Action | None:
        """What a member's script would change by this request. A POST may be a query, even one named like new-items."""
        if not self._is_member(request.url):
            return None
        method, verb = (request.headers.get("x-http-method-override") or request.method).upper(), verb_in(request.url)
        if method in ("PUT", "PATCH", "DELETE"):
            return verb or Action.WRITE
        return verb if method == "GET" or verb is not Action.CREATE else None

    def _marked(self, url: str) -> Action | None:
        sql = "SELECT action FROM actions WHERE key = ?"
        found = self._database.value(sql, urls.crawl_key(url)) if self._has_marked else None
        return Action(found) if found else None


class _Address(NamedTuple):
    segments: list[str]
    pairs: list[tuple[str, str]]  # of the query
    words: list[str]  # the segments that are no ids, as lower-case phrases such as delete-post
    step: str  # the last of those
    commands: list[str]  # the phrases that the query gives in the place of a verb


def action(
    url: str, *, is_member: bool, is_embedded: bool = False, tokens: Mapping[str, bool] | None = None
) -> Action | None:
    """What requesting `url` would do, if anything.

    A page loads what `is_embedded` for every visitor, so that takes stronger evidence than a link. `tokens` are the
    made-up values in the forms of the page that holds the link, each with whether its field is named as a token.
    """
    if not (is_member or tokens or _MAY_HOLD_TOKEN.search(unquote(url).lower())):
        return None  # which spares most links the parsing
    address = _parse(url)
    verb = _verb(address, url)
    if _has_token(address, url, bool(verb), is_member, is_embedded, tokens or {}):
        return verb if verb is Action.LOGOUT else Action.TOKEN
    return verb if is_member else None


def verb_in(url: str) -> Action | None:
    """What the words of the address alone say that it does."""
    return _verb(_parse(url), url)


def is_logout(url: str) -> bool:
    return bool(_LOGOUT_VERB.search(url.lower())) and verb_in(url) is Action.LOGOUT  # the search spares most the rest


def is_login(url: str) -> bool:
    """Whether the address is that of a login page."""
    address = _parse(url)
    if address.words[-2:] in (["session", "new"], ["sessions", "new"]):  # Rails
        return True
    return any(map(_LOGIN.fullmatch, (address.step, *address.commands, urlsplit(url).netloc.partition(".")[0])))


def without_tokens(url: str) -> str:
    """For showing an action, whose token may have any name."""
    return re.sub(r"(?<=[/?&;=])[^/?&;=#]{8,}", lambda part: "…" if _looks_random(unquote(part[0])) else part[0], url)


def _has_token(
    address: _Address, url: str, has_verb: bool, is_member: bool, is_embedded: bool, tokens: Mapping[str, bool]
) -> bool:
    names = [name.lower() for name, _ in address.pairs]
    commands = has_verb or not all(map(_READS.fullmatch, address.commands))
    is_file = not commands and is_named_as_file(url)
    is_openid = "client_id" in names and not {"redirect_uri", "response_type", "state"}.isdisjoint(names)
    if is_openid or (is_embedded and is_file):  # these have a nonce of another kind
        return False
    if _has_certain_token(address, tokens) or (is_member and _has_members_token(address, commands)):
        return True
    is_signed = any(map(names_signature, names)) or any(map(_DOWNLOAD.fullmatch, (address.step, *address.commands)))
    if is_file or (not commands and (is_signed or is_embedded)):
        return False
    # Refuse if two of these hold: the value seems a token, the URL has a command or an id, and we are logged in.
    has_object = commands or any(map(str.isdecimal, address.segments))
    has_object |= any(value.isdecimal() and not _SIZES.fullmatch(name.lower()) for name, value in address.pairs)
    return any(seems + has_object + is_member >= 2 for seems in _suspects(address, tokens))


def _has_certain_token(address: _Address, tokens: Mapping[str, bool]) -> bool:
    values = (*address.segments, *(each for pair in address.pairs for each in pair))
    return (
        any(map(tokens.get, values))
        or any(len(value) > 5 and names_forgery_token(name) for name, value in address.pairs)
        or any(names_forgery_token(name) and _looks_random(value) for name, value in pairwise(address.segments))
    )


def _has_members_token(address: _Address, has_command: bool) -> bool:
    """Magento's `/key/…/`, and the session id that phpBB adds to a command although there is a cookie."""
    in_path = any(name == "key" and _looks_random(value) for name, value in pairwise(address.segments))
    return in_path or (has_command and any(name == "sid" and _looks_random(value) for name, value in address.pairs))


def _suspects(address: _Address, tokens: Mapping[str, bool]) -> list[bool]:
    """For each made-up value that may be a token, whether its name or the page's forms say so."""
    found = []
    for name, value in address.pairs:
        is_named = may_name_forgery_token(name)
        if value and is_opaque(name) and re.search(r"\d", name):  # Joomla's token is the name
            found.append(True)
        elif _SELECTS.fullmatch(name.lower()) and name.lower() != "securityid":
            continue
        elif _looks_random(value) and (is_named or value in tokens or not re.fullmatch(UUID, value.lower())):
            found.append(is_named or value in tokens)
    return found


def _looks_random(value: str) -> bool:
    return value == REDACTED or (is_opaque(value) and not re.match(r"https?:|/[a-z]{2,}[/.?]", value))


def _verb(address: _Address, url: str) -> Action | None:
    words, step = address.words, address.step
    before = words[-2] if len(words) > 1 else ""
    if any(map(_LOGOUT.fullmatch, (step, *address.commands, before * (step in _EVERYWHERE.split("|"))))):
        return Action.LOGOUT
    if found := next(filter(None, map(_verb_of, address.commands)), None):
        return found
    is_app = not any(map(_MANUAL.fullmatch, words))  # where a name beside a verb is a record's, not a chapter's
    beside_id = any(map(_is_id, address.segments[-2:]))
    takes_id = any(map(_is_id, address.segments[-1:])) or any(name.lower().endswith("id") for name, _ in address.pairs)
    if is_app and before in ("delete", "destroy", "remove"):
        return Action.DELETE
    if (found := _VERBS.get(step)) is Action.EDIT:  # a list of things to edit is often called edit.php
        return found if beside_id or takes_id or (is_app and len(words) > 2) else None
    if found:
        return found if found is Action.DELETE or beside_id or is_app else None
    if is_app and re.fullmatch(r"mark-(?:.*-)?(?:read|unread|done)", step):
        return Action.CHANGE
    is_program = is_app and re.search(r"\.(?:php|aspx?|jsp|cgi|do)(?:\?|$)", url)
    if (takes_id or is_program) and step.count("-") <= 1 and not re.fullmatch(r"whats-?new|(?:new|edit)-.*", step):
        return _verb_of(step)
    return None


def _verb_of(phrase: str) -> Action | None:
    """By its first or last word, as in remove-item and post-new."""
    if re.fullmatch(r"new-\w*[^s]s", phrase):  # a list, such as new-pages
        return None
    words = (glued.groups() if (glued := _GLUED.fullmatch(phrase)) else None) or phrase.split("-")
    return _VERBS.get(words[0]) or _VERBS.get(words[-1])


def _is_id(text: str) -> bool:
    return text.isdecimal() or text == REDACTED or bool(urls.MADE_UP_ID.fullmatch(text))


def _phrase(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", "-", text).lower().removeprefix("special:")


def _parse(url: str) -> _Address:
    parts = urlsplit(url)
    path, _, query = urls.route(url).partition("?")
    segments = [_SUFFIX.sub("", each, count=1) for each in unquote(path or parts.path).lstrip("!").split("/") if each]
    pairs = parse_qsl(f"{parts.query}&{query}".replace(";", "&"), keep_blank_values=True)
    words = [_phrase(each) for each in segments if not _is_id(each)]
    commands = [_phrase(each) for pair in pairs if (each := _command(*pair))]
    return _Address(segments, pairs, words, words[-1] if words else "", commands)


def _command(name: str, value: str) -> str | None:
    lower, phrase = name.lower(), _phrase(name)
    is_route = _ROUTE_PARAMETER.fullmatch(lower)
    if _COMMAND_PARAMETER.fullmatch(lower) or (is_route and re.search("/|^special:", value.lower())):
        return re.split("[/.:]", value.rstrip("/"))[-1]
    if lower.startswith("do["):
        return name[3:].removesuffix("]")
    if _LOGOUT.fullmatch(phrase) or (_VERBS.get(phrase) is Action.DELETE and phrase != "del"):
        return name
    if _is_id(value) and re.match(r"(?:delete|del|remove|add)(?:-|id$|$)", phrase):  # ?del=5, ?add-to-cart=5
        return phrase.removesuffix("id")
    return value if is_route and lower != "q" and _LOGOUT.fullmatch(_phrase(value)) else None
