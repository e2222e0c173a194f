"""Files from the Hugging Face hub, downloaded on first use."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kgdst_agent.errors import ModelError


def fetch(repo: str, revision: str | None, files: Sequence[str], *, afresh: bool = False) -> Path:
    """Return the folder that holds `files`. The network is used only for those not yet here.

    `afresh` downloads them all again, as when one is damaged.
    """
    from huggingface_hub.constants import HF_HUB_CACHE

    # The hub's client takes a fifth of a second to import, and its cache has a documented layout.
    folder = Path(HF_HUB_CACHE, f"models--{repo.replace('/', '--')}", "snapshots", revision or "")
    if revision and not afresh and all((folder / name).is_file() for name in files):
        return folder
    paths = [_fetch_one(repo, revision, name, afresh) for name in files]
    return paths[0].parents[len(Path(files[0]).parts) - 1]


def _fetch_one(repo: str, revision: str | None, name: str, afresh: bool) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    def is_error(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR

    # It would log each of its retries, and bury the one message that helps.
    retries = logging.getLogger("huggingface_hub.utils._http")
    retries.addFilter(is_error)
    try:
        if not afresh:
            with suppress(LocalEntryNotFoundError):
                return Path(hf_hub_download(repo, name, revision=revision, local_files_only=True))
        _check_connection(repo, revision, name)
        return Path(hf_hub_download(repo, name, revision=revision, force_download=afresh))
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(
            f"Cannot download {name} of {repo} from huggingface.co: {cause}\n"
            "Check the name and your connection. A model needs the network only on first use."
        ) from error
    finally:
        retries.removeFilter(is_error)


def _check_connection(repo: str, revision: str | None, name: str) -> None:
    """Fail at once if the hub cannot be reached. A download would retry for half a minute."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        get_hf_file_metadata(hf_hub_url(repo, name, revision=revision))
    except Exception as error:  # Any other fault is for the download to retry, or to explain.
        # By name, because the client's releases use different HTTP libraries.
        if type(error).__name__ in ("ConnectError", "ConnectTimeout"):
            raise
