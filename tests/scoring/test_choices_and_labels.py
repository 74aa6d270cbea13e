import pytest

from evalscope_niah.scoring.choices import read_choice
from evalscope_niah.scoring.labels import LabelReader

CHOICES = ["Mackenzie", "Ana", "Ana and Rui", "A dog"]


@pytest.mark.parametrize(
    "reply",
    [
        "B",
        "b)",
        "Ana",
        "ANSWER: B",
        "A is tempting.\n\n**ANSWER: B**",
        "**Answer:** [B]",
        "ANSWER：（Ｂ）",
        "ANSWER: <B>",
        "`ANSWER: B`",
        "answer: b",
        "ANSWER: B) Ana",
        "ANSWER: B. Ana had the motive, and Mackenzie had none.",
        "ANSWER: Ana",
        "ANSWER: It was Ana, not Mackenzie.",
        "ANSWER:\n\nB",
        "ANSWER B",
        "### Final answer\nB",
        "ANSWER: Option B",
        "ANSWER: A\nWait, that is wrong.\nANSWER: B",
        "ANSWER: B\nI hope that this answer is a help.",
        "ANSWER: B, a clear case",
        "I must end with ANSWER: <letter>.\nANSWER: B",
        "So the answer is (B).",
        "The final answer is $\\boxed{\\text{B}}$",
        '{"answer": "B"}',
        "答案：B",
        "综上，答案是B。",
        "故选B",
        "Mackenzie has an alibi.\nB) Ana",
        "B) Ana\n\nShe had the key.",
        "The murderer is Ana.",
    ],
)
def test_reads_the_choice(reply):
    assert read_choice(reply, CHOICES) == 1


@pytest.mark.parametrize(
    ("reply", "position"),
    [("ANSWER: Ana and Rui", 2), ("ANSWER: A dog", 3), ("The answer is a dog.", 3), ("ANSWER: A", 0)],
)
def test_choices_that_look_like_others(reply, position):
    assert read_choice(reply, CHOICES) == position


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "ANSWER: E",
        "B) Mackenzie",
        "ANSWER: A or B",
        "ANSWER: A, B",
        "ANSWER: <letter>",
        "ANSWER: Both",
        "A) Mackenzie\nB) Ana\nC) Ana and Rui",
        "A careful reader would start with the alibi.\nMackenzie was at",
        "Let us think. Mackenzie was at the park when",
        "It is either Mackenzie or Ana.",
    ],
)
def test_no_single_choice(reply):
    assert read_choice(reply, CHOICES) is None


LABELS = ["card", "card_arrival", "card_not_working", "virtual_card_not_working", "reverted?", "spam", "not spam"]
LABELS += ["A", "A+", "1", "-1", "10", "满意", "不满意"]


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("card_arrival", "card_arrival"),
        ("**Card Arrival**.", "card_arrival"),
        ("card\\_arrival", "card_arrival"),
        ("Label: virtual_card_not_working", "virtual_card_not_working"),
        ("I would say `virtual card not working`", "virtual_card_not_working"),
        ("The user asks about a card.\nLabel: card_arrival", "card_arrival"),
        ("card_arrival\n\nIt is no card_not_working case.", "card_arrival"),
        ("reverted", "reverted?"),
        ("This is not spam.", "not spam"),
        ("It is card_arrival rather than card_not_working", "card_arrival"),
        ("card_arrival_delay", None),
        ("card_arrival, card_not_working", None),
        ("card_arrival\ncard_not_working", None),
        ("The grade is A+", "A+"),
        ("It is a puzzle", None),
        ("Label: -1", "-1"),
        ("I give it 10.", "10"),
        ("1.5", None),
        ("顾客很不满意。", "不满意"),
        ("标签：滿意", "满意"),
    ],
)
def test_reads_the_label(reply, label):
    assert LabelReader(LABELS).read(reply) == label
