import pytest

from orch_ci.config.globs import Globs


@pytest.mark.parametrize(
    ("globs", "path", "expected"),
    [
        (["**/auth/**"], "auth/login.py", True),
        (["**/auth/**"], "src/Auth/deep/login.cs", True),
        (["**/auth/**"], "src/author/login.py", False),
        (["**/auth/**"], "line\nbreak/auth/login.py", True),
        (["*.md"], "docs/deep/page.md", True),
        (["/docs/"], "src/docs/page.py", False),
        (["./docs/"], "docs/page.py", True),
        (["src/*.py"], "src/deep/a.py", False),
        (["*.{yml,yaml}"], ".github/a.yaml", True),
        (["src/", "!*.md"], "src/notes.md", False),
        ([], "anything", False),
    ],
)
def test_matching(globs, path, expected):
    assert (path in Globs(globs)) is expected
