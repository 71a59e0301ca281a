"""Splitting texts into terms, and weighing those."""
