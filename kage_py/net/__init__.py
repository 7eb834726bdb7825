"""The only code that opens connections. Start at `fetcher`.

`Fetcher` checks the address (`addresses`), waits for its turn (`politeness`), adds credentials (`logins`, `cookies`)
and sends through `client` or `ftp`. The other modules serve those.
"""
