"""Rules that keep a crawl safe: links that act, traps, and pages that block the way."""
