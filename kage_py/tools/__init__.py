"""Commands that use the engine or a mirror, and write no mirror."""
