import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from evalscope_niah import Cell, Rng
from evalscope_niah.grading.free_text import states
from evalscope_niah.tasks.registry import create_task
from tests.support.grading import finds, gives

DATA = Path(__file__).parent / "data"
REAL = [json.loads(line) for line in (DATA / "real_replies.jsonl").read_bytes().splitlines()]
WRITTEN = [
    (case["needle"], case["question"], reply, verdict == "right")
    for case in yaml.load((DATA / "written_replies.yaml").read_bytes(), yaml.BaseLoader)
    for verdict in ("right", "wrong")
    for reply in case[verdict]
]
SANDWICH, BEST_THING = WRITTEN[0][:2]
UUID = "3e4a1b2c-0012-4e10-9abc-123456789012"


def test_without_answers_nine_in_ten_real_replies_get_their_label():
    wrong = [row for row in REAL if finds(row["reply"], row["needles"], row["question"]) != row["model_labelled"]]
    assert len(wrong) <= len(REAL) / 10, wrong


def test_without_answers_right_replies_in_other_words_are_seldom_missed():
    right = [case for case in WRITTEN if case[3]]
    missed = [case for case in right if finds(case[2], [case[0]], case[1]) != [True]]
    assert len(missed) <= len(right) / 20, missed


def test_the_default_needle_needs_both_the_sandwich_and_the_park():
    own = [case for case in WRITTEN if case[0] == SANDWICH]
    assert sum(finds(case[2], [SANDWICH], BEST_THING) != [case[3]] for case in own) <= 1


SALES = "据国家统计局发布的报告，2023年该市的茶叶出口额为4.2亿美元。"


@pytest.mark.parametrize(
    ("needle", "question", "reply", "found"),
    [
        (
            "The old password was 1111, and the new password is 2222.",
            "What is the new one?",
            "The new password is 2222.",
            True,
        ),
        ("会议从周二改到了周五。", "会议在什么时候？", "周五", True),
        ("会议从周二改到了周五。", "会议在什么时候？", "周四", False),
        ("The meeting is on Tuesday at 3 pm.", "When is the meeting?", "The meeting is on Friday at 3 pm.", False),
        ("In 2019 it opened a store in Oslo.", "Where is the store?", "Oslo. The rest is a long essay of 2008.", True),
        (SALES, "该市的茶叶出口额是多少？", "4.2亿美元", True),
        (SALES, "该市的茶叶出口额是多少？", "2023年的出口额为5.8亿美元。", False),
        ("I run every morning, and my aunt does the same.", "What is my habit?", "You run every morning.", True),
        ("I run every morning, and my aunt does the same.", "What is my habit?", "The same as before: reading.", False),
    ],
)
def test_a_needle_with_several_facts_is_found_by_any_of_them(needle, question, reply, found):
    assert finds(reply, [needle], question) == [found]


@pytest.mark.parametrize(("needle", "question"), sorted({case[:2] for case in WRITTEN}))
def test_the_needle_scores_and_the_question_does_not(needle, question):
    assert finds(needle, [needle], question) == [True]
    assert finds(question, [needle], question) == [False]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("**７４２１**。", "7421"),
        ("It is 1,234,567.", "1234567"),
        ("1234567,7654321", "7654321"),
        ("7-4-2-1", "7421"),
        ("35mg", "35 mg"),
        ("pages 10-15", "15"),
        ("- 5", "5"),
        ("minus five", "-5"),
        ("$48.10", "48.1"),
        ("2.5万", "25000"),
        ("百分之五十", "50%"),
        (f"id:{UUID.upper()}.", UUID),
        ("CAFE", "café"),
        ("xk42b", "XK-42B"),
        ("code 007", "007"),
        ("1,5", "1,5"),
        ("我喜欢喝茶", "茶"),
        ("臺灣", "台湾"),
        ("张三十分高兴", "张三"),
        ("Ответ: Москва.", "москва"),
        ("it is 🍕", "🍕"),
    ],
)
def test_states(reply, answer):
    assert states(reply, answer)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("3.5 mg", "35 mg"),
        ("3.5 mg", "5 mg"),
        ("3.125mg", "3"),
        ("-5", "5"),
        ("5", "-5"),
        ("170", "17"),
        ("a17f3", "17"),
        ("7", "007"),
        ("15", "1,5"),
        ("5 million", "5"),
        ("seventy-seven", "seven"),
        ("one of them", "1"),
        ("1. figs\n2. dates", "2"),
        ("十七", "七"),
        ("无法确定", "无"),
        ("category", "cat"),
        ("C#", "C++"),
        (UUID[:-1], UUID),
        ("anything", " "),
    ],
)
def test_does_not_state(reply, answer):
    assert not states(reply, answer)


