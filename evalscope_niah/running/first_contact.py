"""What is learnt of the server before the first cell."""

from jinja2 import TemplateError

from evalscope_niah.core.rows import Server
from evalscope_niah.grading.thinking import ends_in_thinking
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.tokens.tokenizer import ChatTemplate
from evalscope_niah.running.asker import Asker
from evalscope_niah.server.probes import probe

_IDENTITY = ("kind", "build", "model_file", "quantisation", "digest")


def load_ollama_model(asker: Asker) -> None:
    """Ollama settles on a window only as it loads the model. Raises `Failure`."""
    asker.probe(asker.endpoint.one_line, 50)
    asker.server = asker.endpoint.transport.describe()


def opens_in_thinking(plan: Plan, server: Server) -> bool | None:
    """Whether the model's chat template ends in an opening tag. None where we do not have the template."""
    template = None if plan.stand_in else plan.builder.tokenizer.template
    try:
        if server.chat_template:
            template = ChatTemplate(server.chat_template, plan.job.template_variables)
        return ends_in_thinking(template.render(probe(None))) if template else None
    except (TemplateError, TypeError):
        return None


def announce_change(plan: Plan, earlier: Server | None, now: Server) -> None:
    pairs = [(getattr(earlier, name, None), getattr(now, name)) for name in _IDENTITY]
    if changes := [f"{old} is now {new}" for old, new in pairs if old and new and old != new]:
        text = f"The server has changed since this run began, so its cells are from both: {'; '.join(changes)}."
        plan.notices.warn("server_changed", text, substitution="cells from two serving builds")
