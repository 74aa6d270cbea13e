"""`copy_code` on a folder of the user's own."""

import shutil
from textwrap import indent

import pytest

from evalscope_niah import InputError
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.tasks.code.repository import read_repository
from tests.support.agents import solver
from tests.support.runs import run_niah
from tests.tasks.test_agentic import cells_of, graded

BODY = "\n  a = g(1);\n  if (a) {\n    b = 2;\n  }\n\n  return a;\n}"
# By suffix: what stands right above a function, and its signature.
SIGNATURES = [
    ("c", "static int\n", "NAME(char *s,\n     int n)\n{"),
    ("cpp", "template <class T>\n", "std::vector<T> Box<T>::NAME(int n) const {"),
    ("cs", "[Obsolete]\n", "public async Task<int> NAME<T>(T n)\n{"),
    ("go", "// It counts.\n", "func (b *Box) NAME(n int) (int, error) {"),
    ("java", '/**\n * Counts (all).\n */\n@Named("n")\n', "List<String> NAME(int n)\n    throws IOException {"),
    ("cu", "", "__global__ void __launch_bounds__(256) NAME(int n) {"),
    ("cs", "", "public static (bool, string) NAME(int n)\n{"),
    ("swift", "", "@objc class func NAME<T>(_ n: T) -> Int {"),
    ("js", "", "export const NAME = async (n) => {"),
    ("kt", "", "private fun <T> List<T>.NAME(n: Int): Int {"),
    ("rs", "#[inline(always)]\n", "pub(crate) fn NAME<T>(\n  n: T,\n) -> T\nwhere\n  T: Copy,\n{"),
    ("tsx", "", "function NAME({\n  n,\n}: Props) {"),
]


def test_your_own_repository(serve, tmp_path):
    code = "@cache\ndef f{0}(x):\n    # é {0}\n    y = x + {0}\n\n    z = y * 2\n    return z\n\n\n"
    (repository := tmp_path / "repo" / ".venv").mkdir(parents=True)
    (repository / "a.py").write_text(code.format(1))
    (tmp_path / "repo" / "broken.py").write_text("def (")
    with pytest.raises(InputError, match=r"no function.*Left out: broken.py.*line 1"):
        cells_of("copy_code", "english", path=tmp_path / "repo")
    (tmp_path / "repo" / "a.py").write_text("".join(map(code.format, range(30))), "utf-8-sig", newline="\r\n")
    shutil.copytree(tmp_path / "repo", tmp_path / "built")
    (tmp_path / "built").rename(tmp_path / "repo" / "_build")
    server = serve(solver)
    result = run_niah(server, tmp_path / "run", {"task": "copy_code", "task_args": {"path": str(tmp_path / "repo")}})
    assert [row["score"] for row in result.rows] == [1] * 6
    assert all(sum(request.user.count(row["expected"][0]) == 1 for request in server.prompts) for row in result.rows)
    assert all(reconstruct(row["recipe"], row["prompt_sha256"]) for row in result.rows)
    assert sum(request.user.count(".py\n@cache") > 5 for request in server.prompts) == 6  # The asked one is not alone.
    assert "broken.py" in result.notices["task_data"]


def test_only_functions_whose_perfect_copy_scores_1_are_asked(tmp_path):
    body = "        a = 1\n        b = 2\n        c = 3\n        return {}\n"
    values = {"plain": "a", "thinks": "'<think>'", "fenced": '"""\n```\n"""'}
    methods = (f"    def {name}(\n        self,\n    ):\n" + body.format(value) for name, value in values.items())
    (tmp_path / "a.py").write_text("class A:\n" + "".join(methods))
    assert [function.name for function in read_repository(tmp_path).functions] == ["plain"]


