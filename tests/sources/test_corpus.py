import codecs
import hashlib
import json
import socket
from urllib.parse import parse_qs, urlparse

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalscope_niah.core.errors import InputError
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import make_plan
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.prompts.tokens.loading import TokenizerChoice
from evalscope_niah.sources import hubs
from evalscope_niah.sources.corpus import read_corpus
from evalscope_niah.store.migration import migrated_run
from tests.support.runs import run_niah

ENGLISH = "The café opened at nine — a little late.\nIt’s “quiet” there, and tea costs £2.\n" * 3
SIMPLIFIED = "清晨的集市已经热闹起来，卖菜的人推着小车走过石桥。\n孩子们在河边追逐，笑声传得很远。\n"
TRADITIONAL = "清晨的市集已經熱鬧起來，賣菜的人推著小車走過石橋。\n孩子們在河邊追逐，笑聲傳得很遠。\n"
SAVED = [
    *(
        (text, name)
        for text in (ENGLISH, SIMPLIFIED)
        for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
    ),
    (ENGLISH, "cp1252"),
    ("Plain words.\n" * 50000 + ENGLISH, "cp1252"),
    (SIMPLIFIED, "gbk"),
    ("Plain words.\n" * 50000 + SIMPLIFIED, "gbk"),
    ("Plain words.\n" * 5000 + SIMPLIFIED, "utf-16-be"),
    ("Plain words.\n" * 5000 + ENGLISH, "utf-16-le"),
    (SIMPLIFIED + "𠮷", "gb18030"),
    (TRADITIONAL, "gbk"),
    (TRADITIONAL, "big5"),
]


def read(path, encoding=None, warnings=None):
    return read_corpus(str(path), encoding, "haystack", (warnings if warnings is not None else []).append).text


def plan(**extra_params):
    return make_plan(
        Job("m", "m", {"extra_params": {"tokenizer_path": "estimate", "context_lengths": [500], **extra_params}})
    )


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("text", "encoding"), SAVED, ids=[f"{n}-{name}" for n, (_, name) in enumerate(SAVED)])
def test_a_file_reads_the_same_however_it_was_saved(text, encoding, line_end, tmp_path):
    (tmp_path / "a.txt").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert read(tmp_path / "a.txt") == text


@given(st.text(st.characters(exclude_categories=("Cc", "Cs", "Cf")), min_size=1), st.sampled_from(["utf-8", "utf-16"]))
def test_unicode_round_trips(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(f"a{text}".encode(encoding))
    assert read(tmp_path / "a.txt") == f"a{text}"


@given(st.binary(max_size=200))
def test_any_bytes_give_text_or_a_refusal(tmp_path, data):
    (tmp_path / "a.txt").write_bytes(data)
    try:
        outcome = read(tmp_path / "a.txt")
    except InputError as error:
        outcome = None
        assert "a.txt" in str(error)  # noqa: PT017
    assert outcome is None or (outcome.strip() and "\r" not in outcome)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Сегодня в городе идёт сильный дождь. " * 20, "cp1251"), ("A dash — in English. " * 9, "gbk")],
)
def test_a_guessed_encoding_names_the_setting_that_decides(text, encoding, tmp_path):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    warnings = []
    read(tmp_path / "a.txt", warnings=warnings)
    assert read(tmp_path / "a.txt", encoding, warnings) == text
    [warning] = warnings
    assert "was read as Windows-1252" in warning
    assert "haystack_encoding" in warning


def test_a_recipe_that_recorded_no_encoding_rebuilds_whichever_was_detected(tmp_path):
    (tmp_path / "a.txt").write_bytes(("A dash — in English. " * 200).encode("gbk"))
    made = plan(haystack=str(tmp_path / "a.txt"), haystack_encoding="gb18030")
    prompt = made.builder.build(made.cells[0], made.problem(made.cells[0]), 500)
    recipe = prompt.recipe.to_json()
    recipe["haystack"]["encoding"] = None
    sources = migrated_run("m", [], {"simulated": True}).info.spec.sources
    assert reconstruct(recipe, prompt.request.sha256, sources) == prompt.request


@pytest.mark.parametrize("setting", [None, "given"])
@pytest.mark.parametrize("damage", [b"\0", b"\xd6"], ids=["NUL", "half a character"])
@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_book_is_read_without_a_few_damaged_bytes(encoding, damage, setting, tmp_path):
    half = (SIMPLIFIED * 20).encode(encoding)
    (tmp_path / "a.txt").write_bytes(half + damage + b"\n" + half)
    warnings = []
    assert read(tmp_path, setting and encoding, warnings) == f"{SIMPLIFIED * 20}\n{SIMPLIFIED * 20}"
    assert "a.txt: 1 damaged bytes" in warnings[0]


