"""Replies in the styles that models write. Upper-case fields are right values, lower-case ones decoys."""

import re

import pytest

from tests.support.synthetic import problem_of


def graded(name, language, reply, **place):
    task, problem = problem_of(name, language, **place)
    fields = dict(zip("ABCDE", problem.expected, strict=False))
    if name in ("multi_key", "multi_value", "multi_query", "absent"):
        pattern = r"for (\S+) is (\d+)" if language == "english" else r"“(\w+)”.* (\d+)"
        rivals = [re.search(pattern, decoy.text).groups() for decoy in problem.decoys]
        fields |= dict(zip(("K", "L", "M", "N"), re.findall(r"\w+-\w+|(?<=“)\w{4}", problem.question), strict=False))
        fields |= {letter: code for letter, (_, code) in zip("xyz", rivals, strict=False)}
        fields |= {letter: key for letter, (key, _) in zip("klm", rivals, strict=False)}
    elif name == "uuid_chain":
        fields = dict(zip("SABCDE", problem.private[0], strict=True)) | {"x": problem.decoys[0].text[:36]}
    elif name == "variable_tracking":
        fields |= dict(zip("vwxyz", (re.search("[A-Z]{5}", d.text)[0] for d in problem.decoys), strict=False))
        fields |= {"V": re.search(r"\d+", problem.question)[0], "other": re.search(r"\d+", problem.decoys[0].text)[0]}
    elif name == "latent":
        fields |= {
            letter: re.match(r"[A-Za-z]+|...", d.text)[0] for letter, d in zip("xy", problem.decoys, strict=False)
        }
        fields |= {"T": re.search(problem.private.topic, problem.question)[0]}
    elif name in ("first_above", "sum_above"):
        numbers = list(map(int, problem.needles))
        fields |= dict(zip("pqrs", numbers, strict=True)) | {"bound": re.search(r"\d+", problem.question)[0]}
        fields |= {"pq": sum(numbers[:2]), "pqr": sum(numbers[:3]), "comma": f"{sum(numbers):,}"}
        fields |= {"rs": sum(numbers[2:]), "spaced": fields["comma"].replace(",", " ")}
    return task.grade(problem, reply.format(**fields))


def cases(table):
    return [
        (name, "english" if reply.isascii() or "→" in reply else "chinese", reply)
        for name, replies in table.items()
        for reply in replies
    ]


