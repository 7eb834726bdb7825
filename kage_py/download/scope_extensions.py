"""How the scope grows during a crawl: by a seed's twin or redirect, --external-depth, --near and --mirror-links."""

from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse

from kage_py import urls
from kage_py.errors import Failed, Skipped
from kage_py.mimes import may_be_file
from kage_py.net.logins import Logins
from kage_py.options import Options
from kage_py.policy.scope import EXCLUDED, OFF_TRAVEL, Scope, is_twin
from kage_py.reasons import Cause, cause_of
from kage_py.records import Entry, Response
from kage_py.store.store import Store

_ONLY_AS_FILE = -1  # in place of a number of hops


def login_hosts(seed: str, options: Options) -> Callable[[str], bool]:
    """Tells the hosts that get this seed's login. The crawl's own scope may take in more."""
    return Scope([urls.host(seed)], Options(subdomains=options.subdomains)).has_host


class ScopeExtensions:
    def __init__(self, seeds: Sequence[str], scope: Scope, logins: Logins, store: Store, options: Options) -> None:
        self._seeds = set(map(urls.crawl_key, seeds))
        self._has_several_seeds = len(self._seeds) > 1
        self._scope = scope
        self._logins = logins
        self._state = store.state
        self._database = store.database
        self._options = options
        self._goes_outside = bool(options.external_depth or options.near)
        self._has_starts = options.travel != "both" or options.mirror_links

    def restore(self) -> None:
        """Take in what the crawl that is being continued had added."""
        for twin, seed in self._state.twins.items():
            self.adopt_twin(f"{seed}/", f"{twin}/")
        if self._has_starts:
            for seed in self._seeds:
                self._scope.starts.add(seed)
            for url, replaced in self._database.rows("SELECT url, replaced FROM landings ORDER BY rowid"):
                self._start_at(url, replaced)

    def adopt_twin(self, seed: str, url: str) -> None:
        """If `url` is on the `www` or `https` twin of the seed's host, that is the site too."""
        if urls.origin(url) != urls.origin(seed) and is_twin(seed, url):
            self._scope.add_host(urls.host(url))
            self._logins.share(seed, url, login_hosts(url, self._options))
            self._state.twins |= {urls.origin(url): urls.origin(seed)}

    def admit_seed_redirect(self, seed: str, url: str) -> None:
        """A seed is exempt from the scope, but may not redirect to another site or into what is excluded."""
        self.adopt_twin(seed, url)
        if not self._scope.reaches(url):
            raise Failed("redirects to another site", f"clone {urls.without_secrets(url)} if that is what you want")
        if self._scope.excludes(url) and not self._scope.excludes(seed):
            raise Skipped(EXCLUDED)

    def refusal(self, url: str) -> str | None:
        """The scope's reason to keep `url` out, unless an extension lets it in."""
        reason = self._scope.refusal(url)
        may_extend = self._goes_outside and cause_of(reason or "") is Cause.OUT_OF_SCOPE
        return None if may_extend and self._hops_left(url) is not None else reason

    def is_premature(self, reason: str, depth: int) -> bool:
        """Another seed may yet redirect into that folder. The visit asks again, once all seeds are done."""
        return reason == OFF_TRAVEL and depth == 1 and self._has_several_seeds and not self._options.no_follow

    def may_reconsider(self, reason: str) -> bool:
        """A page nearer to the site may yet link to the same URL."""
        return cause_of(reason) is Cause.OUT_OF_SCOPE and self._options.external_depth > 0

    def note_links(self, page: Entry, links: Iterable[str]) -> None:
        keys = list(links) if self._options.mirror_links or self._options.external_depth else []
        if page.seed and self._options.mirror_links:
            for key in filterfalse(self._scope.has_host, keys):
                self._add_start(key)
        if self._options.external_depth:
            granted = self._granted_hops(page.key) if self._scope.refusal(page.key) else None
            if (hops := self._options.external_depth if granted is None else granted) > 0:
                self._grant_hops(filter(self._scope.refusal, keys), hops - 1)

    def note_redirect(self, source: str, target: str, is_seed: bool) -> None:
        source, target = urls.crawl_key(source), urls.crawl_key(target)
        if is_seed and self._has_starts and self._scope.reaches(target):
            # /docs is a page in the top folder, until it turns out to mean /docs/.
            if target.partition("://")[2].startswith(source.partition("://")[2] + "/"):
                self._add_start(f"{source}/", replaced=source)
            self._add_start(target)
        elif self._goes_outside and self._scope.refusal(target):
            is_leaving = self._options.external_depth and not self._scope.refusal(source)
            if (hops := self._options.external_depth - 1 if is_leaving else self._hops_left(source)) is not None:
                self._grant_hops([target], hops)

    def is_page_beyond_near(self, response: Response) -> bool:
        """What --near let in for its name may turn out to be a page."""
        return self._hops_left(response.url) == _ONLY_AS_FILE and response.ok and response.is_html

    def _hops_left(self, url: str) -> int | None:
        """How many more links may be followed from a URL outside the scope. None if it may not be visited."""
        hops = self._granted_hops(urls.crawl_key(url))
        return _ONLY_AS_FILE if hops is None and self._options.near and may_be_file(url) else hops

    def _granted_hops(self, key: str) -> int | None:
        hops: int | None = self._database.value("SELECT hops FROM guests WHERE key = ?", key)
        return hops

    def _grant_hops(self, keys: Iterable[str], hops: int) -> None:
        sql = "INSERT INTO guests VALUES (?, ?) ON CONFLICT DO UPDATE SET hops = max(hops, excluded.hops)"
        self._database.run_many(sql, ((key, hops) for key in keys))

    def _add_start(self, url: str, replaced: str = "") -> None:
        if self._database.run("INSERT OR IGNORE INTO landings VALUES (?, ?)", url, replaced):
            self._start_at(url, replaced)

    def _start_at(self, url: str, replaced: str) -> None:
        self._scope.starts.add(url)
        if replaced in self._seeds:
            self._seeds.remove(replaced)
            self._scope.starts.remove(replaced)
