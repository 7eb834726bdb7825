"""The way from a frontier entry to its content, through redirects of every sort."""

from dataclasses import replace

from kage_py import reasons, urls
from kage_py.crawl.context import CrawlContext
from kage_py.download.cache import MOST_REDIRECTS, check_status, redirect_target, referer
from kage_py.errors import Failed, Skipped, Unavailable
from kage_py.policy.scope import EXCLUDED
from kage_py.records import Entry, Headers, Kind, Request, Response, State
from kage_py.records.http import RequestContext

_ACCEPT = ("Accept", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8")


class Alias(Skipped):
    """The content is that of another entry."""

    def __init__(self, url: str, anchor: str = "") -> None:
        super().__init__("the same as another page")
        self.url = url
        self.anchor = anchor or urls.anchor(url)


def is_respelling(key: str, other: str) -> bool:
    """Whether they differ only in scheme, `www`, a closing slash, index.html or the heading that they name."""
    pages = ((urls.split_heading(each) or (each,))[0] for each in (key, other))
    plain = {page.partition("://")[2].removeprefix("www.").removesuffix("/index.html").rstrip("/") for page in pages}
    return len(plain) == 1


class RedirectChain:
    def __init__(self, entry: Entry, site: CrawlContext) -> None:
        self.entry = entry
        self.urls: list[str] = []  # those that were requested
        self.goal = entry.url  # the last that it was sent to, requested or not
        self.last: Response | None = None
        self.moved: set[str] = set()  # the keys that answered with a permanent redirect
        self._site = site
        self._is_plain = True  # nothing but HTTP redirects so far, and none that set a cookie and so may come back

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys((self.entry.key, *map(urls.crawl_key, self.urls))))

    async def follow(self, url: str) -> Response:
        """Follow HTTP redirects from `url` to a response with content."""
        request = self._request(url)
        while True:
            response = await self.step(request)
            if not (target := redirect_target(response, request.url)):
                check_status(response)
                return response
            request = request.redirected(target)

    async def fetch_undecoded(self, url: str) -> Response:
        request = replace(self._request(url), decode=False)
        check_status(response := await self._site.source.get(request, self._site.options.max_file_size))
        return response

    def finds_file(self, elsewhere: Alias) -> bool:
        """Whether what another visit saved there is a file."""
        saved = self._site.store.resources.get(urls.crawl_key(elsewhere.url), is_asset=False)
        return saved is not None and saved.kind is Kind.FILE

    def _request(self, url: str) -> Request:
        """As if the user followed the link, but with the whole login wherever that link was."""
        referrer = self.entry.referrer
        context = RequestContext(initiator=urls.origin(referrer) if urls.is_web(referrer) else "")
        return Request(url, headers=Headers((_ACCEPT, *referer(referrer, url))), context=context)

    async def step(self, request: Request) -> Response:
        """One hop, if the gate allows it."""
        self.goal = url = request.url
        try:
            await self._admit(url)
        except Skipped as refusal:
            raise Skipped(reasons.redirected(refusal.reason) if self.urls else refusal.reason, url) from None
        if self._is_left_to_another(urls.crawl_key(url)):
            raise Alias(url)
        await self._site.gate.pause(url)
        self.urls.append(url)
        self.last = response = await self._site.gate.fetch_page(request, is_seed=bool(self.entry.seed))
        self._is_plain = self._is_plain and bool(response.location) and not response.headers.get("set-cookie")
        if response.status in (301, 308):
            self.moved.add(urls.crawl_key(url))
        return response

    async def _admit(self, url: str) -> None:
        site, entry = self._site, self.entry
        if len(self.urls) > MOST_REDIRECTS:
            raise Unavailable(reasons.TOO_MANY_REDIRECTS)
        if self.urls and entry.seed:
            site.adopt_twin(entry.url, url)
            if not site.scope.reaches(url):
                raise Failed("redirects to another site", f"clone {urls.without_secrets(url)} if that is what you want")
            if site.scope.excludes(url) and not site.scope.excludes(entry.url):
                raise Skipped(EXCLUDED)
        if self.urls and not is_respelling(entry.url, url):
            site.gate.refuse_actions(url)
        if self.urls:
            site.detours.note_redirect(self.urls[-1], url, bool(entry.seed))
        await site.gate.check(url, is_seed=bool(entry.seed))

    def _is_left_to_another(self, key: str) -> bool:
        """Only a saving of work: the ledger decides whose page it is when this entry's turn comes."""
        if not self.urls or key in self.keys:
            return False
        frontier = self._site.store.frontier
        return frontier.has_own_visit(key) if self._is_plain else frontier.state(key) is State.SAVED
