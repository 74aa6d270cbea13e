"""The host's check that a resume is the same run, and the command that resumes one."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalscope.config import TaskConfig

from evalscope_niah.core.errors import InputError
from evalscope_niah.host.current_run import CURRENT, OWN_COMMAND, CurrentRun
from evalscope_niah.host.names import NAME
from evalscope_niah.host.secrets import Secrets
from evalscope_niah.host.tracebacks import without_traceback
from evalscope_niah.settings.keys import MASK, keys_in, with_keys_replaced
from evalscope_niah.store.cells_file import CELLS_NAME

# The host's own message shows two digests.
_NOT_THE_SAME_RUN = (
    "use_cache: EvalScope sees a change in api_url, generation_config, limit, seed or the judge, or finds no earlier "
    "run there. If the stored answers still hold, add --rerun-review (rerun_review) to keep and regrade them."
)
# What the host's fingerprint holds beyond ours, which lets max_tokens and timeout change.
_FIXED = ("model_id", "model_args", "eval_type", "limit", "seed", "judge")


def check_resume(check: Callable[..., Any], previous: Any, identity: Any, rerun_review: bool) -> Any:
    def only(names: set[str]) -> Any:
        return identity.model_copy(update={"benchmarks": {name: identity.benchmarks[name] for name in names}})

    run = CURRENT.get()
    if run is None:
        return check(previous, identity, rerun_review)
    try:
        ours = check(previous, only({NAME}), rerun_review)
    except ValueError:
        if not _is_safe(run, previous or {}, identity.benchmarks[NAME].fingerprint):
            raise without_traceback(InputError(_NOT_THE_SAME_RUN)) from None
        ours = {}
    return ours | check(previous, only(identity.benchmarks.keys() - {NAME}), rerun_review)


def resume_hint(config: TaskConfig) -> str | None:
    """None where there is nothing to resume."""
    if not _cells(config).is_file():
        return None
    exported = Secrets(config).config_to_save(config.to_dict())
    judges = [{**judge, "api_key": None} for judge in exported["judge"]["models"]]
    if MASK in keys_in({**exported, "api_key": None, "judge": judges}):
        return f"To resume, repeat your command with {shlex.join(['--use-cache', config.work_dir])}"
    saved = str(Path(config.work_dir, "configs", "task_config.yaml"))
    is_audit = ((config.dataset_args.get(NAME) or {}).get("extra_params") or {}).get("audit")
    command = shlex.join(["evalscope-niah", "audit" if is_audit else "run", saved, "--use-cache", config.work_dir])
    return f"To resume: {command}  (keys come from the environment), or add --use-cache to your own command."


def _is_safe(run: CurrentRun, previous: dict[str, Any], fingerprint: str) -> bool:
    config, folder = run.config, Path(run.config.work_dir)
    if not _cells(config).is_file():
        # A run that was killed before its first cell has left nothing to mix with.
        return bool(previous) and not any([*folder.glob("predictions/*/*"), *folder.glob(f"reports/*/{CELLS_NAME}")])
    # The host wants an interrupted regrading to be asked for again, but our rows know whether they are graded.
    if previous.get("evaluation_identity", {}).get("benchmarks", {}).get(NAME, {}).get("fingerprint") == fingerprint:
        return True
    if not (OWN_COMMAND.get() or run.adds_seeds):
        return False
    if not (previous.get("api_url") == config.api_url if run.same_address is None else run.same_address):
        return False
    # The saved config has each key masked, or as the ${NAME} that it came from.
    now = config.to_dict()
    return all(_without_keys(previous.get(name)) == _without_keys(now.get(name)) for name in _FIXED)


def _without_keys(part: Any) -> Any:
    return with_keys_replaced(part, lambda key: MASK)


def _cells(config: TaskConfig) -> Path:
    return Path(config.work_dir, "reports", config.model_id, CELLS_NAME)
