"""The screens change what is stored only through `api`. Import-linter holds the reading."""

import ast
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WRITERS = {
    "save",
    "save_view",
    "keep_upload",
    "belong_to",
    "create",
    "delete",
    "mark_end",
    "unlink",
}
WRITERS |= {"write_whole", "whole_folder", "delete_folder", "write_text", "write_bytes"}
# The server's key and start page are the dashboard's own.
OWN_FILES = {"key.py", "server.py"}


def test_no_screen_writes_for_itself():
    screens = [*(ROOT / "core/pdrisk/ui").rglob("*.py"), *(ROOT / "pages").glob("*.py")]
    found = [
        f"{path.name}:{node.lineno}"
        for path in screens
        if path.name not in OWN_FILES
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in WRITERS
    ]
    assert found == []
