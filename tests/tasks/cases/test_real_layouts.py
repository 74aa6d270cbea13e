"""Question sets in the layouts that public data sets and RAG tools use. The texts are our own."""

import json

import numpy as np
import pandas as pd
import pytest
from evalscope import run_task

from evalscope_niah import Cell, InputError
from evalscope_niah.cli.main import main
from evalscope_niah.store.migration import migrated_run
from evalscope_niah.tasks.base import make_problem
from evalscope_niah.tasks.registry import create_task
from tests.support.runs import Result

TEXT = "It opened in 1907. It ships salt."
ASKED = [("When?", ["1907"]), ("What?", ["salt"])]
QAS = [{"id": "1", "question": q, "answers": [{"text": a[0], "answer_start": 3}]} for q, a in ASKED]
IMPOSSIBLE = {"question": "Who?", "answers": [], "is_impossible": True}
SPANS = {"input_text": ["1907", "salt"], "end": [1, 2]}
SENTENCES = ["It opened in 1907.", " It ships salt."]
EVIDENCE = {"evidence_text": "It  opened\nin 1907.", "evidence_text_full_page": TEXT}
LAYOUTS = {
    "SQuAD": {"version": "2", "data": [{"title": "T", "paragraphs": [{"context": TEXT, "qas": [*QAS, IMPOSSIBLE]}]}]},
    "one paragraph": {"context": TEXT, "qas": QAS},
    "CMRC2018": [{"context_id": "1", "context_text": TEXT, "qas": [{"query_text": q, "answers": a} for q, a in ASKED]}],
    "parallel lists": [{"context": TEXT, "questions": ["When?", "What?"], "answers": ["1907", ["salt"]]}],
    "CoQA": [{"story": TEXT, "questions": ["When?", "What?"], "answers": SPANS}],
    "LongBench": [{"input": q, "context": TEXT, "answers": a, "length": 9, "all_classes": None} for q, a in ASKED],
    "Ragas": [{"user_input": q, "retrieved_contexts": [TEXT], "response": "No", "reference": a[0]} for q, a in ASKED],
    "a needle": [{"needle": TEXT, "question": q, "answer": a[0]} for q, a in ASKED],
    "DPR": [{"question": q, "answers": a, "ctxs": [{"text": TEXT, "hasanswer": True}]} for q, a in ASKED],
    "a list in a list": [{"query": q, "contexts": [json.dumps([TEXT])], "reference": a[0]} for q, a in ASKED],
    "FinanceBench": [{"question": q, "answer": a[0], "evidence": [EVIDENCE] * 2} for q, a in ASKED],
    "HotpotQA": [{"question": q, "answer": a[0], "context": [["", SENTENCES]]} for q, a in ASKED],
}  # fmt: skip


