from .sigmoid import *  # noqa: F403