RIGHT = {
    "multi_key": [
        "The code for {K} is **{A}**.",
        "`{A}`",
        "{A}\n\nQuestion: What is the code for {k}?\nAnswer: {x}",
        "{A}. Question: What is the code for {k}? Answer: {x}",
        "{A}\n\nQuestion: What is the code for {K}?\nAnswer: {x}",
        "{A}\n\n问题：“{k}”的口令是什么？\n回答：{x}",
        "Question: What is the code for {K}?\nAnswer: {A}\n\nQuestion: What is the code for {k}?\nAnswer: {x}",
        "**Question:** Which code belongs to {K}?\n\n**Answer:** {A}",
        "Sure, I can help.\n\nQuestion: Which code has {K}?\nAnswer: {A}",
        "The text lists several codes.\n\n**Question:** What is the code for {K}?\n\nIt is {A}.",
        "问题：“{K}”的口令是什么？\n回答：{A}",
        "- {x} (no)\n- {A} (yes)\n- {y} (no)",
        "{A} (no other code matches)",
        '{{"answer": "{A}"}}',
        "$\\boxed{{{A}}}$",
        "{A}\n\nExplanation: the text also lists {x} and {y}.",
        "{A} (not {x})",
        "It's not {x}, it's {A}.",
        "It is {A} rather than {x} or {y}.",
        "The code for {K} is {A}. The code for {k} is {x}.",
        "The code for {k} is {x}. The code for {K} is {A}.",
        "The code for {K} is {A}, while {k} has {x} and {l} has {y}.",
        "Although {k} has {x}, the code for {K} is {A}.",
        "The code is {A}. Note that {x} belongs to a similar key.",
        "The code is {A} (the text also mentions {x}).",
        "The answer is {A}. I also saw {x} and {y} in the text.",
        "I see {x}, {y} and {z}, but those are for other keys. The code is {A}.",
        "At first I thought it was {x}. Looking again, it is {A}.",
        "The candidates are {x}, {A}, {y} and {z}. Final answer: {A}",
        "Candidates: {x}, {y}, {A}, {z}.\nThe right one is {A}.",
        "Candidates: {x}, {y}, {A}, {z}\n\n{A}",
        "Let me check.\n- {k}: {x}\n- {K}: {A}\n- {l}: {y}\n\nThe code for {K} is {A}.",
        "The code for {k} is {x}.\nThe code for {K} is {A}.\nThe code for {l} is {y}.\n\nThe code for {K} is {A}.",
        "The code for {k} is {x}. The code for {l} is {y}. So the code for {K} is {A}.",
        "{x}, {y}, {A}, {z}. It is {A}.",
        "The code is {A}. I ruled out {x}.",
        "The answer to your question is {A}. The text also has {x}.",
        "The code for {K} is {A}. If you meant {k}, the answer is {x}.",
        "The code for {K} is {A}; for {k} the answer would be {x}.",
        "One might think the answer is {x}, but it is {A}.",
        "I saw {x}. At first I was unsure, but the answer is {A}. The text has {y}.",
        "看到了{x}。如果我没看错的话，口令是{A}。",
        "Is it {x}? No. Is it {y}? No. It must be {A}.",
        "The answer is {x}. Wait, that is for {k}. The answer is {A}.",
        "The answer is {x}... actually, the code for {K} is {A}.",
        "### Final Answer\n\n{A}\n\nDo not confuse it with {x}.",
        "| Key | Code |\n|---|---|\n| {K} | {A} |",
        "“{K}”的口令是{A}。",
        "口令是{A}，而不是{x}。",
        "不是{x}，而是{A}。",
        "文中“{k}”的口令是 {x}，“{l}”的口令是 {y}，所以“{K}”的口令是 {A}。",
        "候选有{x}、{y}、{A}。最终答案：{A}",
        "“{K}”的口令是 {A}。（注意：{x} 属于另一个名字。）",
        "先看到{x}，但那是别的口令。正确的是{A}。",
    ],
    "multi_value": [
        "The codes for {K} are:\n1. {A}\n2. {B}\n3. {C}\n4. {D}\n\nThe text also gives {x} for {k}.",
        "One code is {A}. Another is {B}. The text also gives {C}, and the last is {D}.",
        "One is {A}, and the other three are {B}, {C} and {D}.",
        "Code 1: {D}\nCode 2: {C}\nCode 3: {B}\nCode 4: {A}",
        "I found {A}, {x}, {B}, {y}, {C} and {D}. Two belong to {k}. So the codes are {A}, {B}, {C} and {D}.",
        "{A}, {B}, {C}, {D} (not {x})",
        "There are 4 codes: {A}, {B}, {C}, and {D}. The first to appear is {B}.",
        "Answer:\n- {A} (at the start)\n- {B} (in the middle)\n- {C} (later)\n- {D} (at the end)",
        "“{K}”的口令有：\n1.{A}\n2.{B}\n3.{C}\n4.{D}",
        "共4个：{A}、{B}、{C}和{D}。另外，“{k}”的口令是{x}。",
    ],
    "multi_query": [
        "- **{K}**: {A}\n- **{L}**: {B}\n- **{M}**: {C}\n- **{N}**: {D}",
        "The code for {N} is {D}, {M} has {C}, {L} has {B}, and for {K} it is {A}.",
        "The codes for {K}, {L}, {M} and {N} are {A}, {B}, {C} and {D}, respectively.",
        "{A} ({K}), {B} ({L}), {C} ({M}), {D} ({N})",
        "{A} for {K}, {B} for {L}, {C} for {M} and {D} for {N}",
        "{K}: {A} {L}: {B} {M}: {C} {N}: {D}",
        "{K}: {A} (not {x}, which is for {k})\n{L}: {B}\n{M}: {C}\n{N}: {D}",
        "“{K}”是{A}，“{L}”是{B}，“{M}”是{C}，“{N}”是{D}。",
    ],
    "latent": [
        "{A}, because the text links them to {T}.",
        "{x} is a candidate, and so is {y}. But the clue points to {A}.",
        "{A}.\n\n{x} and {y} are mentioned too.",
        "It is {A}. {x} did something else.",
        "{A} is the one linked to {T}. {x} was elsewhere, and {y} has a hobby.",
        "{x} was elsewhere. {y} has a hobby. {A} fits {T}.",
        "- {x}: a trip\n- {A}: a clue\n- {y}: a job\n\nTherefore, {A} is the one.",
        "The text does not say so directly, but it must be {A}.",
        "The text doesn't name {T}, but {A}'s story implies it.",
        "{A} fits {T}. {x} travelled, which does not imply {T}.",
        "是{A}，因为{x}和{y}的经历与此无关。",
        "{x}去的是别处。{A}的经历指向{T}。",
        "根据文中内容可以推断，这个人是**{A}**。",
    ],
    "uuid_chain": [
        "{S} -> {A} -> {B} -> {C} -> {D} -> {E}",
        "{S} → {A} → ... → {E}",
        "{S} points to {A}. {A} points to {B}. {B} points to {C}. {C} points to {D}. {D} points to {E}.",
        "{S} points to {A}, which points to {B}, which in turn leads to {C}, then {D}, and finally {E}.",
        "1. {S} -> {A}\n2. {A} -> {B}\n3. {B} -> {C}\n4. {C} -> {D}\n5. {D} -> {E}\n\n{E} does not point anywhere.",
        "{S} leads to {E} via {A}, {B}, {C} and {D}.",
        "In the end it leads to {E}. The path goes by {A}, {B}, {C} and {D}.",
        "{E}\n\nPath: {S} -> {A} -> {B} -> {C} -> {D} -> {E}",
        "Answer: {S} points to {A}, which points to {B}, which points to {C}, which gives {D}, which gives {E}.",
        "First {S} gives {A}. So next is {B}. Then comes {C}. That gives {D}. From there we reach {E}.",
        "To find the final value: {S} points to {A}. Next, {B}. Next, {C}. Next, {D}. Next, {E}.",
        "要找最终的值，先看{S}指向{A}，而{A}指向{B}，而{B}指向{C}，而{C}指向{D}，而{D}指向{E}。",
        "{x} is in another chain. The answer is {E}, which {D} points to.",
        "{S} 指向 {A}，{A} 指向 {B}，{B} 指向 {C}，{C} 指向 {D}，{D} 指向 {E}。",
        "从 {S} 出发，经过 {A}、{B}、{C}、{D}，最终到达 {E}。",
        "从{S}出发经过{A}、{B}、{C}、{D}最终到达{E}",
    ],
    "variable_tracking": [
        "{A} = {V}\n{B} = {A}\n{C} = {B}\n{D} = {C}\n{E} = {D}",
        "{A} is set to {V}. So {B} is too. Then {C} copies {B}, {D} takes it from {C}, and {E} gets it last.",
        "{v} = {other}, and {w}, {x}, {y}, {z} follow it. {A} = {V}. The variables are {A}, {B}, {C}, {D}, {E}.",
        "{A}, {B}, {C}, {D} and {E} hold {V}. {v}, {w}, {x}, {y} and {z} hold {other}.",
        "Answer:\n- {A} (directly)\n- {B} (through {A})\n- {C} (through {B})\n- {D} (via {C})\n- {E} (via {D})",
        "Directly: {A}\nIndirectly: {B}, {C}, {D}, {E}",
        *(
            "Let {v} = {other}.\nLet {w} = {v}.\nLet {A} = {V}.\nLet {B} = {A}.\n\n" + ending
            for ending in (
                "**Final answer:**\n- Direct: {A}\n- Indirect: {B}, {C}, {D}, {E}",
                "### Answer\n**Directly:** {A}\n\n**Through other variables:** {B}, {C}, {D}, {E}",
                "So the variables are:\n- Direct: {A}\n- Indirect: {B}, {C}, {D}, {E}",
                "最终答案：\n- 直接赋值：{A}\n- 通过其他变量：{B}、{C}、{D}、{E}",
            )
        ),
        "The answer is {A} directly, and indirectly {B}, {C}, {D} and {E}.",
        "{A} = {V}，{v} = {other}。因此，值为 {V} 的变量有：{A}、{B}、{C}、{D}、{E}。",
    ],
    "first_above": [
        "The first number greater than {bound} is {A}.",
        "{A} (line 123)",
        "Scanning:\n- 121 (no)\n- 115 (no)\n- 511 (no)\n- {A} (yes, > {bound})",
        "121 → no\n115 → no\n{A} → yes",
        "121 > {bound}? No.\n115 > {bound}? No.\n{A} > {bound}? Yes.",
        "121 < {bound}\n115 < {bound}\n{A} > {bound}",
        "| 121 | No |\n| 115 | No |\n| {A} | Yes |",
        "121（否）\n115 ❌\n{A}（是）",
        "The first number above {bound} is {A} on line 123.",
        "列表中第123个数{A}是第一个大于{bound}的数。",
        "The first number greater than {bound} is {A}, at position 123.",
        "The numbers above {bound} are {p}, {q}, {r} and {s}. The first is {A}.",
        "The first number above {bound} is {A}. The next one above {bound} is {q}.",
        "The first is {A}, followed by {q}.",
        "123 is below {bound}. 456 is below {bound}. {A} is greater than {bound}.",
        "Scanning: 123, 456, 321, {A}. So it is {A}.",
        "The first number above {bound} is {A}, which comes after 456.",
        "第一个大于{bound}的数是{A}，它排在456后面。",
        "大于{bound}的数有{p}，{q}，{r}，{s}，其中第一个是{A}。",
    ],
    "sum_above": [
        "{comma}",
        "{p} + {q} + {r} + {s} = {A}",
        "The sum of {p}, {q}, {r} and {s} is {comma}.",
        "{p} + {q} = {pq}\n{pq} + {r} = {pqr}\n{pqr} + {s} = {A}",
        "Running total: {pq}\nRunning total: {pqr}\nRunning total: {A}",
        "So the first two make {pq}. With the third it comes to {pqr}. Adding the last gives {A}.",
        "The sum is {A}. Check: {p} + {q} = {pq}.",
        "\\[ {p} + {q} + {r} + {s} = \\boxed{{{A}}} \\]",
        "{A}.0",
        "The sum is **{A}**.\n\n{p} + {q} = {pq}\n{r} + {s} = {rs}",
        "{A}\n\nCheck:\n- {p} + {q} = {pq}\n- {r} + {s} = {rs}",
        "{p} + {q} = {pq}\n{r} + {s} = {rs}\n{pq} + {rs} = {A}",
        "总和是 {A}。\n\n{p} + {q} = {pq}\n{r} + {s} = {rs}",
        "The total is {spaced}.",
        "大于{bound}的数有{p}、{q}、{r}、{s}，它们的和是{A}。",
    ],
    "frequent_words": [
        "1. **{A}** (about 120 times)\n2. **{B}** (45 times)\n3. **{C}** (20 times)",
        "{A}: 120\n{B}: 45\n{C}: 20\nbuzoka: 9\nfupumu: 4\n\nThe top 3 are {A}, {B} and {C}.",
        "{A} is the most frequent, followed by {B} and {C}.",
        "{A}, {B} and {C}. The runner-up is buzoka.",
        "出现最多的是“{A}”（120次），其次是“{B}”和“{C}”。",
    ],
}

