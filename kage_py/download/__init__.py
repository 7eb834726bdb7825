"""Whether a URL may be requested, and getting it: rules, redirects and the cache of a crawl."""
