import pytest

from orch_ci.planning.documents import index_documents


def summaries(root, *documents):
    return {file.path: file.summary for file in index_documents(root, "", list(documents), "").files}


@pytest.mark.parametrize(
    "content",
    [
        "# Café\r\n\r\nIt greets.\r\n".encode("utf-16"),
        "\ufeff\n---\ntitle: a: b\n---\nCafé\n====\nIt greets.".encode(),
        '+++\ndraft = true\n+++\n<h1 align="center">Café</h1>\n[![CI](a.svg)](b)\n\nIt greets.\n'.encode(),
        f"# Café\n<!-- toc -->\nIt greets.\n~~~\n{'code ' * 9000}\n~~~\n".encode(),
    ],
    ids=["PowerShell", "front matter", "HTML", "long code"],
)
def test_a_summary_is_the_title_and_the_first_prose(tmp_path, content):
    (tmp_path / "a.md").write_bytes(content)
    assert summaries(tmp_path, "a.md") == {"a.md": "Café: It greets."}


def test_a_link_counts_only_if_it_stays_inside(tmp_path):
    (root := tmp_path / "root").mkdir()
    for folder in (tmp_path, root):
        (folder / "README.md").write_text("Shop")
    links = {"in.md": "README.md", "out.md": "../README.md", "loop.md": "loop.md"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert summaries(root, *links) == {"in.md": "Shop"}
