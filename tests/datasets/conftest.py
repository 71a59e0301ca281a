import pytest


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    """A function that saves text or bytes, exactly, and returns the path."""
    folder = tmp_path_factory.mktemp("données 文件")

    def write(content, name="rows.txt"):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
