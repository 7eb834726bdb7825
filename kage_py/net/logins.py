"""Decides which requests get the user's credentials, cookies and extra headers.

They go only to trusted origins, which are those of the seeds, and never on behalf of a third party's document.
"""

import logging
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import chain, islice

from kage_py import urls
from kage_py.credentials import is_credential_name
from kage_py.net.cookies import CookieJar
from kage_py.options import Options
from kage_py.options.logins import Password, SavedSession
from kage_py.records import Headers, Request
from kage_py.records.http import SameSite
from kage_py.redaction.tracker import SecretTracker

log = logging.getLogger(__name__)

_MOST_DOMAINS = 20  # each costs a message to the browser whenever a tab has its cookies cleared
_ESSENTIAL_HEADERS = ("set-cookie", "location", "refresh", "content-disposition", "content-type", "content-length")


class Logins:
    def __init__(self, options: Options, secrets: SecretTracker, on_login: Callable[[], None] | None) -> None:
        self.is_logged_in = options.has_login
        self._on_login = on_login
        self._options = options
        self._secrets = secrets
        self._login_jar, self._guest_jar = CookieJar(secrets), CookieJar(secrets)
        self._seeds: dict[str, tuple[Callable[[str], bool], Password | None]] = {}
        self._seed_for = lru_cache(maxsize=1024)(self._find_seed)
        self._extra_headers = Headers((each.name, each.value) for each in options.header)
        self._private_headers = [each.name.lower() for each in options.header if each.may_be_login]
        for header in options.header:
            if header.name.lower() == "cookie":
                for name, _, value in (pair.strip().partition("=") for pair in header.value.split(";")):
                    secrets.add_stored(name, value)
            elif header.may_be_login:
                secrets.add_header(header.name, header.value)

    def admit(self, url: str, covers: Callable[[str], bool], password: Password | None) -> None:
        """Trust the origin of `url`, a seed or its twin, and the other hosts that `covers` accepts."""
        origin = urls.origin(url)
        password = password or (origin in self._seeds and self._seeds[origin][1]) or self._options.auth
        self._seeds[origin] = covers, password
        self._seed_for.cache_clear()
        self.is_logged_in |= bool(password) or urls.without_secrets(url) != url
        if password:
            self._secrets.add_password(password.user, password.password, password.basic)

    def share(self, seed: str, twin: str, covers: Callable[[str], bool]) -> None:
        """Extend a seed's login to its `www` or `https` twin, unless that would mean sending it unencrypted."""
        if self.trusts(seed) and urls.is_as_safe(twin, seed) and urls.origin(twin) not in self._seeds:
            self.admit(twin, covers, self.password(seed))

    def restore(self, seeds: list[str]) -> None:
        """Load the saved cookies and localStorage that are for these seeds, and warn if there are none."""
        for flag, saved in (("--cookies", self._options.cookies), ("--storage-state", self._options.storage_state)):
            if not saved:
                continue
            reason = self._login_jar.load(saved.cookies, seeds, self._options.subdomains)
            for items in (stored := self.local_storage(saved)).values():
                for name, value in items.items():
                    self._secrets.add_stored(name, value)
            if reason and not any(stored.values()):
                log.warning("%s: no cookie applies to %s (%s)", flag, urls.origin(seeds[0]), reason)
        self._secrets.exempt(" ".join(set(map(urls.origin, seeds))))

    def local_storage(self, saved: SavedSession) -> dict[str, Mapping[str, str]]:
        """The saved localStorage of the trusted origins, and of the `www` twins that a seed may yet redirect to."""

        def is_ours(origin: str) -> bool:
            scheme, _, host = origin.partition("://")
            return any(self.trusts(f"{scheme}://{name}/") for name in (host, urls.without_www(host), f"www.{host}"))

        return {origin: items for origin, items in saved.local_storage.items() if is_ours(origin)}

    def trusts(self, url: str) -> bool:
        return self._seed_for(urls.origin(url)) is not None

    def password(self, url: str) -> Password | None:
        return self._seeds[seed][1] if (seed := self._seed_for(urls.origin(url))) else None

    def jar(self, url: str) -> CookieJar:
        """Under a login the site's cookies stay apart, whatever domain, port or scheme they would allow."""
        return self._login_jar if self.is_logged_in and self.trusts(url) else self._guest_jar

    @property
    def cookie_domains(self) -> tuple[str, ...]:
        """The domains for which the browser's choice of cookies matters: the login's, then others with cookies."""
        hosts = map(urls.hostname, self._seeds if self.is_logged_in else ())
        wide = (host if urls.is_address(host) or "." not in host else f".{host}" for host in hosts)
        return tuple(islice(chain(wide, self._login_jar.domains, self._guest_jar.domains), _MOST_DOMAINS))

    def is_strangers(self, request: Request) -> bool:
        """Whether a third party's document may have made the request. With the login, it could act as the user."""
        context, origin = request.context, urls.origin(request.url)
        suspects = [each for each in (*context.frames, request.headers.get("origin")) if each and not self.trusts(each)]
        if context.cookies is SameSite.STRICT:  # the browser has found no other site involved
            return any(urls.is_same_site(each, origin) for each in suspects)
        return bool(suspects)

    def withheld(self, request: Request) -> tuple[str, ...]:
        """The site's credentials that this request does not get. Requests share a response only if this is equal."""
        if not self.trusts(request.url):
            return ()
        if self.is_shut_out(request):
            return ("the login",)
        allowed = request.context.same_site(request.url)
        names = self.jar(request.url).withheld(request.url, allowed) if allowed < SameSite.STRICT else []
        return (*names, *["the given"] * (self.is_logged_in and not allowed))

    def add_credentials(self, request: Request, headers: Headers) -> Headers:
        url, cookie, allowed = request.url, headers.get("cookie"), request.context.same_site(request.url)
        if self.trusts(url) and not self.is_strangers(request):
            # A request to another seed always gets the password, since the user gave it for that seed.
            omits = not allowed and request.context.initiator == urls.origin(url)
            if (password := self.password(url)) and not omits and not headers.get("authorization"):
                headers = headers.plus([("Authorization", f"Basic {password.basic}")])
            cookie = self.jar(url).header(url, allowed, cookie, "; ".join(self._extra_headers.all("cookie")))
            headers = headers.plus(self._extra_headers)
            if headers.get("access-control-request-method"):
                headers = headers.without("authorization")
        else:
            cookie = self._guest_jar.header(url, allowed, self._login_jar.without_ours(cookie))
        return headers.plus([("Cookie", cookie)]) if cookie else headers.without("cookie")

    def is_shut_out(self, request: Request) -> bool:
        """Whether the request goes to the site without the login. Cookies set in reply would replace the login's."""
        return self.is_logged_in and self.trusts(request.url) and self.is_strangers(request)

    def note_response(self, request: Request, response: Headers) -> None:
        """Store the cookies of a response, and learn the secrets that a script sent in the request."""
        self.jar(request.url).remember(request, response, is_own_site=self.trusts(request.url))
        signed = [(name, value) for name, value in request.headers if is_credential_name(name)]
        for name, value in signed:
            self._secrets.learn(name, value, request)
        if self._on_login and self._options.page_script and (signed or request.body or request.headers.get("cookie")):
            self._on_login()

    def unsigned(self, headers: Headers) -> Headers:
        """The headers without the user's own, and without any that repeats a secret. Essential ones always stay."""
        hide = self._secrets.redactor.hide
        return Headers(
            (name, value)
            for name, value in headers.without(*self._private_headers)
            if not self.is_logged_in or name.lower() in _ESSENTIAL_HEADERS or hide(value) == value
        )

    def _find_seed(self, origin: str) -> str | None:
        if origin in self._seeds:
            return origin
        url = f"{origin}/"
        fitting = (seed for seed, (covers, _) in self._seeds.items() if urls.is_as_safe(url, seed) and covers(url))
        return next(fitting, None) if "://" in origin else None
