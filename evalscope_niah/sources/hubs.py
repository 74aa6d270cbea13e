"""Downloads from ModelScope and Hugging Face, which give up quickly on a hub that cannot be reached."""

import os
import threading
import time
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal

Hub = Literal["ModelScope", "Hugging Face"]

PATIENCE_SECONDS = 3.5
_REMEMBER_SECONDS = 60
_unreachable_since: dict[str, float] = {}


class HubError(Exception):
    pass


def cached(hub: Hub, repo: str, files: Sequence[str], kind: str = "model") -> Path | None:
    """The folder of an earlier download, found with no network. It may lack some of the files."""
    try:
        return _snapshot(hub, repo, files, kind, offline=True)
    except Exception:
        return None


def download(hub: Hub, repo: str, files: Sequence[str], kind: str = "model") -> Path:
    endpoint = _endpoint(hub)
    if not _reachable(endpoint, f"/api/v1/{kind}s/{repo}" if hub == "ModelScope" else f"/api/{kind}s/{repo}"):
        raise HubError(f"{hub} cannot be reached")
    try:
        return _snapshot(hub, repo, files, kind, offline=False)
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise HubError(f"{hub} does not serve {repo} ({cause[:120]})") from None


def fresh_or_cached(
    order: Iterable[Hub], repo: str, files: Sequence[str], kind: str = "model", needed: str | None = None
) -> Path:
    """From the first hub that serves it, or has served it before. An earlier download must hold a `needed` file."""
    causes = []
    for hub in order:
        try:
            return download(hub, repo, files, kind)
        except HubError as error:
            causes.append(str(error))
        folder = cached(hub, repo, files, kind)
        if folder and (needed is None or any(folder.glob(needed))):
            return folder
    raise HubError("; ".join(causes))


def _snapshot(hub: Hub, repo: str, files: Sequence[str], kind: str, offline: bool) -> Path:
    if hub == "Hugging Face":
        from huggingface_hub import hf_hub_download, list_repo_files, snapshot_download

        if offline:
            return Path(snapshot_download(repo, repo_type=kind, allow_patterns=list(files), local_files_only=True))
        # File by file, as `from_pretrained` does. A snapshot lists the files of one commit, which mirrors may not.
        names = [name for name in list_repo_files(repo, repo_type=kind) if any(fnmatch(name, each) for each in files)]
        if not names:
            raise FileNotFoundError(f"it has none of {', '.join(files)}")
        paths = [Path(hf_hub_download(repo, name, repo_type=kind)) for name in names]
        return paths[0].parents[names[0].count("/")]
    from modelscope.hub.snapshot_download import snapshot_download as from_modelscope

    return Path(from_modelscope(repo, repo_type=kind, allow_file_pattern=list(files), local_files_only=offline))


def _endpoint(hub: Hub) -> str:
    if hub == "Hugging Face":
        return os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    place = os.environ.get("MODELSCOPE_ENDPOINT") or os.environ.get("MODELSCOPE_DOMAIN") or "www.modelscope.cn"
    return (place if "://" in place else f"https://{place}").rstrip("/")


def _reachable(endpoint: str, path: str) -> bool:
    """Whether the hub answers soon, as its own client would retry for minutes. A thread bounds the name lookup too."""
    if time.monotonic() - _unreachable_since.get(endpoint, -_REMEMBER_SECONDS) < _REMEMBER_SECONDS:
        return False
    import requests

    answered = threading.Event()

    def knock() -> None:
        try:
            with requests.get(endpoint + path, timeout=PATIENCE_SECONDS, stream=True) as response:
                if response.status_code < 500:
                    answered.set()
        except requests.RequestException:
            pass

    thread = threading.Thread(target=knock, daemon=True)
    thread.start()
    thread.join(PATIENCE_SECONDS)
    if not answered.is_set():
        _unreachable_since[endpoint] = time.monotonic()
    return answered.is_set()
