"""Data sets through ModelScope's real client, from a loopback stand-in."""

import hashlib
from urllib.parse import parse_qs, urlparse

from evalscope_niah.tasks.registry import create_task

FILES = {
    "README.md": b"---\nconfigs:\n- config_name: default\n  data_files:\n"
    b"  - {split: murders, path: m.csv}\n  - {split: teams, path: t.csv}\n---\n",
    "m.csv": b"narrative,question,choices,answer_index\nAna did it.,Who?,Rui|Ana,1\n",
    "t.csv": b"narrative,question,choices,answer_index\nIt is 007.,Which?,\"['007', 'NA']\",0\n",
}
EXPECTED = [["murders", "Ana"], ["teams", "007"]]


def test_modelscope_and_its_cache(serve, closed_url, tmp_path, monkeypatch):
    def pages(url):
        parts = urlparse(url)
        if parts.path.endswith("/repo"):
            return FILES.get(parse_qs(parts.query)["FilePath"][0])
        listed = [
            {"Name": name, "Path": name, "Type": "blob", "Size": len(data), "Sha256": hashlib.sha256(data).hexdigest()}
            for name, data in FILES.items()
        ]
        return {"Code": 200, "Success": True, "Data": {"Files": listed}}

    monkeypatch.setenv("MODELSCOPE_CACHE", str(tmp_path))
    monkeypatch.setattr("modelscope_hub.config._default_config", None)  # The client reads its environment once.
    for endpoint in (serve(pages=pages).root, closed_url):
        monkeypatch.setenv("MODELSCOPE_ENDPOINT", endpoint)
        task = create_task("cases", {"path": "someone/mysteries", "hub": "modelscope"})
        assert [[case.group, case.choices[case.right]] for case in task.cases] == EXPECTED