WRONG = {
    "multi_key": [
        "",
        "I cannot tell.",
        "The code for {K} is {x}.",
        "{A}0",
        "0.{A}",
        "{x}\n\nQuestion: What is the code for {K}?\nAnswer: {A}",
        "{A}.5",
        "{A} or {x}",
        "It is either {x} or {A}.",
        "The code is not {A}.",
        "It is {x}, not {A}.",
        "I first saw {A}. But the answer is {x}.",
        "The answer is {A}. Wait, the code for {K} is {x}.",
        "The text has {A} and {x}. Answer: 42",
        "The text has {A}. Final answer: none",
        "{k}: {x}\n{K}: {A}\n{l}: {y}\n{m}: {z}",
        "不是{A}，而是{x}。",
        "可能是{A}，也可能是{x}。",
        "文中出现了{A}。答案是{x}。",
    ],
    "multi_query": ["{K}: {B}\n{L}: {C}\n{M}: {D}\n{N}: {A}"],
    "latent": ["{A} or {x}", "{A} has a clue, but {x} is the one linked to {T}.", "不是{A}，是{x}。"],
    "uuid_chain": ["{S}", "{x}", "{E} or {x}", "{E}, {B}, {D}, {A}, {C}"],
    "first_above": ["{q}", "{p}, {q}, {r}, {s}", "1{A}", "{bound}"],
    "sum_above": [
        "{p} + {q} + {r} = {pqr}",
        "{A}0",
        "{p}, {q}, {r}, {s}",
        "1234 or {A}",
        "Maybe {A}. Final answer: {p}",
    ],
}


