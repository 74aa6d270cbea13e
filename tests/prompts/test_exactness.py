"""Length and depth, measured by `transformers` on what a loopback server receives."""

import hashlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import make_plan
from evalscope_niah.prompts.stream import Stream
from evalscope_niah.prompts.tokens.index import Span, TokenIndex
from evalscope_niah.prompts.tokens.loading import TokenizerChoice
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.text.generated.prose import prose
from tests.support.runs import run_niah
from tests.support.tokenizers import ON_THE_HUB, SMOL, count_chat, measured_depths, write_qwen

TEMPLATE = {"prompt_template": "<<{context}>>\n{question}"}
NEEDLES = {"english": ["Figs ripen first.", "Plums come next.", "Pears are last."], "chinese": ["密码是7421。"]}
AWKWARD = (
    "Dr. Okoye paid $48.18 for it, e.g. at 9.30 a.m. in the U.S. capital.Nobody minded.  It was\nwrapped "
    "in {braces} and 🙂 stickers, said Mr. J. R. Lowe. 他说：“价格是3.5元。”大家都笑了。\n\n"
)


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    return write_qwen(tmp_path_factory.mktemp("qwen"))


def context_of(user):
    return user[2 : user.rindex(">>")]


def prompts(extra_params, **dataset_args):
    arguments = {"subset_list": ["english"], **TEMPLATE, **dataset_args}
    plan = make_plan(Job("m", "m", {**arguments, "extra_params": {"tokenizer_path": "estimate", **extra_params}}))
    return [(cell, plan.builder.build(cell, plan.problem(cell), plan.target(cell))) for cell in plan.cells]


def corpus(tmp_path, text):
    (tmp_path / "corpus.txt").write_text(text, "utf-8")
    return str(tmp_path / "corpus.txt")


@pytest.mark.parametrize("name", ["qwen", *ON_THE_HUB])
def test_every_request_has_its_length_and_depth(name, request, serve, tmp_path):
    name = request.getfixturevalue("qwen") if name == "qwen" else name
    server = serve()
    extra = {
        "tokenizer_path": name,
        "needles": NEEDLES,
        "context_lengths": [400, 5000],
        "document_depth_percents": [0, 2, 37, 100],
        "seeds": [0, 7],
        "reserve_tokens": 50,
    }
    result = run_niah(server, tmp_path, extra, {"subset_list": ["english", "chinese"], **TEMPLATE})
    received = {hashlib.sha256(sent.user.encode()).hexdigest(): sent for sent in server.prompts}
    assert len(result.rows) == 32
    for row in result.rows:
        sent, needles = received[row["prompt_sha256"]], NEEDLES[row["subset"]]
        tokens = count_chat(name, sent.body["messages"])
        assert tokens == row["prompt_tokens"]
        assert row["context_length"] - 66 <= tokens <= row["context_length"] - 50
        assert not re.search("\ufffd|<unk>|\\[UNK]|</s>|<\\|", sent.user)
        depths, tolerance = measured_depths(name, context_of(sent.user), needles)
        for number, (depth, stored) in enumerate(zip(depths, row["needles"], strict=True)):
            label = row["depth_percent"] + number * (100 - row["depth_percent"]) / len(needles)
            assert abs(depth - label) <= tolerance
            assert abs(depth - stored["depth_percent"]) <= tolerance / 2
        if row["depth_percent"] == 0:
            assert context_of(sent.user).startswith(needles[0])
        if row["depth_percent"] == 100:
            assert context_of(sent.user).endswith(needles[-1])


@pytest.mark.parametrize("name", ["qwen", "FacebookAI/xlm-roberta-base", "google-bert/bert-base-multilingual-cased"])
def test_a_count_from_seams_equals_a_full_count(name, request):
    tokenizer, _ = TokenizerChoice(request.getfixturevalue("qwen") if name == "qwen" else name).load()
    chinese = Stream(prose("chinese", 1)).slice(0, 9000)
    text = AWKWARD * 40 + "7" * 900 + chinese + " " * 700 + "ab" * 500 + AWKWARD * 300
    index = TokenIndex(Stream([text]), tokenizer)

    @settings(max_examples=40)
    @given(st.lists(st.integers(0, 30000), min_size=2, max_size=5, unique=True), st.text(max_size=12))
    def check(cuts, insert):
        cuts.sort()
        prompt, spans = insert, []
        for start, end in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
            spans.append(Span(len(prompt), start, end))
            prompt += text[start:end] + insert
        assert index.count(prompt, spans) == tokenizer.count(prompt)

    check()


def test_only_as_much_corpus_is_tokenized_as_the_longest_cell_needs(tmp_path, monkeypatch):
    seen = []
    starts = Tokenizer.starts
    monkeypatch.setattr(Tokenizer, "starts", lambda self, text: seen.append(len(text)) or starts(self, text))
    built = prompts(
        {"haystack": corpus(tmp_path, Stream(prose("english", 0)).slice(0, 3_000_000)), "context_lengths": "50k"}
    )
    assert len(built) == 10
    assert sum(seen) < 1.3 * len(built[0][1].request.text)


