"""The label tree."""
