"""Learns the secrets that come up in a crawl, and takes them out of each resource before it is stored."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kage_py.concurrency import ProcessPool
from kage_py.options import Options
from kage_py.records import Body, Request, Resource, Response
from kage_py.records.http import DOCUMENT_LIMIT
from kage_py.records.visit import Extracted, ParsedPage
from kage_py.redaction import tokens
from kage_py.redaction.finder import codec_of
from kage_py.redaction.redactor import REDACTED, OwnHosts, Redactor, alters_text
from kage_py.redaction.tracker import SecretTracker
from kage_py.store.bodies import Bodies
from kage_py.store.store import Store


class CrawlSecrets:
    def __init__(
        self,
        seeds: Sequence[str],
        tracker: SecretTracker,
        is_logged_in: bool,
        store: Store,
        pool: ProcessPool,
        options: Options,
    ) -> None:
        self.remembering = tracker.remembering
        self._tracker = tracker
        self._store = store
        self._pool = pool
        self._keeps_secrets = options.keep_secrets
        # The hosts that the login is for, if there is one. A --page-script may log in.
        self._login_hosts = OwnHosts.of(seeds) if is_logged_in or options.page_script else None
        tracker.begin(store.state.issued, is_public=not self._login_hosts)

    def redactor(self, source: Response | None = None, data: tuple[Body, ...] = ()) -> "ResourceRedactor":
        """Knows the secrets that have come up so far. For a page, give what it was made from."""
        known, bodies = self._tracker.redactor.for_crawl, self._store.bodies
        body = source.body if source else None
        return ResourceRedactor(known, bodies, self._login_hosts, self._keeps_secrets, body, data)

    def redactor_for_live(self, page: str) -> Redactor:
        """Hides in a live page all that is hidden in its copy."""
        if self._keeps_secrets:
            return Redactor()
        self.learn(tokens.issued_in_page(page, self._login_hosts) if self._login_hosts else ())
        return self._tracker.redactor.with_tokens_of(page)

    def hide(self, text: str) -> str:
        """For a message or a report."""
        return self._tracker.redactor.hide(text)

    def may_touch(self, part: Extracted) -> bool:
        """Whether the part or its links depend on this run's secrets, which the next run does not share."""
        if any(REDACTED in url for url in (part.resource.key, part.resource.base, *_urls(part.parsed))):
            return True
        redactor, body = self._tracker.redactor, part.resource.body
        return not redactor.is_idle and (REDACTED.encode() in body.read() or redactor.hide_file(body.path) is not None)

    def are_in(self, requests: Iterable[Request]) -> bool:
        if (redactor := self._tracker.redactor).is_idle:
            return False
        text = repr([(each.url, each.headers, each.body) for each in requests])
        return redactor.hide(text) != text

    def mask_url(self, url: str) -> str:
        return self._tracker.redactor.mask_url(url)

    def unmask_url(self, url: str) -> str:
        return self._tracker.redactor.unmask_url(url)

    def learn(self, issued: Iterable[str]) -> None:
        """The site has handed these to a member. One that is hidden already may be the user's, and is not stored."""
        hide = self._tracker.redactor.for_crawl.hide
        self._store.state.add_tokens([each for each in issued if hide(each) == each])

    async def learn_from(self, data: Path) -> None:
        """`data` is a response that a script got, or a download."""
        if self._login_hosts and not self._keeps_secrets:
            self.learn(await self._pool.run(issued_in_file, data, self._login_hosts))


@dataclass(frozen=True)
class ResourceRedactor:
    """What a worker process needs to redact a resource, and to store the result."""

    redactor: Redactor
    bodies: Bodies
    is_own: Callable[[str], bool] | None = None  # with a login, tells the hosts that it is for
    is_off: bool = False
    # What one page was made from. The tokens in these are hidden in that page alone, so no other depends on its turn.
    source: Body | None = None
    data: tuple[Body, ...] = ()

    def for_page(self, page: str, url: str) -> Redactor:
        """Also knows the anti-forgery tokens that its markup, scripts and data name, and those in its address."""
        scripts = [*(tokens.split_scripts(_text(self.source))[1] if self.source else ()), *map(_text, self.data)]
        coded = {token for script in scripts for token in tokens.forgery_tokens_in_code(script)}
        if coded and not self.is_own:  # a manual's examples pass through its scripts too
            shown = tokens.strip_tags(page)
            coded = {token for token in coded if token not in shown}
        return self.redactor.with_tokens_of(page).knowing([*coded, *self.redactor.hidden_in(url)])

    def issued_in(self, resource: Resource) -> set[str]:
        """The tokens that a page or a JSON file hands a member, and those in its address."""
        if not self.is_own or self.is_off:
            return set()
        parsed = tokens.issued_in_data(resource.base, self.is_own)
        if resource.mime != "text/html":
            return parsed | issued_in_file(resource.body.path, self.is_own)
        pages = {resource.body, self.source or resource.body}
        return parsed.union(*(tokens.issued_in_page(_text(page), self.is_own) for page in pages))

    def apply(self, resource: Resource, discover: Callable[[Resource], ParsedPage]) -> tuple[Resource, ParsedPage]:
        if self.is_off:
            return resource, discover(resource)
        redactor, is_page = self.redactor, resource.mime == "text/html"
        resource = replace(
            resource, base=redactor.mask_url(resource.base), offered_name=redactor.hide(resource.offered_name)
        )
        if is_page:
            redactor = self.for_page(text := _text(resource.body), resource.base)
            hidden = None if (safe := redactor.hide(text)) == text else safe.encode(errors="surrogateescape")
        else:
            hidden = redactor.hide_file(resource.body.path)
        clean = resource if hidden is None else replace(resource, body=self.bodies.put(hidden))
        parsed = discover(clean)
        parsed.showed_secret = hidden is not None and (not is_page or alters_text(resource.body.read(), hidden))
        if any(REDACTED in url for url in _urls(parsed)):
            original = discover(replace(resource, base=redactor.unmask_url(resource.base)))
            for url in _urls(original):
                redactor.mask_url(url)
            parsed.tokens = original.tokens  # once hidden, a session id looks the same as a form's token
        return clean, parsed


def issued_in_file(path: Path, is_own: Callable[[str], bool]) -> set[str]:
    """The tokens in it, if it is JSON or XML, whatever its type says."""
    if not (codec := codec_of(path)):
        return set()
    with path.open(encoding=codec, errors="replace") as file:
        if not (start := file.read(256)).lstrip("\ufeff \t\r\n)]}',").startswith(("{", "[", "<")):
            return set()
        text = start + file.read(DOCUMENT_LIMIT)
    return tokens.issued_in_data(text.lstrip("\ufeff"), is_own)


def _text(body: Body) -> str:
    return body.read().decode(errors="surrogateescape")


def _urls(parsed: ParsedPage) -> list[str]:
    return [*parsed.links.values(), *(asset.url for asset in parsed.needs.values()), *filter(None, [parsed.redirect])]
