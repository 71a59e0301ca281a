"""Compiled loops. They release the GIL and trust their callers to validate."""
