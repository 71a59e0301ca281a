from .binary import *  # noqa: F403
