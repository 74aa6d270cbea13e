import pytest

from evalscope_niah.core.errors import InputError
from evalscope_niah.grading.semantic import Embedder
from tests.support.runs import run_niah
from tests.support.server import Raw, error


def counts_letters(request):
    vectors = [[text.count("a"), text.count("b") - text.count("c")] for text in request.body["input"]]
    return Raw({"data": [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)][::-1]})


@pytest.mark.real_model
def test_the_default_model_in_both_languages():
    embedder = Embedder()
    for reference, close, far in [
        ("The lease ends in spring.", "The rental agreement expires in springtime.", "Bananas are yellow."),
        ("租约在春天到期。", "租赁合同春季结束。", "香蕉是黄色的。"),
    ]:
        assert embedder.similarity(close, ["unrelated", reference]) > 0.7
        assert embedder.similarity(far, [reference]) < 0.3
    # As the docs warn, a wrong number hardly shows.
    assert embedder.similarity("The dose is 35 mg.", ["The dose is 3.5 mg."]) > 0.75


def test_an_endpoint(serve, monkeypatch):
    monkeypatch.setenv("EMBEDDING_KEY", "key-of-the-test")
    server = serve(counts_letters)
    embedder = Embedder("letters", server.url + "/embeddings", "EMBEDDING_KEY")
    assert embedder.similarity("aa", ["b", "a"]) == 1
    assert embedder.similarity("ab", ["a"]) == pytest.approx(0.7071)
    assert embedder.similarity("c", ["b"]) == embedder.similarity(" ", ["a"]) == 0
    assert sorted(text for request in server.requests for text in request.body["input"]) == ["a", "aa", "ab", "b", "c"]
    assert {request.key for request in server.requests} == {"key-of-the-test"}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error(401, "key-of-the-test is wrong"), "HTTP 401"),
        (Raw({"data": []}), "one embedding"),
        ("hello", "one embedding"),
    ],
)
def test_a_faulty_endpoint_is_named_without_the_key(serve, monkeypatch, reply, message):
    monkeypatch.setenv("EMBEDDING_KEY", "key-of-the-test")
    server = serve(lambda request: reply if isinstance(reply, Raw) else Raw(reply.encode()))
    with pytest.raises(InputError, match=message) as caught:
        Embedder("letters", server.url, "EMBEDDING_KEY").check()
    assert "key-of-the-test" not in str(caught.value)


def test_missing_settings(closed_url, monkeypatch):
    monkeypatch.delenv("EMBEDDING_KEY", raising=False)
    with pytest.raises(InputError, match="EMBEDDING_KEY is not set"):
        Embedder("letters", closed_url, "EMBEDDING_KEY").check()
    with pytest.raises(InputError, match="needs embedding_model"):
        Embedder(None, closed_url, None)


def test_a_run_is_scored_by_embeddings(serve, tmp_path):
    settings = {"scorer": "semantic", "embedding_model": "letters", "embedding_api_url": serve(counts_letters).url}
    settings |= {"task": "cases", "task_args": {"records": [{"question": "Which?", "context": "So.", "answer": "a"}]}}
    rows = run_niah(serve(lambda request: "ab"), tmp_path, settings).rows
    assert {(row["scorer"], row["score"]) for row in rows} == {("semantic", 0.7071)}


@pytest.mark.parametrize(
    ("reply", "score"), [("The pass is 7412.", 0), ("The pass is 7421.", 1), ("a 7,421 in 2011", 1)]
)
def test_another_number_is_0_however_alike_the_embeddings(reply, score, serve, tmp_path):
    settings = {"scorer": "semantic", "embedding_model": "letters", "embedding_api_url": serve(counts_letters).url}
    settings |= {"needles": "The pass is 7421.", "retrieval_question": "What is the pass?"}
    assert {row["score"] for row in run_niah(serve(lambda request: reply), tmp_path, settings).rows} == {score}