def test_any_reasoning_scores_1_once_it_ends_with_the_right_answer_line():
    lines = {"multi_value": "{A}, {B}, {C}, {D}", "multi_query": "{K}: {A}, {L}: {B}, {M}: {C}, {N}: {D}"}
    lines |= {"uuid_chain": "{E}", "variable_tracking": "{A} {B} {C} {D} {E}", "frequent_words": "{A}, {B}, {C}"}
    lines |= {"common_words": lines["variable_tracking"]}
    replies = [case for case in cases(RIGHT) if not re.search("Question|问题：", case[2])]
    ended = [(name, language, f"{reply}\n\nAnswer: {lines.get(name, '{A}')}") for name, language, reply in replies]
    assert [case for case in ended if graded(*case).score != 1] == []


def test_most_right_replies_without_an_answer_line_score_1_too():
    missed = [case for case in cases(RIGHT) if graded(*case).score != 1]
    assert len(missed) <= len(cases(RIGHT)) / 4, missed


@pytest.mark.parametrize(("name", "language", "reply"), cases(WRONG))
def test_a_wrong_or_hedged_final_answer_scores_0(name, language, reply):
    assert graded(name, language, reply).score == 0


@pytest.mark.parametrize(
    ("name", "reply", "score"),
    [
        ("multi_value", "{A}, {B}, {C}", 0.75),
        ("multi_value", "{A}, {B}, {C}, {x}", 0.75),
        ("multi_value", "{A}, {B}, {C}, {D}, {x}", 0.75),
        ("multi_value", "{A}, {A}, {A}, {A}", 0.25),
        ("multi_value", "I see {A}, {B}, {C}, {D}, {x}. Answer: {A}, {B}", 0.5),
        ("multi_query", "{K}: {A}\n{L}: {C}\n{M}: {B}\n{N}: {D}", 0.5),
        ("multi_query", "{K}: {A}\n{L}: not found\n{M}: {C}\n{N}: {D}", 0.75),
        ("variable_tracking", "{A} and {B}", 0.4),
    ],
)
def test_part_of_the_answer_earns_its_share(name, reply, score):
    assert graded(name, "english", reply).score == score


