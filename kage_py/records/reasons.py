"""The reasons that decisions rest on. Whoever gives one and whoever tests for it takes it from here."""

from kage_py.errors import Walled


def http(status: int) -> str:
    return f"HTTP {status}"


NOT_FOUND = "not found"  # on an FTP server
GONE = (http(404), http(410), NOT_FOUND)  # it reads the same in SQL
NEEDS_LOGIN = (http(401), http(403))
DENIED = (*NEEDS_LOGIN, http(407), http(451), Walled.PREFIX)

REDIRECTED = "redirect: "  # before the rule that keeps out its target
TOO_MANY_REDIRECTS = "too many redirects"
NOT_WEB = "redirects to something other than a web address"
TOO_LARGE, ENDLESS = "too large", "endless stream"
UNKNOWN_HOST, CANNOT_CONNECT, BAD_CERTIFICATE = "unknown host", "cannot connect", "bad certificate"
PAGE_FOR_ASSET = "an HTML page in place of an asset"
MISSING_SCRIPT = "a script of the site is missing"

ALTERED = "altered: "  # before what a rule removed or changed on purpose, and the option that turns it off
SITEMAP = "sitemap: "  # before what is wrong with one
WORSE = "worse than the earlier copy, which is kept; --prune accepts it"
