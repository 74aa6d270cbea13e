"""What counts as garbage. data/wrong_rope.jsonl has the wrong replies of llama.cpp builds with a wrong RoPE."""

import json
import random
import string
from pathlib import Path
from statistics import fmean

import pytest

from evalscope_niah.grading.garbage import is_garbage
from tests.support.synthetic import SYNTHETIC, problem_of

DATA = Path(__file__).parent / "data"


def rows_of(name):
    return list(map(json.loads, (DATA / name).read_text("utf-8").splitlines()))


@pytest.mark.parametrize("held_out", [False, True])
def test_most_replies_of_a_real_broken_build_are_garbage(held_out):
    assert fmean(is_garbage(row["reply"]) for row in rows_of("wrong_rope.jsonl") if row["held_out"] == held_out) >= 0.85


@pytest.mark.parametrize("language", ["english", "chinese"])
@pytest.mark.parametrize("task", [*SYNTHETIC, "copy_code", "nth_reply", "tool_call", "state_tracking"])
def test_no_right_answer_is_garbage(task, language):
    problems = [problem_of(task, language, seed=seed)[1] for seed in range(5)]
    assert not [each.expected for each in problems if is_garbage(", ".join(each.expected))]


@pytest.mark.parametrize(
    "alphabet",
    [
        string.printable[:95],
        string.ascii_lowercase + "    ",
        string.ascii_letters,
        list(map(chr, range(0x4E00, 0x9FA0))),
    ],
    ids=["printable", "small letters", "one word", "Chinese"],
)
def test_random_characters_are_garbage(alphabet):
    assert all(is_garbage("".join(random.Random(seed).choices(alphabet, k=200))) for seed in range(10))


@pytest.mark.parametrize(
    "reply",
    [
        "!!!!",
        "G" * 31,
        "The code is " + "3" * 200,
        "the" * 14,
        "\n" * 30,
        ", . , ; , .",
        "the " * 9,
        "It is\ufffd\ufffd\ufffd\ufffd",
        "iz 的 кот 입 ال αβ",
        "the the , of , the of and a the to of the , in the of a , " * 2 + "of to the a and the in of the , the a",
        "".join(f"{number}. The code is the code. " for number in range(1, 14)),
        "the gate, the gate, the gate, the other, the other, the gate, the gate, the",
        "At at at the at the at at the thw the thw at the thw at the snt at the",
        ".. of,..,...,.,.,,,,.....",
        "ombelVERT hast istraocan annexplit ERRNcher ula marq indelJOIN ette welco atori ostiFILE ahr reci",
        "4$B)7:,G!2#A>0.(E9=&5+C@;1%H8*3?D<6/F\"-'4B$7)G:2!A#0>E(5&9=",
        "<unused7><pad><unused32><unused19><unused32><pad><unused7>",
        "harbour violin purple seldom engine marble kitchen border silver window tiger cotton ladder monday " * 2,
    ],
)
def test_garbage(reply):
    assert is_garbage(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "".join(f"{number} is not above the bound. " for number in range(100, 160)),
        "Let me go through the list with care, and note each number.\n" + "-" * 30,
        "Let me add them: 812 + 954 = 1766, 1766 + 877 = 2643, and 2643 +",
        "| Key | Code |\n|---|---|\n| a | 1 |",
        "QNPBZ, VWJRD, KXTLM, HHGQA, ZPCYE",
        "harbour\nviolin\npurple\nengine\nmarble\nkitchen\nborder\nsilver\nwindow\ntiger\ncotton\nladder\nsaddle\nwalnut",
        "tetraphosphorus decoxide",
        "\\[ x = \\frac{-b \\pm \\sqrt{b^2 - 4ac}}{2a} \\]",
        "0000000",
        "Paragraph 1, Paragraph 3, Paragraph 7, Paragraph 9",
        "1, 2, 3, 4, 5, 6, 7, 8",
        "...",
        "我先逐行检查，再把它们相加。",
        "東京タワーの高さは333 mです。",
        "Niestety w podanym tekście nie znalazłem żadnego kodu dla tego klucza.",
        "मुझे पाठ में इस कुंजी का कोड नहीं मिला।",
    ],
)
def test_an_honest_reply_is_no_garbage(reply):
    assert not is_garbage(reply)


def test_the_prompts_own_words_are_language():
    words = "vrekta, blomish, quandrel, osprith, tulvane"
    assert (is_garbage(words), is_garbage(words, f"The list: {words}.")) == (True, False)
