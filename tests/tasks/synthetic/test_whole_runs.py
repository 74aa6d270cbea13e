"""The solvers as the model, through real EvalScope."""

from tests.support.runs import run_niah
from tests.support.solvers import solve
from tests.support.synthetic import SYNTHETIC


def test_a_solver_scores_1_on_every_task_in_both_languages(serve, tmp_path):
    server = serve(lambda request: "OK" if request.is_probe else solve(request.user))
    grid = {"task": SYNTHETIC, "context_lengths": [1000], "document_depth_percents": [0, 100]}
    result = run_niah(server, tmp_path, grid, {"subset_list": ["english", "chinese"]})
    rows = result.all_rows

    assert len(result.rows) == len(SYNTHETIC) * 2 * 2 < len(rows)
    assert [(row["task"], row["subset"], row["response"]) for row in rows if row["score"] != 1] == []
    assert sum(984 <= request.tokens <= 1000 for request in server.prompts) >= len(result.rows)
    assert all(984 <= row["prompt_tokens"] <= 1000 for row in result.rows)
    assert {row["details"]["hops_correct"] for row in rows if row["task"] == "uuid_chain"} == {5}
