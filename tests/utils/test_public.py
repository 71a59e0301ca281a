import inspect
import pickle
import pickletools
from importlib import import_module
from pathlib import Path

import pytest

import sklmulti

CLASSES = [
    (name, cls)
    for part in ("", ".feature_extraction", ".metrics", ".model_selection")
    for name in [f"sklmulti{part}"]
    for cls in vars(import_module(name)).values()
    if isinstance(cls, type) and cls.__name__ in import_module(name).__all__
]


@pytest.mark.parametrize(("module", "cls"), CLASSES)
def test_a_class_has_its_public_path(module, cls):
    named = [value for _, value, _ in pickletools.genops(pickle.dumps(cls))]
    assert [v for v in named if isinstance(v, str)] == [module, cls.__name__]


def test_a_module_shows_its_own_source():
    assert inspect.getsource(sklmulti) == Path(sklmulti.__file__).read_text("utf-8")
