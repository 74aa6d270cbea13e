import pytest

from tests.support.grading import read_choice, read_label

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
        "The correct answer is B. Options A, C and D contradict the text.",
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
        "Answer: Let's think step by step. Mackenzie had a motive.\nBut she has an alibi.\nSo the answer is B.",
        "My initial answer: A. But on reflection that fails.\n\nSo the correct answer is B.",
        "初步答案：A。但她不在场。\n所以答案是 B。",
        "分析。\n所以选项 B 正确。",
        "选项 A 错误。选项 B 正确。选项 C 错误。",
        "分析。\n因此，正确答案应该选 B。",
        "分析。\n综上，B 项最符合题意。",
        "Option A: no motive.\nOption B is correct.\nOption C: no means.",
        "Lots of reasoning. More.\nTherefore, Ana is the most likely murderer.",
        "Mackenzie had a motive. Rui was away.\nSo it must be B.",
        "Mackenzie had a motive. It is close.\nI'd go with B.",
        "ANSWER: <letter> B",
        "ANSWER: <letter>B</letter>",
        "ANSWER: <字母> B",
        "**Answer:** A careful look shows it's B.",
        "ANSWER: B\n\nIf the alibi were false, the answer would be A.",
        "ANSWER: B\n\nSo if she lied, the answer is A.",
        "If the note is true, the answer is B.",
        "ANSWER: B\n\nI would pick A only with more evidence.",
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
        "ANSWER: A or B",
        "ANSWER: A, B",
        "ANSWER: <letter>",
        "ANSWER: Both",
        "A) Mackenzie\nB) Ana\nC) Ana and Rui",
        "It is either Mackenzie or Ana.",
        "Hmm. More.\nTherefore, Mackenzie is not the murderer.",
        "Hmm. More.\nSo it is A or B.",
        "A is correct. B is correct. C is correct.",
        "分析。\n所以选项 B 不正确。",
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
        ("Similar examples have the label: spam. But this is late.\n\n**card_arrival**", "card_arrival"),
        ("It could be spam or card_arrival. Since it is late, I'd go with card_arrival.", "card_arrival"),
        ("Both spam and card_arrival come close. Here **card_arrival** fits better.", "card_arrival"),
        ("It looks like spam at first. Therefore card_arrival fits.", "card_arrival"),
        ("card_arrival. It is unlike **spam**.", "card_arrival"),
        ("Label: card_arrival\n\nIf it were an advert, the label would be spam.", "card_arrival"),
        ("**spam** or **card_arrival**", None),
        ("I'd go with spam or card_arrival.", None),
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
    assert read_label(reply, LABELS) == label
