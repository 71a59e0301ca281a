"""A second model that rescores the labels which other models propose."""