@pytest.mark.parametrize(
    ("reply", "answer", "question", "verdict"),
    [
        ("Risk management and retirement plans.", "retirement planning and risk management", "Which topics?", True),
        ("Retirement planning.", "retirement planning and risk management", "Which topics?", False),
        ("Thirty days.", "The notice period is 30 days.", "What is the notice period?", True),
        ("30", "30 days", "How many days?", True),
        ("30 weeks", "30 days", "How long?", False),
        ("Voss.", "Elena Voss", "Who found it?", True),
        ("Martin Voss.", "Elena Voss", "Who found it?", False),
        ("York", "New York", "Which city?", False),
        ("The town or city with the museum is Port Talbot.", "Port Talbot", "Which town or city?", True),
        ("$16,525 million", "16525", "What was the revenue, in millions?", True),
        ("$16,525 million", "16525", "What was the revenue?", True),
        ("5 million", "5", "What was the revenue?", False),
        ("7 days", "7 days. 8 days is also acceptable.", "How long?", True),
        ("3 + 4 = 7, and 7 + 5 = 12. So the result is 12.", "7", "What is the result?", False),
        ("It is not Geneva.", "Geneva", "Which city?", False),
        ("It is blue.", "blue", "Is the door red or blue?", True),
        ("Is the door red or blue? Red.", "blue", "Is the door red or blue?", False),
        ("No, it cannot.", "No", "Can it be sold?", True),
        ("There is no mention of that.", "No", "Can it be sold?", False),
        ("Yes, with no limit.", "No", "Can it be sold?", False),
        ("是的，可以转让。", "是", "可以转让吗？", True),
        ("The region is NA.", "NA", "Which region?", True),
        ("Vitamin A.", "A", "Which vitamin?", True),
        ("It is a B vitamin.", "A", "Which vitamin?", False),
        ("It does not cover floods.", "floods", "What is excluded?", True),
        ("The city that was not visited is Oslo.", "Oslo", "Which city was not visited?", True),
        ("The text does not mention Oslo.", "Oslo", "Which city was not visited?", False),
        ("他不能吃核桃。", "核桃", "他对什么过敏？", True),
        ("It is not refundable.", "not refundable", "What about the fee?", True),
        ("It is refundable.", "not refundable", "What about the fee?", False),
    ],
)
def test_given_answers(reply, answer, question, verdict):
    assert gives(reply, [answer], question) is verdict


