import inspect
import linecache
import pickle
import pickletools
from importlib import import_module
from pathlib import Path

import pytest

CLASSES = [
    (name, cls)
    for name in ("sklmulti", "sklmulti.metrics", "sklmulti.model_selection")
    for cls in vars(import_module(name)).values()
    if isinstance(cls, type) and cls.__name__ in import_module(name).__all__
]


@pytest.mark.parametrize(("module", "cls"), CLASSES)
def test_a_class_has_its_public_path_and_its_source(module, cls):
    named = [value for _, value, _ in pickletools.genops(pickle.dumps(cls))]
    assert [v for v in named if isinstance(v, str)] == [module, cls.__name__]

    linecache.checkcache()  # as IPython does
    source = inspect.getsource(cls)
    assert f"class {cls.__name__}" in source
    assert source.startswith("@")
    package = Path(import_module(module).__file__).parent
    assert any(source in path.read_text("utf-8") for path in package.rglob("*.py"))
