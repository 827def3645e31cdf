import pytest


@pytest.fixture(autouse=True)
def outputs(tmp_path, monkeypatch):
    monkeypatch.setenv("NISSL_OUTPUT", str(tmp_path))
    return tmp_path