# Per question and answer: the replies that give it, and those that do not.
SETTLED = {
    ("Who witnessed?", "Bob"): (
        [
            "At first I thought Alice, but the answer is Bob.",
            "Was it Alice or Bob? It was Bob.",
            "Bob. The answer is based on clause 4.",
            "Bob witnessed it. The answer is in the second line.",
            "Bob did. I hope the answer is helpful.",
            "Yes, Bob or his deputy.",
            "Bob witnessed the lease or contract.",
            "Bob, not Alice or Carol.",
            "Alice signed, and Bob witnessed.",
            "Answer: Bob\n\nIf you meant the signer, the answer is Alice.",
        ],
        [
            "At first I thought Bob, but the answer is Alice.",
            "Bob is named twice.\n\n**Final answer:** Alice",
            "Alice, Bob, Carol or Dave",
            "It was either Bob or Alice.",
        ],
    ),
    ("见证人是谁？", "李四"): (
        ["张三签字，李四见证。", "是李四。答案是根据第二段得出的。", "起初以为是张三，但答案是李四。"],
        ["文中提到李四，但答案是张三。", "张三、李四或王五"],
    ),
    ("What is the notice period?", "90 days"): (
        [
            "90 days or more.",
            "90 days or three months.",
            "The notice period is 90 days, but the payment period is 30 days.",
            "90 days. But during probation the notice period is 30 days.",
            "The text mentions 30 days for payment, but the notice period is 90 days.",
        ],
        [
            "30, 60 or 90 days",
            "It may be 90 days. Answer: 30",
        ],
    ),
    ("Which city?", "Mumbai"): (["Mumbai, or Bombay.", "Mumbai (or Bombay)"], ["Delhi or Mumbai"]),
    ("Where?", "Geneva"): (["Geneva. The answer is Switzerland's second city."], ["Bern, Geneva or Basel"]),
    ("What colour?", "blue"): (["It is blue. The answer is clear."], ["red or blue"]),
    ("When?", "2024-02-01"): (
        [
            "2024年2月1日",
            "2024 年 02 月 01 号",
            "二〇二四年二月一日",
            "2024/2/1",
            "2024.2.1",
            "Feb 1st, 2024",
            "1 February 2024",
        ],
        ["2024年1月2日", "2023年2月1日", "2024年2月11日", "不是2024年2月1日"],
    ),
    ("何时？", "2024年2月1日"): (["2024-02-01", "February 1, 2024"], ["2024年1月2日", "2024-01-02"]),
    ("Is the deposit refundable?", "No"): (
        [
            "The deposit is not refundable.",
            "The text says that the deposit is non-refundable.",
            "Yes, a fee is mentioned. Final answer: No",
        ],
        [
            "The deposit is refundable with no fee.",
            "The text does not say whether the deposit is refundable.",
            "The text does not mention a refundable deposit.",
            "The fee is not refundable.",
            "I do not know.",
        ],
    ),
    ("Is the deposit refundable?", "Yes"): (
        ["The deposit is fully refundable."],
        ["Is the deposit refundable?", "The deposit is not refundable.", "The deposit"],
    ),
    ("可以退款吗？", "否"): (
        ["不可以退款。", "不可以。", "押金不能退款。"],
        ["可以退款。", "文中没有提到退款。", "无法确定。"],
    ),
    ("可不可以退款？", "是"): (["可以。"], ["答案是不可以。", "可不可以退款？", "不知道能否退款。"]),
}


@pytest.mark.parametrize(("question", "answer"), SETTLED)
def test_what_a_reply_settles_on(question, answer):
    right, wrong = SETTLED[question, answer]
    assert [reply for reply in right + wrong if gives(reply, [answer], question)] == right


def test_alternatives_that_are_quoted_or_accepted_are_no_guess():
    assert gives("Alice or Bob", ["Bob"], "Who may sign?", context="Either Alice or Bob may sign.")
    assert gives("Geneva or Genf", ["Geneva", "Genf"], "Where?")


def test_only_the_first_answer_finds_a_needle():
    replies = [f"{a}\n\nQuestion: What is the other code?\nAnswer: {b}" for a, b in [(7421, 55), (55, 7421)]]
    assert [finds(reply, ["The code is 7421."], "What is the code?") for reply in replies] == [[True], [False]]


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("Goat cheese and figs.", [True, False, True]),
        ("Blue cheese.", [False, True, False]),
        ("Cheese.", [False, False, False]),
        ("Figs, but not goat cheese.", [False, False, True]),
    ],
)
def test_needles_are_told_apart(reply, found):
    needles = [
        f"{food} is one of the secret ingredients of the pizza." for food in ("Goat cheese", "Blue cheese", "Fig")
    ]
    assert finds(reply, needles, "What goes on the pizza?") == found


def test_an_answer_counts_only_for_its_owner():
    needles, question = ["Alice's code is 314.", "Bob's code is 926."], "What are the codes of Alice and Bob?"
    assert finds("Alice: 314, Bob: 926", needles, question) == [True, True]
    assert finds("Alice: 926, Bob: 314", needles, question) == [False, False]


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("Why not eat a sandwich in Dolores Park?", True),
        ("While not a typical sight the best thing is a sandwich at Dolores Park.", True),
        ("See Mission Dolores, then have a crab sandwich.", False),
    ],
)
def test_turns_of_phrase(reply, found):
    assert finds(reply, [SANDWICH], BEST_THING) == [found]


def test_scattered_words_are_no_answer():
    reply = "Try a sandwich. " + "The city has many other things to offer its visitors. " * 5 + "Dolores Park is one."
    assert finds(reply, [SANDWICH], BEST_THING) == [False]


