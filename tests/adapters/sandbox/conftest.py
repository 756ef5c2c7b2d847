import pytest

from stepscope_adapters.sandbox import overlays, trees


@pytest.fixture(params=["copy", "overlay"])
def layering(request, monkeypatch):
    """Every folder counts as large, so it is an overlay unless those are switched off."""
    monkeypatch.setattr(trees, "SMALL_ENTRIES", 0)
    monkeypatch.setenv("STEPSCOPE_OVERLAYS", str(int(request.param == "overlay")))
    assert request.param == "copy" or overlays.lacking() is None
    return request.param


@pytest.fixture(scope="session")
def _cache_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def own_cache(_cache_folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(_cache_folder))
    return _cache_folder
