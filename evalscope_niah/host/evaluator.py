"""Runs the benchmark in the host's place. Its own evaluator sends a fixed list, which a search or a cap cannot be."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evalscope.api.messages.perf_metrics import PerformanceMetrics
from evalscope.evaluator import DefaultEvaluator
from evalscope.metrics.semantics import attach_perf_semantics
from evalscope.report import Report, gen_html_report_file
from evalscope.utils.tqdm_utils import ProgressTracker

from evalscope_niah.analysis.audit.verdict import Audit
from evalscope_niah.analysis.summary import Summary, summarise
from evalscope_niah.core.errors import InputError, RunError
from evalscope_niah.core.rows import Row
from evalscope_niah.host import console, metrics, run_hooks
from evalscope_niah.host.client import Client
from evalscope_niah.host.current_run import OWN_COMMAND
from evalscope_niah.host.jobs import checkpoint_of
from evalscope_niah.host.judge import connect_judge
from evalscope_niah.host.records import write_records
from evalscope_niah.host.resuming import resume_hint
from evalscope_niah.host.secrets import Secrets
from evalscope_niah.host.tracebacks import without_traceback
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.report.files import write_reports
from evalscope_niah.report.reproducers import write_reproducers
from evalscope_niah.report.terminal import print_verdict
from evalscope_niah.report.wording import coverage, server_line
from evalscope_niah.running.ending import Ending
from evalscope_niah.running.runner import Connections, Runner
from evalscope_niah.server.dialect import Dialect, chat_body
from evalscope_niah.server.endpoint import Concurrency
from evalscope_niah.server.replies import Reply
from evalscope_niah.store.cells_file import Run

_OVERLOADED = (
    "The server failed under the load of several requests, so fewer are sent at once. No cell is lost by it. "
    "A lower --batch-size saves the failed attempts."
)

logger = logging.getLogger("evalscope.niah")


class NeedleEvaluator(DefaultEvaluator):
    def eval(self) -> Report:
        try:
            with _termination_as_interrupt():
                return self._run()
        except InputError as error:
            raise without_traceback(error) from None
        finally:
            self.finalize()

    def _run(self) -> Report:
        if not hasattr(self.benchmark, "plan"):
            self.benchmark.validate_judge_strategy()
        self._replies = self._timed = self._done = 0
        folder = Path(self.cache_manager.get_report_path())
        plan, again = self.benchmark.plan, bool(self.task_config.rerun_review)
        ending = Runner(plan, self._connections(), folder, self.benchmark.earlier, again).run()
        run, stopped_by = ending.run, ending.stopped_by
        if isinstance(stopped_by, InputError) and not any(row.status == "ok" for row in run.rows):
            raise stopped_by

        if stopped_by is None:
            self._count_done(len(run.rows) - self._done)  # Those that were stored, or needed no request.

        # The tokenizer and the haystacks make room for the pictures.
        per_cell = plan.settings.cell_metrics
        del plan, self.benchmark.plan
        summary = summarise(run)
        if summary.audit:
            self._write_reproducers(run, summary.audit, folder)
        paths = write_reports(run, summary, folder)
        write_records(run, self.cache_manager)
        report = self._host_report(run, summary, paths, per_cell)
        if console.is_alone(self.task_config) and not OWN_COMMAND.get():
            logger.info("Overall report table:\n%s", metrics.table(summary))
        run_hooks.at_the_end(lambda: self._conclude(ending, summary, paths))
        if stopped_by is not None:
            gen_html_report_file(self.outputs.reports_dir)
            if isinstance(stopped_by, KeyboardInterrupt):
                stopped_by.reports_written = True  # type: ignore[attr-defined]
            raise without_traceback(stopped_by)
        return report

    def _write_reproducers(self, run: Run, audit: Audit, folder: Path) -> None:
        def body_of(row: Row) -> dict[str, Any]:
            # The run has imported a task of the user's own already.
            own = (row.recipe or {})["haystack"].get("class")
            request = reconstruct(row.recipe or {}, row.prompt_sha256, None, own, run.info.reading_version)
            return chat_body(run.model, run.info, row, request)

        write_reproducers(run, audit, folder, body_of)

    def _conclude(self, ending: Ending, summary: Summary, paths: list[Path]) -> None:
        rows = ending.run.rows
        print_verdict(ending.run, summary, paths[-1:], said=ending.run.info.notices)
        if ending.resumable:
            logger.warning(resume_hint(self.task_config))
        has_result = any(row.status == "ok" for row in rows) or (summary.audit and summary.audit.findings)
        if ending.stopped_by is None and not has_result:
            first = next((row for row in rows if row.status != "skipped"), rows[0])
            raise without_traceback(RunError(f"No cell was scored ({coverage(summary.statuses)}). {first.reason}"))

    def _connections(self) -> Connections:
        config, plan = self.task_config, self.benchmark.plan
        secrets, notices, accepted = Secrets(config), plan.notices, plan.settings.accept_finish_reasons
        dialect, batch = Dialect(notices, logprobs=plan.settings.logprobs), config.eval_batch_size
        batch, least = (plan.settings.concurrency,) * 2 if plan.settings.audit else (batch, 1)
        client = Client(lambda: self.model, secrets, dialect, accepted, checkpoint_of(config), plan.job.greedy)
        name = f"The model {plan.job.model}" + (f" at {secrets.address(config.api_url)}" if config.api_url else "")
        concurrency = Concurrency(batch, lambda: notices.warn("concurrency_lowered", _OVERLOADED), least)
        endpoint = client.endpoint(name, config.generation_config, concurrency)
        endpoint.on_reply = self._record_speed
        return Connections(
            endpoint,
            dialect,
            lambda: connect_judge(self.benchmark, secrets, batch, accepted),
            batch,
            on_server=lambda server: logger.info(server_line(server)) if client.url else None,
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
        """As the host's `get_report`, which would print its tables a second time."""
        report = metrics.host_report(self.benchmark, self.model_name, run, summary, paths, per_cell)
        if self._timed:
            timed = {"requests_with_metrics": self._timed, "total_requests": self._replies}
            report.perf_metrics = attach_perf_semantics({**self.perf_collector.get_perf_dict(), "coverage": timed})
        report.to_json(self.cache_manager.get_report_file())
        return report


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """A cancelled CI job or a stopped container then gets its reports too."""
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
