"""Each kind of file that people write by hand, as their tools save it."""

import pytest

from orch_ci.agents.instructions import Instructions
from orch_ci.agents.team import Member
from orch_ci.errors import InvalidInputError
from orch_ci.planning.documents import index_documents
from orch_ci.routing.model.json_lines import read_commit_rows

SAVED = {
    "plain": str.encode,
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "cr": lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
    "trailing spaces": lambda text: text.replace("\n", " \n").encode(),
    "no-break spaces": lambda text: text.replace(": ", ":\xa0").replace("  - ", "\xa0\xa0-\xa0").encode(),
}
ROW = '{"message":"Café"}\n'


@pytest.fixture(params=SAVED.values(), ids=SAVED)
def save(request, tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(request.param(text))
        return tmp_path / name

    return write


def test_a_role(save, tmp_path):
    save(".claude/agents/dev-api.md", "---\nname: api\nscope:\n  - src/api/**\n  - '*.sql'\n---\nMind the café.\n")
    instructions = Instructions(tmp_path, tmp_path)
    assert instructions.team().members == (Member("dev-api", ("src/api/**", "*.sql")),)
    assert instructions.role("dev-api") == "Mind the café."


def test_a_document(save, tmp_path):
    save("PRODUCT.md", "---\ntitle: x\n---\n# Café\n\nIt prints the menu.\n")
    assert index_documents(tmp_path, None, ["PRODUCT.md"], "").files[0].summary == "Café: It prints the menu."


def test_json_lines(save):
    file = save("rows.jsonl", f"```json\n{ROW}// Another\n\ufeff{ROW}```\n")
    assert [commit.message for commit in read_commit_rows(str(file))] == ["Café", "Café"]


def test_an_array_is_not_taken_for_json_lines(save):
    with pytest.raises(InvalidInputError, match="line 1: this is a JSON array"):
        list(read_commit_rows(str(save("rows.json", f"[\n{ROW}]\n"))))