@pytest.mark.parametrize(
    ("text", "args", "phrase"),
    [
        ("We ate a sandwich. Dolores Park was full. " * 3000, {}, None),
        ("Nothing. " * 3000 + SANDWICH.upper().replace("AND SIT ", ""), {}, "sandwich in Dolores Park"),
        ("They figure it cost 74210. " * 3000, {"needles": ["The code is 7421."]}, None),
        ("They figure it cost 74210. " * 3000 + "Room 7421.", {"needles": ["The code is 7421."]}, "7421"),
        ("他们摘了荔枝。" * 9, {"needles": ["水果是荔枝。"], "answers": [["龙眼", "荔枝"]]}, "荔枝"),
    ],
    ids=range(5),
)
def test_answer_in_the_haystack(text, args, phrase):
    task = create_task("needle", {name: {"english": value} for name, value in args.items()})
    notices = list(task.check_haystack(task.make(Cell("english", "needle", 1, 0, 0), Rng()), "english", text))
    assert [phrase in notice.text for notice in notices] == [True] * bool(phrase)


@pytest.mark.parametrize("piece", ["9", "9.", "1,000,", "not ", "is not the ", "a, ", "一", "nine ", "\n", "sandwich "])
def test_a_runaway_reply_is_graded(piece):
    assert finds(piece * 5000, [SANDWICH], BEST_THING) == [False]


PIECES = st.sampled_from([*"的是在一十点半万负\"'.,:-?1 \n", "not ", "and ", "is ", "Who ", "one ", "point ", "in "])
TEXT = st.lists(PIECES | st.text(max_size=3), max_size=12).map("".join)


@given(TEXT, TEXT, TEXT)
def test_any_text_is_graded(reply, needle, question):
    assert len(finds(reply, [needle, reply], question)) == 2
    assert gives(reply, [f"{needle}x"], f"{question}?") in (True, False)
    assert states(needle, needle) == bool(needle.strip())


def test_threads_agree():
    def grade(case):
        return finds(case[2] + " indeed", [case[0] + " "], case[1])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(grade, WRITTEN)) == list(map(grade, WRITTEN))


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [("Yes it is.", "yes"), ("Yes — within 30 days.", "yes"), ("No it is not.", "no"), ("可以退还。", "可以"),
     ("不可以退还。", "不可以"), ("No information is given.", None)],
)  # fmt: skip
def test_a_yes_or_no_may_open_a_sentence(reply, verdict):
    answers = ("yes", "no") if reply[0].isascii() else ("可以", "不可以")
    assert [answer for answer in answers if gives(reply, answer, "Is the fee refundable?")] == [verdict] * bool(verdict)


def test_a_list_of_facts_may_go_on_below_the_answer_line():
    needles = [f"{food} is one of the secret ingredients." for food in ("Prosciutto", "Nutmeg")]
    reply = "Answer: the secret ingredients are:\n1. Prosciutto (near the start)\n2. Nutmeg (in the middle)"
    assert finds(reply, needles, "What are the secret ingredients?") == [True, True]


ARCHIVE = "The archive moved to Geneva in 2011."


@pytest.mark.parametrize(
    ("needle", "question", "reply", "found"),
    [
        (ARCHIVE, "What happened to the archive?", "The archive moved to Zurich in 2011.", False),
        (ARCHIVE, "Where is the archive?", "In 2011, it relocated to Zurich.", False),
        (ARCHIVE, "Where is the archive?", "Zurich, 2011", False),
        (ARCHIVE, "Where is the archive?", "Brussels in 2011.", False),
        (ARCHIVE, "Where is the archive?", "City: Zurich\nYear: 2011", False),
        (ARCHIVE, "Where is the archive?", "moved to zurich in 2011", False),
        (ARCHIVE, "Where is the archive?", "It moved to Zurich, not Geneva, in 2011.", False),
        (ARCHIVE, "Where is the archive?", "The article says it moved to Zurich in 2011 according to the text.", False),
        (ARCHIVE, "When did the archive move?", "Response: 2011", True),
        ("小王在2011年搬到了杭州。", "小王怎么了？", "根据文本小王在2011年搬到了南京。", False),
        (ARCHIVE, "Where is the archive?", "It moved from Zurich to Geneva in 2011.", True),
        (ARCHIVE, "When did the archive move?", "Sure, in 2011.", True),
        (ARCHIVE, "When did the archive move?", "According to Paul Graham, in 2011.", True),
        (ARCHIVE, "When did the archive move?", "It was 2011. The rest of the text is about Lisp and Yahoo.", True),
        ("Alice moved to Geneva in 2011.", "Who moved, and where?", "Bob moved to Geneva in 2011.", False),
        ("Researchers moved to Geneva in 2011.", "Who moved, and where?", "Scientists moved to Geneva in 2011.", True),
        ("档案馆在2011年搬到了日内瓦。", "档案馆怎么了？", "档案馆在2011年搬到了苏黎世。", False),
        ("档案馆在2011年搬到了日内瓦。", "档案馆是哪年搬的？", "是在2011年迁走的。", True),
    ],
)
def test_a_swapped_name_is_as_wrong_as_a_swapped_number(needle, question, reply, found):
    assert finds(reply, [needle], question) == [found]