@pytest.mark.parametrize(("suffix", "above", "signature"), SIGNATURES, ids=[each[0] for each in SIGNATURES])
def test_a_language_with_braces(suffix, above, signature, tmp_path):
    functions = {name: signature.replace("NAME", name) + BODY for name in ("parse", "render", "count", "submit")}
    members = "\n\n".join(above + code for code in functions.values())
    (tmp_path / f"a.{suffix}").write_text(
        f"class Box(n) {{\n{indent(members, '  ')}\n}}\n", "utf-8-sig", newline="\r\n"
    )
    assert {each.name: each.code for each in read_repository(tmp_path).functions} == functions

    plan, cell, prompt = cells_of("copy_code", "english", path=tmp_path)[0]
    [code] = plan.problem(cell).expected
    assert prompt.request.text.count(code) == prompt.request.text.count(above + code) == 1

    def row(*replies):
        return graded(plan, cell, prompt, replies)

    name = next(name for name in functions if functions[name] == code)
    replies = [
        code,
        f"Sure.\n```{suffix}\n{above}{code}```\nIt calls g(1).",
        f"The code for `{name}` is: `{code}`",
        f"1. This is {name}(), as asked:\n" + indent(f"```\n{code}\n```", "   "),
        f"<answer>{code};</answer>",
        code.replace("  ", "\t").replace("\n", "\r\n"),
        indent(code, "    "),
        f"```\n{code}\n```\nUse it so:\n```\n{signature.replace('NAME', 'main')}\n  {name}(1);\n}}\n```",
    ]
    for reply in replies:
        assert (row(reply).score, row(reply).details["wrong_characters_per_1000"]) == (1, 0), reply
    task, problem = plan.tasks["copy_code"], plan.problem(cell)
    assert not any(task.grade(problem, code[:cut]).answered for cut in range(len(code)))
    assert row(f"I cannot find {name}().").failure == "miss"
    one_line_less = pytest.approx(1 - 1 / len([line for line in code.split("\n") if line]))
    assert row(code.replace("b = 2", "b = 3")).score == row(code.removesuffix("}")).score == one_line_less
    assert row(code.replace("b = 2", "b = 3")).failure == row(code.replace(name, name + "s")).failure == "near_miss"
    other = next(each for each in functions.values() if each != code)
    for reply in (other, other.replace("g(1)", f"{name}(1)"), f"Here is {name}():\n{other}"):
        assert (row(reply).score, row(reply).failure) == (0, "decoy"), reply
    assert row(*functions.values()).score == row(prompt.request.text).score == 0


def test_only_a_function_with_a_name_of_its_own_is_asked(tmp_path):
    heads = ["int sole()", "int twice()", "if (ready(1))", "int bound<F: Fn(T)>()", "it('works', function ()"]
    (tmp_path / "a.cpp").write_text(
        "\n".join(f"{head} {{{BODY}" for head in heads) + ");\nint twice(int n) { return n; }"
    )
    (tmp_path / "bundle.js").write_text(f"function packed() {{{BODY}\n" + "a=1;" * 600)
    (tmp_path / "binary.ts").write_bytes(bytes(range(256)))
    found = read_repository(tmp_path)
    assert [function.name for function in found.functions] == ["sole"]
    assert [cause.split()[0] for cause in found.unreadable] == ["binary.ts", "bundle.js"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_chinese_comments_are_read_as_they_were_saved(encoding, tmp_path):
    code = "int total(int n) {\n  // 先计算所有订单的总金额，再减去已经退款的部分。" + BODY
    (tmp_path / "a.c").write_text(f"#include <stdio.h>\n\n{code}\n", encoding)
    assert [function.code for function in read_repository(tmp_path).functions] == [code]


@pytest.mark.parametrize(
    "twin", ["synchronized void run(int n) {", "@Override public void run() {", "View.prototype.run = function () {"]
)
def test_a_name_that_is_defined_twice_in_any_form_is_not_asked(twin, tmp_path):
    (tmp_path / "A.java").write_text(f"void run() {{{BODY}\nvoid sole() {{{BODY}\n{twin} g(); }}")
    assert [function.name for function in read_repository(tmp_path).functions] == ["sole"]


def test_a_call_with_a_trailing_block_is_no_function(tmp_path):
    (tmp_path / "a.swift").write_text(f"VStack(spacing: 8) {{{BODY}\nfunc sole() {{{BODY}")
    assert [function.name for function in read_repository(tmp_path).functions] == ["sole"]
