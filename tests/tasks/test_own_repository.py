"""`copy_code` on a folder of the user's own."""

import shutil
from textwrap import indent

import pytest

from evalscope_niah import InputError
from evalscope_niah.core.sources import ResolvedSources
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.store.migration import migrated_run
from evalscope_niah.tasks.code.repository import read_repository
from tests.support.agents import solver
from tests.support.runs import run_niah
from tests.tasks.test_agentic import cells_of, graded

BODY = "\n  a = g(1);\n  if (a) {\n    b = 2;\n  }\n\n  return a;\n}"
# By suffix: what stands around the functions, what stands right above each, and its signature.
SIGNATURES = [
    ("c", "", "static int\n", "NAME(char *s,\n     int n)\n{"),
    ("cpp", "namespace box", "template <class T>\n", "std::vector<T> &Box<T>::NAME(int n) const {"),
    ("cs", "class Box", "[Obsolete]\n", "public async Task<int> NAME<T>(T n)\n{"),
    ("go", "", "// It counts.\n", "func (b *Box) NAME(n int) (int, error) {"),
    ("java", "class Box", '/**\n * Counts (all).\n */\n@Named("n")\n', "List<String> NAME(int n)\n    throws Oops {"),
    ("cu", "", "", "__global__ void __launch_bounds__(256) NAME(int n) {"),
    ("cs", "class Box", "", "public static (bool, string) NAME(int n)\n{"),
    ("swift", "class Box", "", "@objc class func NAME<T>(_ n: T) -> Int {"),
    ("js", "", "", "export const NAME = async (n) => {"),
    ("ts", "class Box", "@Input()\n", "private async NAME(n: number): Promise<number> {"),
    ("kt", "", "", "private fun <T> List<T>.NAME(n: Int): Int {"),
    ("rs", "impl Box", "#[inline(always)]\n", "pub(crate) fn NAME<T>(\n  n: T,\n) -> T\nwhere\n  T: Copy,\n{"),
    ("tsx", "", "", "function NAME({\n  n,\n}: Props) {"),
    ("dart", "class Box", "@override\n", "Future<int> NAME(int n) async {"),
    ("scala", "object Box", "", "def NAME[T](n: T): Int = {"),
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


@pytest.mark.parametrize(("suffix", "around", "above", "signature"), SIGNATURES, ids=[each[0] for each in SIGNATURES])
def test_a_language_with_braces(suffix, around, above, signature, tmp_path):
    functions = {name: signature.replace("NAME", name) + BODY for name in ("parse", "render", "count", "submit")}
    members = "\n\n".join(above + code for code in functions.values())
    (tmp_path / f"a.{suffix}").write_text(
        f"{around} {{\n{indent(members, '  ')}\n}}\n" if around else members, "utf-8-sig", newline="\r\n"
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
    heads = ["int sole()", "int twice()"]
    (tmp_path / "a.cpp").write_text(
        "\n".join(f"{head} {{{BODY}" for head in heads) + "\nint twice(int n) { return n; }"
    )
    (tmp_path / "a.js").write_text(f"if (ready(1)) {{{BODY}\nit('works', function () {{{BODY});")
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
    ("suffix", "twin"),
    [
        ("java", "class B { @Override public synchronized void run(int n) { g(); } }"),
        ("cs", "class B { public Book run() => run(0); }"),
        ("kt", "fun run(n: Int) = n"),
        ("js", "View.prototype.run = function () { g(); }"),
        ("ts", "const view = { run: (n) => n };"),
        ("php", "<?php function run($n) { return $n; }"),
    ],
)
def test_a_name_that_is_defined_twice_in_any_form_is_not_asked(suffix, twin, tmp_path):
    (tmp_path / "a.c").write_text(f"void run() {{{BODY}\nvoid sole() {{{BODY}\n")
    (tmp_path / f"b.{suffix}").write_text(twin)
    assert [function.name for function in read_repository(tmp_path).functions] == ["sole"]


def test_strings_and_comments_neither_end_nor_begin_a_function(tmp_path):
    styled = "function styled(n) {\n  const css = `\na {\n  top: ${n};\n}\n`;\n  return css;\n}"
    (tmp_path / "a.js").write_text(f"/*\nfunction old() {{{BODY}\n*/\n\n{styled}\n")
    assert [(each.name, each.code) for each in read_repository(tmp_path).functions] == [("styled", styled)]


def test_line_ends_cost_no_score_in_python(tmp_path):
    (tmp_path / "a.py").write_text("import os\n\ndef f(x):\n    y = x\n\n    z = y  # Kept.\n\n    return z  # Too.\n")
    plan, cell, prompt = cells_of("copy_code", "english", path=tmp_path)[0]
    [code] = plan.problem(cell).expected
    assert [graded(plan, cell, prompt, [code.replace("\n", end)]).score for end in ("\r\n", "\r")] == [1, 1]


def test_a_recipe_is_rebuilt_by_the_cuts_that_its_run_had(tmp_path, monkeypatch):
    (tmp_path / "a.c").write_text(f"void run() {{{BODY}\nvoid sole() {{{BODY}\n")
    plan, _, prompt = cells_of("copy_code", "english", path=tmp_path)[0]
    stored = ResolvedSources.model_validate_json(plan.sources.model_dump_json())
    monkeypatch.setattr("evalscope_niah.tasks.code.repository.functions_in", lambda *_: ([], ["run", "sole"]))
    assert read_repository(tmp_path, stored.of("copy_code")).excerpts[0].text in prompt.request.text


def test_a_released_run_keeps_its_cuts_by_layout(tmp_path):
    (tmp_path / "a.js").write_text(f"/*\nfunction old() {{{BODY}\n*/\n")
    released = migrated_run("m", [], {"reading_version": 2}).info.spec.sources.default
    assert [each.text for each in read_repository(tmp_path, released).excerpts] == [
        f"/*\nfunction old() {{{BODY}",
        "*/",
    ]


def test_a_call_with_a_trailing_block_is_no_function(tmp_path):
    (tmp_path / "a.swift").write_text(f"VStack(spacing: 8) {{{BODY}\nfunc sole() {{{BODY}")
    assert [function.name for function in read_repository(tmp_path).functions] == ["sole"]
