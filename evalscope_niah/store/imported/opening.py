"""Opens what a command line names: runs of ours, EvalScope's runs of other benchmarks, or tables of results."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.core.run import Run
from evalscope_niah.store.cells_file import CELLS_NAME, cells_files_in, open_run
from evalscope_niah.store.imported.host_run import benchmarks_in, read_host_run, reviews_in
from evalscope_niah.store.imported.samples import Results, as_runs
from evalscope_niah.store.imported.table import NoSuchColumns, read_results_table

_OURS = "needle_haystack"


def open_runs(places: Sequence[str | Path], benchmark: str | None, columns: Mapping[str, str] | None) -> list[Run]:
    opened = [_open(Path(place).expanduser(), benchmark, columns) for place in places]
    imported = iter(as_runs([each for each in opened if isinstance(each, Results)]))
    return [each if isinstance(each, Run) else next(imported) for each in opened]


def _open(path: Path, benchmark: str | None, columns: Mapping[str, str] | None) -> Run | Results:
    if columns and path.is_dir():
        raise InputError(f"--columns is for a table, and {path} is a folder.")
    refusal = None
    if not columns and (benchmark in (None, _OURS) or not path.is_dir()):
        try:
            return open_run(path)
        except InputError as error:
            if benchmark == _OURS or path.name == CELLS_NAME or not path.exists() or _has_cells(path):
                raise
            refusal = error
    if path.is_dir():
        return _of_the_host(path, benchmark, refusal)
    try:
        return read_results_table(path, columns or {}, benchmark or "results")
    except NoSuchColumns as error:
        raise InputError(f"{path} is no cells file. {error}" if refusal else f"{path}: {error}") from None


def _has_cells(path: Path) -> bool:
    if path.is_dir():
        return bool(cells_files_in(path))
    with path.open("rb") as file:
        return file.read(20).startswith(b'{"schema_version"')


def _of_the_host(path: Path, benchmark: str | None, refusal: InputError | None) -> Results:
    found = [(folder, name, files) for folder in reviews_in(path) for name, files in benchmarks_in(folder).items()]
    names = sorted({name for _, name, _ in found} - {_OURS})
    if not names:
        raise refusal or InputError(f"{path} holds no results of {benchmark}: it has no folder `reviews` with them.")
    if benchmark is None and len(names) > 1:
        raise InputError(f"{path} holds {', '.join(names)}. Choose one with --benchmark.")
    chosen = [each for each in found if each[1] == (benchmark or names[0])]
    if not chosen:
        raise InputError(f"--benchmark: {path} has no {benchmark!r}. {suggest(benchmark or '', names)}")
    if len(chosen) > 1:
        listed = ", ".join(str(folder) for folder, _, _ in chosen[-5:])
        raise InputError(f"{path} holds {len(chosen)} runs. Name one, such as: {listed}")
    return read_host_run(*chosen[0])