def test_a_book_that_is_padded_with_nuls_is_read(tmp_path):
    (tmp_path / "a.txt").write_bytes((SIMPLIFIED * 20).encode("gbk") + bytes(4096))
    assert read(tmp_path / "a.txt") == SIMPLIFIED * 20


def test_a_folder_with_one_subsets_book_gives_the_other_subset_the_rest(tmp_path):
    (tmp_path / "essays").mkdir()
    (tmp_path / "essays" / "a.txt").write_text("An essay. " * 500)
    (tmp_path / "Journey_to_the_West.txt").write_text(SIMPLIFIED * 50, "utf-8")
    made = plan(haystack=str(tmp_path))
    texts = {cell.subset: made.builder.build(cell, made.problem(cell), 500).request.text for cell in made.cells}
    assert (texts["english"].isascii(), "essay" in texts["english"], "essay" in texts["chinese"]) == (True, True, False)


def test_each_subset_takes_the_files_in_its_language(tmp_path):
    (tmp_path / "essay.txt").write_text("An essay. " * 500)
    (tmp_path / "novel.txt").write_text("This licence comes first. " * 40 + SIMPLIFIED * 500, "gbk")
    made = plan(haystack=str(tmp_path))
    texts = {subset: found.corpus.text for (subset, _), found in made.haystacks.items()}
    assert (texts["english"], "essay" in texts["chinese"]) == ("An essay. " * 500, False)
    prompts = [made.builder.build(cell, made.problem(cell), 500) for cell in (made.cells[0], made.cells[-1])]
    assert all(reconstruct(each.recipe.to_json(), each.request.sha256, made.sources) for each in prompts)
    released = migrated_run("m", [], {"reading_version": 2}).info.spec.sources.default
    assert "集市" in read_corpus(str(tmp_path), None, "haystack", print, released, "english").text


