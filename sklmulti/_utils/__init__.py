"""Targets, validation, parameter rules and small helpers for arrays."""
