"""A kernel gives its answer whatever has happened to the cache on disk."""

import errno

import pytest
from numba.core import caching, config

from fewer.engine.compiling import compiler


def triple(number):
    return 3 * number


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Calls the kernel as a new process would, and says whether that compiled it."""
    compiled = []
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compiler, "_announce", lambda: compiled.append(True))
    compiler._say_unsaved.cache_clear()

    def compiles():
        compiled.clear()
        assert compiler.kernel(triple)(14) == 42
        return bool(compiled)

    return compiles


def flip_machine_code(data):
    middle = data.index(b"\x7fELF") + 70 if b"\x7fELF" in data else len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 0xFF]) + data[middle + 1 :]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: bytes(len(data)), flip_machine_code]
)
def test_a_damaged_cache_is_rebuilt(run, tmp_path, pattern, damage):
    assert (run(), run()) == (True, False)
    [file] = tmp_path.rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert (run(), run()) == (True, False)


def test_a_folder_in_place_of_the_index(run, tmp_path, caplog):
    run()
    [file] = tmp_path.rglob("*.nbi")
    file.unlink()
    file.mkdir()
    assert run()
    assert "NUMBA_CACHE_DIR" in caplog.text


@pytest.mark.parametrize(
    ("owner", "method"), [(caching.IndexDataCacheFile, "_open_for_write"), (caching._CacheLocator, "ensure_cache_path")]
)
def test_an_unwritable_cache_is_done_without_and_said_once(run, monkeypatch, caplog, owner, method):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(owner, method, refuse)
    assert (run(), run()) == (True, True)
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1