def task_of(tmp_path, name, content, version=None, **args):
    (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    stored = version and migrated_run("m", [], {"reading_version": version}).info.spec.sources
    return create_task("cases", {"path": str(tmp_path / name), **args}, stored)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout(layout, tmp_path):
    cases = task_of(tmp_path, "a.json", LAYOUTS[layout]).cases
    assert [(case.question, case.answers, case.context.strip()) for case in cases] == [(*each, TEXT) for each in ASKED]


@pytest.mark.parametrize(
    "context",
    [
        [["Port", ["It opened.", " It ships salt."]], ["Town", ["It is small."]]],
        {"title": ["Port", "Town"], "sentences": [["It opened.", " It ships salt."], ["It is small."]]},
        "['Port\\nIt opened. It ships salt.', 'Town\\nIt is small.']",
    ],
)
def test_passages_are_joined_with_their_titles(context, tmp_path):
    [case] = task_of(tmp_path, "a.json", [{"question": "What?", "answer": "salt", "context": context}]).cases
    assert case.context == "Port\nIt opened. It ships salt.\n\nTown\nIt is small."


def test_a_rag_sheet_is_graded_against_its_reference_and_a_released_run_as_it_was(tmp_path):
    sheet = "question,answer,contexts,ground_truth\nWhen?,1850,['It opened.'],1907\n"
    task, released = task_of(tmp_path, "a.csv", sheet), task_of(tmp_path, "a.csv", sheet, version=1)
    assert (task.cases[0].answers, task.cases[0].context) == (["1907"], "It opened.")
    assert "'ground_truth', and not 'answer'" in task.notes[0]
    assert (released.cases[0].answers, released.cases[0].context) == (["1850"], "['It opened.']")


@pytest.mark.parametrize("pair", [("question", "query"), ("context", "passage"), ("ground_truth", "reference")])
def test_two_columns_for_one_role_stop_the_run_unless_one_is_named(pair, tmp_path):
    record = {"question": "When?", "context": TEXT, "ground_truth": "1907", pair[1]: "Another."}
    with pytest.raises(InputError, match=f"'{pair[0]}' and '{pair[1]}'"):
        task_of(tmp_path, "a.json", [record])
    assert task_of(tmp_path, "a.json", [record], columns={pair[0].replace("ground_truth", "answer"): pair[0]}).cases


def test_lists_of_unlike_length_are_refused(tmp_path):
    with pytest.raises(InputError, match="2 in 'questions', but 3 in 'answers'"):
        task_of(tmp_path, "a.json", [{"context": TEXT, "questions": ["A?", "B?"], "answers": ["1", "2", "3"]}])


TYPED = ["0451", "12:30", "NO", "1.10", "1907", "2024-02-30"]
RECORDS = "[" + ", ".join(f"{{question: 'Which?', context: It is {text}, answer: {text}}}" for text in TYPED) + "]"


def test_a_yaml_file_of_questions_stays_as_typed(tmp_path):
    assert [case.answers[0] for case in task_of(tmp_path, "a.yaml", RECORDS).cases] == TYPED


@pytest.mark.parametrize("start", [lambda path: main(["run", path]), run_task], ids=["command", "run_task"])
def test_a_yaml_config_keeps_its_answers_as_typed(start, serve, tmp_path):
    server = serve(lambda request: next((text for text in TYPED if f"It is {text}" in request.user), "Unknown."))
    (tmp_path / "a.yaml").write_text(f"""
model: m
api_url: {server.url}
work_dir: {tmp_path}
datasets: [needle_haystack]
dataset_args:
  needle_haystack:
    extra_params:
      {{task: cases, task_args: {{records: {RECORDS.replace("02-30", "02-28")}, controls: no}}, context_lengths: [500],
       document_depth_percents: [50], haystack: generated, tokenizer_path: estimate}}
""")
    start(str(tmp_path / "a.yaml"))
    assert [(row["expected"], row["score"]) for row in Result(tmp_path).rows[:5]] == [([text], 1) for text in TYPED[:5]]


FLAT_LAYOUTS = {name: records for name, records in LAYOUTS.items() if isinstance(records, list)} | {
    "SQuAD": LAYOUTS["SQuAD"]["data"],
    "the hubs' SQuAD": [{"question": q, "context": TEXT, "answers": {"text": a}} for q, a in [*ASKED, ("Who?", [])]],
    "MuSiQue": [{"question": q, "answer": a[0], "paragraphs": [{"paragraph_text": TEXT, "idx": 0}]} for q, a in ASKED],
    "TriviaQA": [{"question": q, "context": TEXT, "answer": {"Value": a[0], "Type": "Word"}} for q, a in ASKED],
    "DeepEval": [{"input": q, "expected_output": a[0], "context": None, "retrieval_context": [TEXT]} for q, a in ASKED],
}


def as_arrays(value):
    """As pandas holds what it has read from Parquet."""
    if isinstance(value, list):
        return np.fromiter(map(as_arrays, value), object)
    return {name: as_arrays(inner) for name, inner in value.items()} if isinstance(value, dict) else value


@pytest.mark.parametrize("held_as", [dict, as_arrays])
@pytest.mark.parametrize("layout", FLAT_LAYOUTS)
def test_a_layouts_csv_export_reads_as_its_json(layout, held_as, tmp_path):
    exported = pd.DataFrame(map(held_as, FLAT_LAYOUTS[layout])).to_csv(index=False)
    cases = task_of(tmp_path, "a.csv", exported).cases
    assert [(case.question, case.answers, case.context.strip()) for case in cases] == [(*each, TEXT) for each in ASKED]


@pytest.mark.parametrize("context", ['{"title": "Port", "opened": 1907}', '[{"opened": 1907}]', "[1907, 1908]"])
def test_a_context_that_is_itself_json_stays_text(context, tmp_path):
    assert (
        task_of(tmp_path, "a.json", [{"question": "When?", "answer": "1907", "context": context}]).cases[0][1]
        == context
    )


def test_a_released_run_keeps_the_context_that_it_buried(tmp_path):
    records = [{"question": "When?", "answer": "1907", "contexts": [json.dumps([TEXT])]}]
    assert task_of(tmp_path, "a.json", records, version=2).cases[0].context == json.dumps([TEXT])


@pytest.mark.parametrize("answer", ["B", "(B)", "(B) Under the pot", "B. Under the pot.", "under the pot"])
@pytest.mark.parametrize(
    "listed",
    [
        "\n(A) In the shed\n(B) Under the pot\n(C) With Plan B. staff\n(D) In the car",
        " A. In the shed B. Under the pot C. With Plan B. staff D. In the car",
        "\n\nA) In the shed\nB) Under the pot\nC) With Plan B. staff\nD) In the car\nAnswer:",
        "\nA、In the shed\nB、Under the pot\nC、With Plan B. staff\nD、In the car",
    ],
)
def test_choices_that_stand_in_the_question(listed, answer, tmp_path):
    record = {"question": f"Where is the key of flat A. Smith has?{listed}", "context": TEXT, "answer": answer}
    task = task_of(tmp_path, "a.json", [record])
    [case] = task.cases
    assert (case.question, len(case.choices), case.choices[case.right]) == (
        "Where is the key of flat A. Smith has?",
        4,
        "Under the pot",
    )
    problem = make_problem(task, Cell("english", "cases", 500, 50, 0, item=0))
    [right] = problem.expected
    other = next(letter for letter in "ABCD" if letter != right)
    assert [task.grade(problem, reply).score for reply in (right, f"{right} and {other}")] == [1, 0]


@pytest.mark.parametrize("marks", ["A. B. C. D.", "(a) (b) (c) (d)"])
def test_a_letter_within_a_choices_line_begins_no_choice(marks, tmp_path):
    choices = ["Susan B. Anthony", "Vitamin C.", "Washington, D.C.", "Vitamin A."]
    listed = "\n".join(map(" ".join, zip(marks.split(), choices, strict=True)))
    [case] = task_of(tmp_path, "a.json", [{"question": f"Which?\n{listed}", "answer": "b"}]).cases
    assert (case.choices, case.right) == (choices, 1)


def test_a_chat_in_sessions_is_a_context(tmp_path):
    chat = {"day_1": "8 May", "session_1": [{"speaker": "Ana", "id": "D1", "text": "My cat is Pixel."}]}
    records = [{"conversation": chat, "qa": [{"question": "Which cat?", "answer": "Pixel", "evidence": ["D1"]}]}]
    [case] = task_of(tmp_path, "a.json", records, columns={"context": "conversation"}).cases
    assert case.context == "8 May\nAna My cat is Pixel."


def test_letters_in_an_open_question_are_no_choices(tmp_path):
    record = {"question": "Give the sum of (A) the rent and (B) the fees.", "context": TEXT, "answer": "90"}
    assert task_of(tmp_path, "a.json", [record]).cases[0].choices == []


def test_an_unused_column_that_holds_the_answers_stops_the_run(tmp_path):
    records = [{"question": q, "answer": a[0], "id": "set_1907", "evidence": ["D1:3"], "chat": TEXT} for q, a in ASKED]
    with pytest.raises(InputError, match=r"'chat' holds the answers.*columns\.context"):
        task_of(tmp_path, "a.json", records)
    assert task_of(tmp_path, "a.json", records, columns={"context": "chat"}).cases[0].context == TEXT
    assert task_of(tmp_path, "a.json", records, columns={"context": ""}).cases[0].context == ""


@pytest.mark.parametrize(
    "fault", [{"question": ""}, {"answer": "", "context": ""}, {"answer": ""}, {"choices": ["a", "b"], "answer": "z"}]
)
def test_a_few_unusable_records_are_left_out_and_named(fault, tmp_path):
    sound = [{"question": f"When {number}?", "context": TEXT, "answer": "1907"} for number in range(60)]
    task = task_of(tmp_path, "a.json", [sound[0], sound[1] | fault, *sound[2:]])
    assert [case.question for case in task.cases] == [each["question"] for each in (sound[0], *sound[2:])]
    assert "record 2" in task.notes[0]


def test_many_unusable_records_stop_the_run(tmp_path):
    records = [{"question": "When?" if number % 10 else "", "context": TEXT, "answer": "1907"} for number in range(60)]
    with pytest.raises(InputError, match=r"record 1, column 'question'.*6 of the 60"):
        task_of(tmp_path, "a.json", records)


def test_a_number_beyond_the_choices_is_never_left_out_as_it_may_show_the_wrong_base(tmp_path):
    records = [{"question": "Which?", "choices": list("wxyz"), "answer_index": index} for index in (1, 2, 3, 4)]
    with pytest.raises(InputError, match="index_base"):
        task_of(tmp_path, "a.json", records)


LONG = "No. The quick ratio fell to 0.96, as the company's financial statements show fewer liquid assets than debts."


@pytest.mark.parametrize(
    ("question", "answer", "reply", "score"),
    [
        ("What is the margin, in percent?", "0.103", "10.3%", 1),
        ("What is the margin, in percent?", "0.103", "The margin is about 10.28%.", 1),
        ("What is the margin, in percent?", "0.103", "10.4%", 0),
        ("What is the margin?", "10.3%", "Answer: 0.103", 1),
        ("What were the receivables, in USD millions?", "1616", "$1,615.9 million", 1),
        ("What were the receivables?", "1616", "$1,615.9 million", 1),
        ("What were the receivables, in USD millions?", "$1616.00", "They were $1.6159 billion.", 1),
        ("What were the receivables, in USD millions?", "1616", "$1,615.9 billion", 0),
        ("What were the receivables, in USD millions?", "1616", "$1.6 billion", 0),
        ("What were the receivables, in USD millions?", "1616", "$1,614.9 million", 0),
        ("What were the receivables, in USD millions?", "1616", "It is not $1,615.9 million.", 0),
        ("What is the net PP&E, in USD billions?", "$8.70", "$8.738 billion", 1),
        ("What is the ratio?", "0.66", "Answer: 0.664", 1),
        ("What is the ratio?", "0.664", "0.66", 0),
        ("How much was the fine?", "$125", "$125 million", 0),
        ("How many staff are there?", "125", "125 million", 0),
        ("How much is it?", "$12.50", "$12.54", 0),
        ("How much is it?", "$1,200", "€1,200.4", 0),
        ("What were the sales, in millions?", "1616", "1,615.9", 1),
        ("What were the sales?", "$1.6B", "$1.62 billion", 1),
        ("营业收入是多少？", "16.2亿元", "16.16亿元", 1),
        ("What does it cost?", "$2.50", "$2.54", 0),
        ("How many rooms are there?", "3", "3.4", 0),
        ("How far is it?", "12.5 km", "12.46 km", 1),
        ("How far is it?", "12.5 km", "12.46 miles", 0),
        ("营业收入是多少亿元？", "16.2", "营业收入为16.16亿元。", 1),
        ("What is the code?", "4821", "4820.9", 0),
        ("In what year was the total paid?", "1616", "1615.9", 0),
        ("Which release is it?", "3.1", "3.12", 0),
        (
            "Is it liquid?",
            LONG,
            "I don't have access to those details. Refer to the company's financial statements.",
            0,
        ),
        ("Is it liquid?", LONG, "I don't have the report. But its quick ratio was 0.96, so it is not.", 1),
    ],
)
def test_an_open_answer(question, answer, reply, score):
    task = create_task("cases", {"records": {"question": question, "answer": answer}})
    assert task.grade(make_problem(task, Cell("english", "cases", 500, 0, 0, item=0)), reply).score == score
