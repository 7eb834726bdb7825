"""Who gets the user's credentials and extra headers, and what a request to anyone else must not hold."""

import logging
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import chain, islice

from kage_py import sites, urls
from kage_py.credentials import is_credential_name
from kage_py.net.cookies import CookieJar
from kage_py.options import Options
from kage_py.options.logins import Password, SavedSession
from kage_py.records import Headers, Request
from kage_py.records.http import SameSite
from kage_py.redaction.tracker import SecretTracker

log = logging.getLogger(__name__)

_MOST_DOMAINS = 20  # each costs a tab a message whenever its cookies have been cleared
_STEERS = ("set-cookie", "location", "refresh", "content-disposition", "content-type", "content-length")


class Logins:
    def __init__(self, options: Options, secrets: SecretTracker, on_login: Callable[[], None] | None) -> None:
        self.is_logged_in = options.has_login
        self._on_login = on_login
        self._options = options
        self._secrets = secrets
        self._own, self._others = CookieJar(secrets), CookieJar(secrets)
        self._members: dict[str, tuple[Callable[[str], bool], Password | None]] = {}
        self._seed_for = lru_cache(maxsize=1024)(self._find_seed)
        self._extra = Headers((each.name, each.value) for each in options.header)
        self._private = [each.name.lower() for each in options.header if each.may_be_login]
        for header in options.header:
            if header.name.lower() == "cookie":
                for name, _, value in (pair.strip().partition("=") for pair in header.value.split(";")):
                    secrets.add_stored(name, value)
            elif header.may_be_login:
                secrets.add_header(header.name, header.value)

    def admit(self, url: str, covers: Callable[[str], bool], password: Password | None) -> None:
        """`url` is a seed or its twin, and `covers` tells the URLs on its host and on those that go with it."""
        origin = urls.origin(url)
        password = password or (origin in self._members and self._members[origin][1]) or self._options.auth
        self._members[origin] = covers, password
        self._seed_for.cache_clear()
        self.is_logged_in |= bool(password) or urls.without_secrets(url) != url
        if password:
            self._secrets.add_password(password.user, password.password, password.basic)

    def share(self, seed: str, twin: str, covers: Callable[[str], bool]) -> None:
        if self.trusts(seed) and urls.is_as_safe(twin, seed) and urls.origin(twin) not in self._members:
            self.admit(twin, covers, self.password(seed))

    def restore(self, seeds: list[str]) -> None:
        """Take from the saved sessions what is for these seeds, and say if that is nothing."""
        for flag, saved in (("--cookies", self._options.cookies), ("--storage-state", self._options.storage_state)):
            if not saved:
                continue
            obstacle = self._own.load(saved.cookies, seeds, self._options.subdomains)
            for items in (stored := self.local_storage(saved)).values():
                for name, value in items.items():
                    self._secrets.add_stored(name, value)
            if obstacle and not any(stored.values()):
                log.warning("%s: no cookie applies to %s (%s)", flag, urls.origin(seeds[0]), obstacle)
        self._secrets.exempt(" ".join(set(map(urls.origin, seeds))))

    def local_storage(self, saved: SavedSession) -> dict[str, Mapping[str, str]]:
        """That of the site's own origins, with the twins that a seed may yet redirect to."""

        def is_ours(origin: str) -> bool:
            scheme, _, host = origin.partition("://")
            return any(self.trusts(f"{scheme}://{name}/") for name in (host, host.removeprefix("www."), f"www.{host}"))

        return {origin: items for origin, items in saved.local_storage.items() if is_ours(origin)}

    def trusts(self, url: str) -> bool:
        return self._seed_for(urls.origin(url)) is not None

    def password(self, url: str) -> Password | None:
        return self._members[seed][1] if (seed := self._seed_for(urls.origin(url))) else None

    def jar(self, url: str) -> CookieJar:
        """Under a login the site's cookies stay apart, whatever domain, port or scheme they would allow."""
        return self._own if self.is_logged_in and self.trusts(url) else self._others

    @property
    def cookie_domains(self) -> tuple[str, ...]:
        """Where it matters what a browser would send: the login's hosts, and the first others that set cookies."""
        hosts = map(urls.hostname, self._members if self.is_logged_in else ())
        wide = (host if sites.is_address(host) or "." not in host else f".{host}" for host in hosts)
        return tuple(islice(chain(wide, self._own.domains, self._others.domains), _MOST_DOMAINS))

    def is_strangers(self, request: Request) -> bool:
        """Whether a stranger's document may be behind it. It could read what the site shows members, or act as one."""
        context, origin = request.context, urls.origin(request.url)
        suspects = [each for each in (*context.frames, request.headers.get("origin")) if each and not self.trusts(each)]
        if context.cookies is SameSite.STRICT:  # the browser vouches that no other site has a part in it
            return any(sites.is_same_site(each, origin) for each in suspects)
        return bool(suspects)

    def withheld(self, request: Request) -> tuple[str, ...]:
        """The credentials for the site that this request does not get. Answers are shared only where this is equal."""
        if not self.trusts(request.url):
            return ()
        if self.is_shut_out(request):
            return ("the login",)
        allowed = request.context.same_site(request.url)
        names = self.jar(request.url).withheld(request.url, allowed) if allowed < SameSite.STRICT else []
        return (*names, *["the given"] * (self.is_logged_in and not allowed))

    def sign(self, request: Request, headers: Headers) -> Headers:
        url, cookie, allowed = request.url, headers.get("cookie"), request.context.same_site(request.url)
        if self.trusts(url) and not self.is_strangers(request):
            # Another origin gets the password regardless, since the user made it a seed to that end.
            omits = not allowed and request.context.initiator == urls.origin(url)
            if (password := self.password(url)) and not omits and not headers.get("authorization"):
                headers = headers.plus([("Authorization", f"Basic {password.basic}")])
            cookie = self.jar(url).header(url, allowed, cookie, "; ".join(self._extra.all("cookie")))
            headers = headers.plus(self._extra)
            if headers.get("access-control-request-method"):
                headers = headers.without("authorization")
        else:
            cookie = self._others.header(url, allowed, self._own.without_ours(cookie))
        return headers.plus([("Cookie", cookie)]) if cookie else headers.without("cookie")

    def is_shut_out(self, request: Request) -> bool:
        """Whether the site sees a guest. The cookies that it then sets would replace those of the login."""
        return self.is_logged_in and self.trusts(request.url) and self.is_strangers(request)

    def note(self, request: Request, answer: Headers) -> None:
        self.jar(request.url).remember(request, answer, is_the_sites=self.trusts(request.url))
        signed = [(name, value) for name, value in request.headers if is_credential_name(name)]
        for name, value in signed:
            self._secrets.learn(name, value, request)
        if self._on_login and self._options.page_script and (signed or request.body or request.headers.get("cookie")):
            self._on_login()

    def unsigned(self, headers: Headers) -> Headers:
        """Without credentials, whatever they are called, and without their echoes. URLs are disguised instead."""
        hide = self._secrets.redactor.hide
        return Headers(
            (name, value)
            for name, value in headers.without(*self._private)
            if not self.is_logged_in or name.lower() in _STEERS or hide(value) == value
        )

    def _find_seed(self, origin: str) -> str | None:
        if origin in self._members:
            return origin
        url = f"{origin}/"
        fitting = (seed for seed, (covers, _) in self._members.items() if urls.is_as_safe(url, seed) and covers(url))
        return next(fitting, None) if "://" in origin else None