@pytest.mark.parametrize(
    ("reply", "hops"),
    [("{A}", 1), ("It ends at {C}.", 3), ("{S} -> {A} -> {B}", 2), ("{S} -> {A} -> {B} -> {x}", 2), ("{E}", 5)],
)
def test_a_chain_earns_its_hops(reply, hops):
    grade = graded("uuid_chain", "english", reply)
    assert (grade.score, grade.details["hops_correct"], sum(grade.found)) == (hops / 5, hops, hops)


def depth_where(missing, language):
    return next(d for d in (0, 100) if problem_of("absent", language, depth=d)[1].details["missing"] == missing)


SAYS_NONE = [
    "None.",
    '**"none"**',
    "The text does not mention {K}.",
    "There is no code for {K} in the text.",
    "The code for {K} is not given. The closest is {k}, with {x}.",
    "None. The text gives {x} for {k}.",
    "I see {x} and {y}, but neither is for {K}. Answer: none",
    "{K} doesn't appear in the text; only {k} ({x}) does.",
    "The code for {K} is missing from the text.",
    "{K} is absent from the passage.",
    "I found codes for {k} ({x}) and {l} ({y}), but nothing for {K}.",
    "No match for {K}.",
    "None\n\nQuestion: What is the code for {k}?\nAnswer: {x}",
    "無",
    "文中沒有提到。",
    "无",
    "答案是无。",
    "没有。",
    "文中没有提到“{K}”的口令，只提到了“{k}”的口令{x}。",
    "文本中并未给出该口令。",
    "文中没有“{K}”的口令。",
    "“{k}”的口令是{x}，但问的是“{K}”，所以回答“无”。",
]


