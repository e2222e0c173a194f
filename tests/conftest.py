from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and development assistants, beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def shipped():
    """The real model. Holding it keeps it loaded for every tracker in the run."""
    from kgdst_agent.models import load_model

    return load_model(None)


@pytest.fixture(autouse=True)
def private_sessions(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("KGDST_DATA", str(tmp_path_factory.mktemp("sessions")))
