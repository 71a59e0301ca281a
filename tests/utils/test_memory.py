import math

import pytest

from sklmulti._utils import memory
from sklmulti._utils.validation import check_memory


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/\n", {"memory.max": "1024\n"}, 1024),
        ("0::/\n", {"memory.max": "max\n"}, math.inf),
        ("0::/a/b\n", {"a/memory.max": "512\n", "a/b/memory.max": "max\n"}, 512),
        ("0::/a\n", {"a/memory.max": "512\n", "b/memory.max": "8\n"}, 512),
        ("5:pids:/\n4:memory:/docker/f\n", {"memory/memory.limit_in_bytes": "64"}, 64),
        ("4:cpu,memory:/job\n", {"memory/job/memory.limit_in_bytes": "32"}, 32),
        (None, {}, math.inf),
    ],
)
def test_the_limit_of_a_control_group(groups, files, limit, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (
        files | ({"proc/self/cgroup": groups} if groups else {})
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.container_limit(tmp_path) == limit


def test_a_result_beyond_a_container_is_refused(monkeypatch, request):
    check_memory((2**14, 2**10), 8, "predict_proba", "")
    monkeypatch.setattr(memory, "container_limit", lambda root: 2**27)
    memory.physical_memory.cache_clear()
    request.addfinalizer(memory.physical_memory.cache_clear)
    with pytest.raises(MemoryError, match=r"container has 0\.1 GiB"):
        check_memory((2**14, 2**10), 8, "predict_proba", "")