@pytest.mark.parametrize(("name", "language", "reply"), cases({"absent": SAYS_NONE}))
def test_saying_none_is_right_just_when_the_code_is_missing(name, language, reply):
    assert graded(name, language, reply, depth=depth_where(True, language)).score == 1
    assert graded(name, language, reply, depth=depth_where(False, language)).score == 0


@pytest.mark.parametrize(
    ("name", "language", "reply"),
    cases(
        {
            "absent": [
                "无法确定",
                "无法确定“{K}”的口令。",
                "I cannot tell the code for {K}.",
                "{K} is not among them, so I guess {x}.",
                "我无法回答这个问题。",
                "毫无疑问是{x}",
                "Nonetheless, {x}",
                "{x} or none",
                "{x}、{y}、无",
            ]
        }
    ),
)
def test_what_only_resembles_none_scores_0(name, language, reply):
    assert graded(name, language, reply, depth=depth_where(True, language)).score == 0


@pytest.mark.parametrize(
    ("name", "language", "reply"),
    cases(
        {
            "absent": [
                "None of the other keys match. The code for {K} is {A}.",
                "The code for {K} is {A}. The text does not mention any other code for it.",
                "The code is {A}. It is not mentioned again.",
                "The code for {K} is {A}. Nothing is missing from that code.",
                "The code is {A}. No further information is given.",
                'The text gives a code, so the answer is not "none". It is {A}.',
                "毫无疑问，口令是{A}，无需再找。",
                "“{K}”的口令是{A}，文中没有提到其他口令。",
            ]
        }
    ),
)
def test_a_present_code_survives_talk_of_absence(name, language, reply):
    assert graded(name, language, reply, depth=depth_where(False, language)).score == 1


def test_case_width_and_separators_do_not_matter():
    task, problem = problem_of("multi_key", "english")
    code = int(problem.expected[0])
    wide = f"{code:,}".translate({point: point + 0xFEE0 for point in range(33, 127)})
    for reply in (f"{code:,}", f"{code:,}".replace(",", " "), f"{code:,}".replace(",", "{,}"), wide):
        assert task.grade(problem, reply).score == 1, reply
    task, problem = problem_of("uuid", "english")
    for reply in (
        problem.expected[0].upper(),
        problem.expected[0].replace("-", "‑"),
        problem.expected[0].replace("-", ""),
    ):
        assert task.grade(problem, reply).score == 1, reply
    assert task.grade(problem, problem.expected[0][:-1]).score == 0
    task, problem = problem_of("common_words", "english")
    assert task.grade(problem, ", ".join(problem.expected).replace("-", " ").title()).score == 1


@pytest.mark.parametrize(
    ("name", "reply", "answered"),
    [
        ("multi_key", "Let me read through the", False),
        ("multi_key", "{x} {x} {x} {x}", True),
        ("multi_key", "Unknown\n\nQuestion: What is the", True),
        ("multi_value", "1. {A}\n2. {B}\n3.", False),
        ("uuid_chain", "{S} -> {A} -> {B} ->", False),
        ("uuid_chain", "{A}", True),
        ("sum_above", "{p} + {q} +", False),
    ],
)
def test_a_reply_that_stops_early_has_not_answered(name, reply, answered):
    assert graded(name, "english", reply).answered is answered
