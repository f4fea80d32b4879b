from numba.core import caching

from verbgym.envs.jit import kernel


def add(a, b):
    return a + b


def test_a_kernel_runs_where_no_folder_is_writable(monkeypatch):
    assert kernel(add).stats.cache_path

    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    uncached = kernel(nogil=True)(add)
    assert uncached(1, 2) == 3
    assert uncached.stats.cache_path is None
