"""Checks a finished mirror: against its manifest, and against the live site."""
