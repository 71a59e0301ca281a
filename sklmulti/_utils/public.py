"""Give public classes the address of the module that exports them."""

from collections.abc import Callable
from typing import TypeVar

Exported = TypeVar("Exported", bound=type)


def exported_from(module: str) -> Callable[[Exported], Exported]:
    """Make pickles name a class by its public path, so that its file can move."""

    def decorate(cls: Exported) -> Exported:
        cls.__module__ = module
        return cls

    return decorate
