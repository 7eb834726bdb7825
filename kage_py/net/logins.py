"""Who gets the user's credentials and extra headers, and what a request to anyone else must not hold."""

import logging
from collections.abc import Callable, Mapping
from functools import lru_cache

from kage_py import urls
from kage_py.credentials import is_credential_name
from kage_py.net.cookies import Jar
from kage_py.net.secrets import Secrets
from kage_py.options import Options
from kage_py.options.logins import Password
from kage_py.options.sessions import SavedSession
from kage_py.records import Headers, Request

log = logging.getLogger(__name__)

_STEERS = ("set-cookie", "location", "refresh", "content-disposition", "content-type", "content-length")


class Logins:
    def __init__(self, options: Options, secrets: Secrets) -> None:
        self.is_logged_in = options.has_login
        self.on_login: Callable[[], None] = lambda: None  # told if a --page-script logs in
        self._options = options
        self._secrets = secrets
        self._own, self._others = Jar(secrets), Jar(secrets)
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

    def jar(self, url: str) -> Jar:
        """Under a login the site's cookies stay apart, whatever domain, port or scheme they would allow."""
        return self._own if self.is_logged_in and self.trusts(url) else self._others

    def sign(self, request: Request, headers: Headers) -> Headers:
        url, cookie, jar = request.url, headers.get("cookie"), self._others
        # A stranger's frame could otherwise read what the site shows to members, or act as one.
        if self.trusts(url) and self.trusts((headers.get("origin") or url) + "/"):
            jar, password = self.jar(url), self.password(url)
            if password and not headers.get("authorization"):
                headers = headers.plus([("Authorization", f"Basic {password.basic}")])
            cookie = jar.header(url, cookie, "; ".join(self._extra.all("cookie")))
            headers = headers.plus(self._extra)
        else:
            cookie = jar.header(url, self._own.without_ours(cookie))
        return headers.plus([("Cookie", cookie)]) if cookie else headers.without("cookie")

    def note(self, request: Request, answer: Headers) -> None:
        self.jar(request.url).remember(request, answer, is_the_sites=self.trusts(request.url))
        signed = [(name, value) for name, value in request.headers if is_credential_name(name)]
        for name, value in signed:
            self._secrets.learn(name, value, request)
        if self._options.page_script and (signed or request.body or request.headers.get("cookie")):
            self.on_login()

    def unsigned(self, headers: Headers) -> Headers:
        """Without credentials, whatever they are called, and without their echoes. URLs are disguised instead."""
        hide = self._secrets.censor.hide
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
