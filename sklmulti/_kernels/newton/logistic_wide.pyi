from .logistic import *  # noqa: F403