def test_a_folder_or_glob_is_read_in_order_without_hidden_and_binary_files(tmp_path):
    files = {"b.txt": b"Two.", "a.txt": codecs.BOM_UTF8 + b"One.", "c/d.md": b"Three.", ".x": b"No.", ".git/y": b"No."}
    files |= {"logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "paper.pdf": b"%PDF-1.7"}
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    warnings = []
    assert read(tmp_path, warnings=warnings) == "One.\n\nTwo.\n\nThree."
    assert "logo.png, paper.pdf" in warnings[0]
    assert "paper.pdf is a PDF" in warnings[0]
    assert read(tmp_path / "*.txt") == "One.\n\nTwo."


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"%PDF-1.4 x", "PDF"),
        (b"PK\x03\x04word/", "Word"),
        (b"\xd0\xcf\x11\xe0", "Word"),
        (b"", "empty"),
        (b" \n", "empty"),
    ],
)
def test_a_file_with_no_plain_text_is_refused_as_what_it_is(data, message, tmp_path):
    (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(InputError, match=f"haystack.*{message}"):
        plan(haystack=str(tmp_path / "a.txt"))


def test_a_corpus_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.txt").open("wb") as file:
        file.truncate(2 * 1024**3)
    with pytest.raises(InputError, match="limit is 1 GB"):
        read(tmp_path / "a.txt")


def test_local_path_gives_each_subset_its_own_file(tmp_path):
    (tmp_path / "PaulGraham_Essays.txt").write_text(ENGLISH, "utf-8")
    (tmp_path / "Journey_to_the_West.txt").write_text(SIMPLIFIED, "utf-8")
    made = make_plan(Job("m", "m", {"local_path": tmp_path, "extra_params": {"tokenizer_path": "estimate"}}))
    assert {subset: found.corpus.text for (subset, _), found in made.haystacks.items()} == {
        "english": ENGLISH,
        "chinese": SIMPLIFIED,
    }
    assert any("english corpus is short" in notice.text for notice in made.notices)


def test_an_answer_in_the_haystack_is_pointed_out(tmp_path):
    (tmp_path / "a.txt").write_text("Some filler words go here. " * 100 + "Room 7421 is free. " + "More filler. " * 300)
    extra = {"haystack": str(tmp_path / "a.txt"), "retrieval_question": "What is the code?"}
    assert any("already occurs" in notice.text for notice in plan(**extra, needles="The code is 7421.").notices)
    assert not any("already occurs" in notice.text for notice in plan(**extra, needles="The code is 9035.").notices)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MODELSCOPE_CACHE", str(tmp_path / "cache"))
    # The client reads its environment once a process.
    monkeypatch.setattr("modelscope_hub.config._default_config", None)


@pytest.fixture
def modelscope(serve, empty_cache, monkeypatch):
    """A stand-in that serves these files from every repository, through the real client."""
    files = {}

    def pages(url):
        parts = urlparse(url)
        if parts.path.endswith(("/repo/tree", "/repo/files")):
            listed = [
                {
                    "Name": name,
                    "Path": name,
                    "Type": "blob",
                    "Size": len(data),
                    "Sha256": hashlib.sha256(data).hexdigest(),
                }
                for name, data in files.items()
            ]
            return {"Code": 200, "Success": True, "Data": {"Files": listed}}
        if parts.path.endswith("/repo"):
            return files.get(parse_qs(parts.query)["FilePath"][0])
        return {"Code": 200, "Success": True, "Data": {}}

    server = serve(pages=pages)
    server.files = files
    monkeypatch.setenv("MODELSCOPE_ENDPOINT", server.root)
    return server


def test_the_hub_corpus_is_downloaded_once(modelscope):
    modelscope.files.update({"PaulGraham_Essays.txt": ENGLISH.encode(), "Journey_to_the_West.txt": SIMPLIFIED.encode()})
    first = plan()
    assert first.haystacks["chinese", "needle"].corpus.text == SIMPLIFIED
    assert first.haystacks["english", "needle"].kind == "hub"
    modelscope.gets.clear()
    assert plan(haystack="hub").haystacks == first.haystacks
    assert modelscope.gets == []


def test_a_tokenizer_comes_from_modelscope(modelscope):
    vocabulary = {"type": "WordLevel", "vocab": {"a": 0, "?": 1}, "unk_token": "?"}
    definition = {"version": "1.0", "model": vocabulary, "pre_tokenizer": {"type": "Whitespace"}, "added_tokens": []}
    modelscope.files.update({"tokenizer.json": json.dumps(definition).encode(), "model.safetensors": b"weights"})
    tokenizer, _ = TokenizerChoice("some/model").load()
    assert tokenizer.count("a b, a") == 4
    assert not any("safetensors" in url for url in modelscope.gets)


def test_with_no_hub_at_all_the_run_works_and_says_what_stood_in(serve, tmp_path, monkeypatch, closed_url, empty_cache):
    monkeypatch.setenv("HF_ENDPOINT", closed_url)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    result = run_niah(serve(), tmp_path / "run", {"haystack": None, "tokenizer_path": None})
    assert result.statuses == {"ok": 6}
    assert [notice["fallback"] for notice in result.summary["notices"] if notice["fallback"]] == [
        "generated haystack in place of the hub corpus",
        "lengths calibrated to the server",
    ]
    with pytest.raises(InputError, match="haystack: 'hub' is not available"):
        plan(haystack="hub")


def test_a_hub_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr(hubs, "PATIENCE_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MODELSCOPE_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(hubs.HubError, match="cannot be reached"):
            hubs.download("ModelScope", "some/corpus", ["a.txt"], "dataset")


def test_a_tokenizers_own_code_runs_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    folder, trace = tmp_path / "letters", tmp_path / "ran"
    folder.mkdir()
    config = {"tokenizer_class": "Letters", "auto_map": {"AutoTokenizer": ["letters.Letters", None]}}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("a")
    (folder / "letters.py").write_text(
        f"from transformers import PreTrainedTokenizer\nopen({str(trace)!r}, 'w').close()\n"
        "class Letters(PreTrainedTokenizer):\n"
        "    vocab_size = 1\n"
        "    def get_vocab(self): return {'a': 0}\n"
        "    def _tokenize(self, text): return [text[at:at + 3] for at in range(0, len(text), 3)]\n"
        "    def _convert_token_to_id(self, token): return 0\n"
    )
    with pytest.raises(InputError, match="trust_remote_code"):
        plan(tokenizer_path=str(folder), haystack="noise")
    assert not trace.exists()
    made = plan(tokenizer_path=str(folder), haystack="noise", trust_remote_code=True)
    prompt = made.builder.build(made.cells[3], made.problem(made.cells[3]), 500)
    assert 484 <= sum(-(-len(message.content) // 3) for message in prompt.request.messages) <= 500