def test_the_haystack_is_verbatim_and_needles_land_on_real_sentence_ends(tmp_path):
    text = AWKWARD * 200
    for _, prompt in prompts(
        {"haystack": corpus(tmp_path, text), "context_lengths": [900, 3000], "document_depth_percent_intervals": 40,
         "needles": "\nNEEDLE\n"}
    ):  # fmt: skip
        before, after = context_of(prompt.request.text).split("\nNEEDLE\n")
        assert text.startswith(before + after)
        if before and after:
            assert before.rstrip().endswith(("capital.", "minded.", "Lowe.", "。", "。”"))


@pytest.mark.parametrize(
    "unit", ["plain words with no stop ", "没有标点的文字", "x", "pay $48.18 to Dr. Who ", "一二3.25"]
)
def test_text_with_no_sentences_gets_the_right_depth(unit, tmp_path):
    extra = {"haystack": corpus(tmp_path, unit * 20000), "needles": "\nNEEDLE\n", "tokenizer_path": SMOL}
    for cell, prompt in prompts({**extra, "context_lengths": [2000]}):
        context = context_of(prompt.request.text)
        (depth,), tolerance = measured_depths(SMOL, context, ["\nNEEDLE\n"])
        assert abs(depth - cell.depth_percent) <= tolerance
        assert 1984 <= count_chat(SMOL, prompt.request.as_chat()["messages"]) <= 2000
        assert not re.search(r"(Dr\. ?|\$|\d\.)\nNEEDLE|\d\nNEEDLE\n[\d.]", context)


@settings(max_examples=60)
@given(
    length=st.integers(300, 4000),
    depth=st.floats(0, 100),
    needles=st.integers(1, 6),
    distractors=st.integers(0, 3),
    seed=st.integers(0, 99),
)
def test_needles_stay_whole_in_order_and_at_depth(length, depth, needles, distractors, seed):
    texts = [f"Fact {number} ends. Really." for number in range(needles)]
    extra = {"haystack": "generated", "context_lengths": [length], "document_depth_percents": [depth], "seeds": seed}
    decoys = [f"Rumour {number} is false." for number in range(distractors)]
    [(_, prompt)] = prompts({**extra, "needles": texts, "distractors": decoys or None})
    count = Tokenizer().count
    stretches = re.split("|".join(map(re.escape, texts)), context_of(prompt.request.text))
    assert re.findall(r"Fact \d ends. Really.", prompt.request.text) == texts
    assert all(decoy in prompt.request.text for decoy in decoys)
    assert length - 16 <= sum(count(message.content) for message in prompt.request.messages) <= length
    total = sum(map(count, stretches))
    for number in range(needles):
        wanted = (depth + number * (100 - depth) / needles) / 100 * total
        assert abs(sum(map(count, stretches[: number + 1])) - wanted) <= max(25, total / 100)


def test_braces_stay_text(tmp_path):
    extra = {"haystack": corpus(tmp_path, "Use {question} or {0} here. " * 500), "context_lengths": [500]}
    extra.update(needles="The key is {context}.", retrieval_question="What is {context} {x}?")
    for template, start in [
        ('{"a": {"b": 1}} {context} {question}', '{"a": {"b": 1}} '),
        ("{{a}} {context} {question}", "{a} "),
    ]:
        user = prompts(extra, prompt_template=template)[3][1].request.text
        assert user.startswith(start + "Use {question} or {0} here.")
        assert user.endswith(" What is {context} {x}?")
        assert user.count("The key is {context}.") == 1


def test_seeds_move_the_start_and_shuffling_keeps_the_sentences(tmp_path):
    sentences = [f"This is sentence number {number}." for number in range(3000)]
    extra = {
        "haystack": corpus(tmp_path, " ".join(sentences)),
        "context_lengths": [800],
        "document_depth_percents": [100],
    }

    def numbers(**more):
        return [
            [int(n) for n in re.findall(r"number (\d+)\.", prompt.request.text)]
            for _, prompt in prompts({**extra, **more})
        ]

    first, second = numbers(seeds=[0, 1])
    assert first == list(range(len(first)))
    assert second[0] > 0
    assert second == list(range(second[0], second[0] + len(second)))
    [shuffled] = numbers(shuffle_sentences=True)
    assert len(set(shuffled)) == len(shuffled) > 40
    assert shuffled != sorted(shuffled)


def test_unique_prompts_differ_from_their_first_characters():
    built = prompts({"haystack": "noise", "context_lengths": [500, 900], "unique_prompts": True})
    assert len({prompt.request.system[:12] for _, prompt in built}) == 20
    assert all(
        cell.context_length - 16 <= sum(Tokenizer().count(m.content) for m in p.request.messages) <= cell.context_length
        for cell, p in built
    )


def test_the_chinese_subset_is_chinese_throughout():
    extra = {"haystack": "generated", "context_lengths": [500]}
    for _, prompt in prompts(extra, subset_list=["Chinese"], prompt_template=None):
        assert not re.search("[A-Za-z]", prompt.request.system + prompt.request.text)
