"""Pure rules about what to crawl, what to reuse and what counts as a broken link."""
