import os
import resource

import pytest

from orch_ci.system import transplant
from orch_ci.system.transplant import Transplant


@pytest.mark.parametrize("path", ["dev.sqlite3", "node_modules/dep/index.js"])
@pytest.mark.parametrize("size", [0, 10, 2 << 20])
def test_a_copy_has_the_content_mode_and_time_and_is_a_file_of_its_own(tmp_path, path, size):
    original, copy = tmp_path / "checkout" / path, tmp_path / "copy" / path
    original.parent.mkdir(parents=True)
    original.write_bytes(b"x" * size)
    original.chmod(0o500)
    os.utime(original, (1000, 1000))
    assert Transplant(tmp_path / "checkout", tmp_path / "copy").copy(path.partition("/")[0])
    assert (copy.read_bytes(), copy.stat().st_mode & 0o777, copy.stat().st_mtime) == (b"x" * size, 0o500, 1000)
    assert not copy.samefile(original)


@pytest.fixture(params=["here", "in processes"])
def copier(request, monkeypatch):
    if request.param == "in processes":
        monkeypatch.setattr(transplant, "_FILES_A_PROCESS", 1)
        monkeypatch.setattr(transplant, "usable_cores", lambda: 2)


def test_a_file_that_cannot_be_written_is_an_error(tmp_path, copier):
    for name in ("a/small", "b/large"):
        (tmp_path / "checkout/built" / name).parent.mkdir(parents=True)
        (tmp_path / "checkout/built" / name).write_bytes(b"x" * (10 if name == "a/small" else 200_000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            Transplant(tmp_path / "checkout", tmp_path / "copy").copy("built")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_packages_are_whole_and_refer_to_the_copy(tmp_path, copier):
    checkout, copy = tmp_path / "checkout", tmp_path / "copy"
    files = {
        "dep/index.js": "code",
        "dep/bin/start": f"exec {checkout}/run",
        "-secret-sharing/secret.js": "code",
        ".pnpm/other@1/node_modules/other/index.js": "code",
        ".cache/secret.json": "mine",
        "secret.json": "mine",
    }
    links = {"other": ".pnpm/other@1/node_modules/other", "dep/own": f"{checkout}/src", "dep/out": "../../../outside"}
    for name, text in files.items():
        (checkout / "node_modules" / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / "node_modules" / name).write_text(text)
    for name, text in links.items():
        (checkout / "node_modules" / name).symlink_to(text)
    Transplant(checkout, copy, lambda path: "secret" in path).copy("node_modules")
    assert {name: (copy / "node_modules" / name).read_text() for name in files if files[name] != "mine"} == {
        **{name: text for name, text in files.items() if text == "code"},
        "dep/bin/start": f"exec {copy}/run",
    }
    assert not list(copy.rglob("secret.json"))
    copied_links = {name: str((copy / "node_modules" / name).readlink()) for name in links}
    assert copied_links == links | {"dep/own": f"{copy}/src", "dep/out": f"{tmp_path}/outside"}
