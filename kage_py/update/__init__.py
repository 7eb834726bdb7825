"""Bringing a mirror up to date without losing anything: staging, regressions, pruning and repair."""
