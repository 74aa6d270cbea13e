"""A run records how it read the user's files, so that a later reader's guess changes no old prompt."""

from evalscope_niah.cli.main import main
from evalscope_niah.tasks.cases.records import USUAL_NAMES
from tests.support.runs import run_niah

QUESTIONS = "query;passage;gold_answer\nWo liegt der Schlüssel?;Der Schlüssel liegt in der Küche, wie üblich.;Küche\n"
MORE = "Wer öffnet das Tor?;Jürgen öffnet früh das Tor.;Jürgen\n"


def rebuilds_and_resumes(server, folder, extra):
    sent = len(server.prompts)
    assert main(["reconstruct", str(folder), "--row", "0"]) == 0
    run_niah(server, folder, extra, use_cache=str(folder))
    return len(server.prompts) == sent


def test_a_table_is_read_as_it_was_whatever_the_reader_now_guesses(serve, tmp_path, monkeypatch):
    (tmp_path / "q.csv").write_text(QUESTIONS + MORE, encoding="cp1252")
    server, extra = serve(), {"task": "cases", "task_args": {"path": str(tmp_path / "q.csv"), "haystack": "records"}}
    recorded = run_niah(server, tmp_path / "run", extra).rows[0]["run"]["spec"]["sources"]["by_name"]["cases"]
    assert (recorded["files"][0]["encoding"].lower(), recorded["files"][0]["delimiter"]) == ("windows-1252", ";")
    assert recorded["columns"]["context"] == ["passage"]

    monkeypatch.setattr("chardet.detect", lambda *_, **__: {"encoding": "cp437", "confidence": 1})
    monkeypatch.setattr("evalscope_niah.sources.tables.sheets._DELIMITERS", ",")
    monkeypatch.setitem(USUAL_NAMES, "context", ["context"])
    assert rebuilds_and_resumes(server, tmp_path / "run", extra)


def test_a_file_that_was_saved_again_in_another_form_is_the_same_data(serve, tmp_path):
    (tmp_path / "q.csv").write_text(QUESTIONS + MORE, encoding="cp1252")
    server, extra = serve(), {"task": "cases", "task_args": {"path": str(tmp_path / "q.csv"), "haystack": "records"}}
    run_niah(server, tmp_path / "run", extra)
    (tmp_path / "q.csv").write_text((QUESTIONS + MORE).replace(";", "\t"), encoding="utf-16")
    assert rebuilds_and_resumes(server, tmp_path / "run", extra)


def test_a_folder_keeps_the_files_that_it_had(serve, tmp_path):
    (tmp_path / "books").mkdir()
    (tmp_path / "books/b.txt").write_text("Rain fell on the harbour all week. " * 400)
    server, extra = serve(), {"haystack": str(tmp_path / "books")}
    run_niah(server, tmp_path / "run", extra)
    (tmp_path / "books/a.txt").write_text("A book that came later. " * 400)
    assert rebuilds_and_resumes(server, tmp_path / "run", extra)
