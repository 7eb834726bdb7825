"""Renders pages in Chromium, which is cut off from the network: the caller answers each of its requests.

A page goes from `pool` to a browser (`launch`) and a `tab`. There `behaviours` lets it finish, and `snapshot` or
`observation` reads it. Its requests come in through `interception` and are answered in `network`. `scripts` lists the
JavaScript that runs inside it.

Playwright is slow to import, so import these modules only once a browser is needed.
"""
