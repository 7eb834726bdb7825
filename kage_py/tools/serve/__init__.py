"""Previews of a mirror."""
