"""Runs the benchmark in the host's place. Its own evaluator sends a fixed list, which a search or a cap cannot be."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from evalscope.api.messages.perf_metrics import PerformanceMetrics
from evalscope.evaluator import DefaultEvaluator
from evalscope.metrics.semantics import attach_perf_semantics
from evalscope.report import Report, gen_html_report_file
from evalscope.utils.tqdm_utils import ProgressTracker

from evalscope_niah.analysis.summary import Summary
from evalscope_niah.core.errors import InputError, RunError
from evalscope_niah.core.notices import logger
from evalscope_niah.core.run import Run
from evalscope_niah.core.spelling import is_command, setting
from evalscope_niah.core.spending import Spent
from evalscope_niah.designs import for_terminal, summary_of, write_reports
from evalscope_niah.host import console, metrics
from evalscope_niah.host.client import Client, retries_of
from evalscope_niah.host.hooks import at_the_end, resume_hint
from evalscope_niah.host.jobs import checkpoint_of
from evalscope_niah.host.judge import connect_judge
from evalscope_niah.host.secrets import Secrets
from evalscope_niah.report.render.terminal import print_blocks
from evalscope_niah.report.wording import coverage, server_line
from evalscope_niah.running.resume import can_go_on
from evalscope_niah.running.runner import Connections, Runner, RunResult
from evalscope_niah.server.dialect import Dialect
from evalscope_niah.server.endpoint import Concurrency, Endpoint
from evalscope_niah.server.ledger import Elsewhere, Ledger
from evalscope_niah.server.replies import Reply
from evalscope_niah.server.session import ModelSession
from evalscope_niah.store.cells_file import LEDGER_NAME, spent_in

ELSEWHERE: ContextVar[Elsewhere | None] = ContextVar("elsewhere", default=None)
"""Set during a sweep."""
_OVERLOADED = (
    "The server failed under the load of several requests, so fewer are sent at once. No cell is lost by it. "
    "A lower {} saves the failed attempts."
)


class NeedleEvaluator(DefaultEvaluator):
    def eval(self) -> Report:
        try:
            with _termination_as_interrupt():
                return self._run()
        finally:
            self.finalize()

    def _run(self) -> Report:
        if not hasattr(self.benchmark, "plan"):
            self.benchmark.validate_judge_strategy()
        self._replies = self._timed = self._done = 0
        folder = Path(self.cache_manager.get_report_path())
        plan, design = self.benchmark.plan, self.benchmark.design
        runner = Runner(plan, design, self._connections(folder), folder)
        result = runner.run(grade_again=bool(self.task_config.rerun_review))
        run, stopped_by = result.run, result.stopped_by
        if isinstance(stopped_by, InputError) and not any(row.is_scored for row in run.rows):
            raise stopped_by

        if stopped_by is None:
            self._count_done(len(run.rows) - self._done)  # Those that were stored, or needed no request.

        # The tokenizer and the haystacks make room for the pictures.
        per_cell = plan.settings.cell_metrics
        del plan, runner, self.benchmark.plan
        summary = summary_of(run)
        paths = write_reports(run, summary, folder, has_just_run=True)
        metrics.write_records(run, self.cache_manager)
        report = self._host_report(run, summary, paths, per_cell)
        if console.is_alone(self.task_config) and not is_command() and ELSEWHERE.get() is None:
            logger.info("Overall report table:\n%s", metrics.table(run, summary))
        at_the_end(lambda: self._conclude(result, summary, paths))
        if stopped_by is not None:
            gen_html_report_file(self.outputs.reports_dir)
            if isinstance(stopped_by, KeyboardInterrupt):
                stopped_by.reports_written = True  # type: ignore[attr-defined]
            raise stopped_by
        return report

    def _conclude(self, result: RunResult, summary: Summary, paths: list[Path]) -> None:
        rows = result.run.rows
        print_blocks(for_terminal(result.run, summary, paths[-1:], said=result.run.info.notices))
        # A run of a sweep that was resumed alone would not count what the others have spent.
        if (result.stopped_by or can_go_on(result.run)) and ELSEWHERE.get() is None:
            logger.warning(resume_hint(self.task_config, result.raised_cap))
        has_result = summary.has_result or (summary.design_verdict and summary.design_verdict.has_finding)
        is_gated = result.run.info.design == "replay" and is_command()  # The gate then fails it, with its reasons.
        if result.stopped_by is None and not (has_result or is_gated):
            unscored = [row for row in rows if not row.is_scored]
            first = next((row for row in unscored if row.was_sent), unscored[0])
            raise RunError(f"No cell was scored ({coverage(summary.statuses)}). {first.reason}")

    def _spent_before(self, folder: Path) -> Spent:
        """A run that is resumed may have been killed before its first row, and have paid for probes."""
        if self.task_config.use_cache:
            earlier = self.benchmark.plan.job.earlier
            return earlier.info.spent if earlier.path else spent_in(folder)
        (folder / LEDGER_NAME).unlink(missing_ok=True)
        return Spent()

    def _connections(self, folder: Path) -> Connections:
        config, plan = self.task_config, self.benchmark.plan
        secrets, notices, settings, server = Secrets(config), plan.notices, plan.settings, plan.job.earlier.info.server
        ledger = Ledger(dict(settings), self._spent_before(folder), folder / LEDGER_NAME, ELSEWHERE.get())
        dialect, checkpoint = Dialect(server, notices, logprobs=settings.logprobs), checkpoint_of(config)
        client = Client(
            lambda: self.model,
            secrets,
            dialect,
            settings.accept_finish_reasons,
            checkpoint,
            plan.job.greedy,
            settings.thinking_tags,
        )
        fixed = self.benchmark.design.fixed_concurrency(plan)
        batch = fixed or config.eval_batch_size
        overloaded = _OVERLOADED.format(setting("eval_batch_size"))
        concurrency = Concurrency(batch, lambda: notices.warn("concurrency_lowered", overloaded), least=fixed or 1)
        name = f"The model {plan.job.model}" + (f" at {secrets.address(config.api_url)}" if config.api_url else "")
        retries = {} if client.local else retries_of(config.generation_config)
        endpoint = Endpoint(name, client, server, concurrency, ledger, one_line=plan.one_line(), **retries)
        return Connections(
            ModelSession(endpoint, notices, on_reply=self._record_speed),
            lambda: connect_judge(self.benchmark, plan, secrets, ledger, batch),
            batch,
            on_connected=lambda: logger.info(server_line(server)) if client.url else None,
            on_done=self._count_done,
        )

    def _count_done(self, cells: int = 1) -> None:
        self._done += cells
        if tracker := ProgressTracker.get_current():
            tracker.update(cells)

    def _record_speed(self, reply: Reply) -> None:
        self._replies += 1
        if self.task_config.collect_perf and reply.usage.input_tokens is not None:
            speed = PerformanceMetrics(
                latency=reply.seconds,
                ttft=reply.ttft_seconds if reply.streamed else None,
                input_tokens=reply.usage.input_tokens,
                output_tokens=reply.usage.output_tokens or 0,
            )
            self.perf_collector.record(speed, sample_index=self._replies)
            self._timed += 1

    def _host_report(self, run: Run, summary: Summary, paths: list[Path], per_cell: bool) -> Report:
        """Writes the host's report as its `get_report` would, but without printing its tables a second time."""
        report = metrics.host_report(self.benchmark, self.model_name, run, summary, paths, per_cell)
        if self._timed:
            timed = {"requests_with_metrics": self._timed, "total_requests": self._replies}
            report.perf_metrics = attach_perf_semantics({**self.perf_collector.get_perf_dict(), "coverage": timed})
        report.to_json(self.cache_manager.get_report_file())
        return report


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """Treats SIGTERM as Ctrl-C, so that a cancelled CI job or a stopped container gets its reports too."""
    ours = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL

    def interrupt(*_: object) -> None:
        # `timeout` signals the process and then its group, and the second must not cut the reports short.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise KeyboardInterrupt

    if ours:
        signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
