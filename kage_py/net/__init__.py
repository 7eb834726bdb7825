"""The only code that opens connections. Start at `fetcher`.

`Fetcher` checks the address (`addresses`), waits for its turn (`politeness`), adds credentials (`logins`, `cookies`)
and sends through `client` or `ftp`. The other modules serve those.
"""

from kage_py import machine

# curl_cffi imports it for a method that kage never calls, and with BeautifulSoup that is a sixth of a clone's start.
with machine.hiding_module("markdownify"):
    import curl_cffi  # noqa: F401
