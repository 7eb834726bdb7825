"""What is said about views in advance, by the user's options and by a profile. It overrules what a crawl learns."""

import re
from collections.abc import Callable, Iterable

from kage_py import queries, urls
from kage_py.guards.views.profiles import Profile, profile_for
from kage_py.guards.views.verdicts import Omission
from kage_py.mimes import is_named_as_file
from kage_py.options import Options
from kage_py.reasons import Cause, Reason

IGNORED = Reason("followed without an ignored parameter", Cause.IGNORED_PARAMETER)


def _matcher(names: Iterable[str]) -> Callable[[str], object]:
    patterns = [".*".join(map(re.escape, name.split("*"))) for name in names]
    return re.compile("|".join(patterns) or "(?!)").fullmatch


class ViewRules:
    def __init__(self, options: Options) -> None:
        self._is_ignored = _matcher(options.ignore_param)
        self._is_kept = _matcher(options.keep_param)
        self._keeps_all = options.keep_views
        self._uses_profiles = not (options.no_profile or options.keep_views)

    def profile(self, claims: Iterable[str]) -> Profile | None:
        return profile_for(claims) if self._uses_profiles else None

    def is_kept(self, key: str) -> bool:
        return self._keeps_all or ("?" in key and any(self._is_kept(name) for name, _ in queries.address(key).pairs))

    def omission(self, key: str, profile: Profile | None) -> Omission | None:
        """Why a link is not followed as it stands. Its stand-in, if any, is to be followed in its place."""
        if "?" in key and not is_named_as_file(key) and (plain := self.without_ignored(key, profile)) != key:
            reason = profile.reason if profile and self.without_ignored(key, None) == key else IGNORED
            return Omission(key, reason, urls.crawl_key(plain))
        if profile and profile.is_view(key) and not self.is_kept(key):
            return Omission(key, profile.reason)
        return None

    def without_ignored(self, url: str, profile: Profile | None) -> str:
        known = profile.ignored if profile else frozenset()
        return queries.without(url, lambda name: (name in known or self._is_ignored(name)) and not self._is_kept(name))