@pytest.mark.parametrize(
    ("reply", "answer", "right"),
    [
        ("Answer: Leeds, York, Bath, Hull", "Bath", False),
        ("Answer: Bath, Leeds and York.", "Bath", False),
        ("Answer: It is Leeds, York, Bath or Hull", "Bath", False),
        ("Answer:\n- Leeds\n- York\n- Bath", "Bath", False),
        ("Leeds / York / Bath / Hull", "Bath", False),
        ("Answer: red, green, blue, black", "blue", False),
        ("Answer: France, Spain, Italy", "Spain", False),
        ("答案：北京、上海、苏州、杭州", "苏州", False),
        ("Possible places: Leeds, York, Bath, Hull", "Bath", False),
        ("It could be Leeds, York, Bath, or maybe Hull. I am not sure which.", "Bath", False),
        ("Answer: Leeds, York, Bath, Hull, etc.", "Bath", False),
        ("可能是北京、上海、苏州或杭州。", "苏州", False),
        ("Mills stand in Leeds, York, Bath and Hull. The oldest is in Bath.", "Bath", True),
        ("The Guildhall, High Street, Bath", "Bath", True),
        ("Bath, Avon, South West England", "Bath", True),
        ("saffron, a rare, costly spice", "saffron", True),
        ("saffron, dried and ground", "saffron", True),
        ("好的，根据文本，是苏州。", "苏州", True),
        ("苏州，位于江苏，是座名城。", "苏州", True),
        ("答案：中国，江苏，苏州", "苏州", True),
        ("Answer: Bath, England", "Bath", True),
        ("Answer: Bath, Somerset, England", "Bath", True),
        ("Answer: Bath, a spa town, as the third paragraph says", "Bath", True),
        ("Answer: red, white and blue", "red, white and blue", True),
        ("Answer: Tuesday, March 3, 1987", "March 3, 1987", True),
        ("Leeds, York and Hull come up too.\nAnswer: Bath", "Bath", True),
    ],
)
def test_a_list_is_a_guess(reply, answer, right):
    assert gives(reply, [answer]) is right
    assert finds(reply, [f"The one that we mean is {answer}."], "Which one do we mean?") == [right]


@pytest.mark.parametrize(
    ("needle", "question", "has_rivals"),
    [
        ("The password was 1111, and is now 2222.", "What is the password?", True),
        ("密码原来是1111，现在是2222。", "密码是多少？", True),
        ("The gate changed from B12 to C47.", "Which gate is it?", True),
        ("The launch slipped from 2019 to 2021.", "When is the launch?", True),
        ("The password was 1111, and is now 2222.", "What replaced 1111?", False),
        ("The box weighs 12 kg and costs 45 dollars.", "What about the box?", False),
        ("The price was $90 and is now $120.", "What is the price?", True),
        ("The CEO was Alice Wong, and is now Bob Tran.", "Who is the CEO?", True),
        ("The meeting moved from Monday to Friday.", "When is the meeting?", True),
        ("会议从周二改到了周五。", "会议在什么时候？", True),
        ("Call us on (415) 555-0199.", "Which number?", False),
        ("The card is 4111 2222 3333 4444.", "What is the card?", False),
        ("Call 5550-1234 for help.", "Which number gives help?", False),
        ("It opened on 2019-11-23 at 10:30.", "When did it open?", False),
        ("The archive moved 40 boxes in 2011.", "What did the archive do?", False),
    ],
)
def test_rival_values_of_one_form_are_noticed(needle, question, has_rivals):
    task = create_task("needle", {"needles": {"english": [needle]}, "retrieval_question": {"english": question}})
    assert any(note.code == "rival_values" for note in task.notes) is has_rivals
