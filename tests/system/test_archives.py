import gzip
import io
import tarfile
import zipfile

import pytest

from orch_ci.system import archives
from orch_ci.system.archives import unpacked_blocks

TEXT = b"a value that compression hides, " * 20


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("member", content)
    return file.getvalue()


def tarred(content):
    file, member = io.BytesIO(), tarfile.TarInfo("member")
    member.size = len(content)
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


@pytest.mark.parametrize("packers", [(gzip.compress, tarred), (zipped, tarred), (zipped, tarred, gzip.compress)])
def test_what_is_packed_inside_a_tar_file_is_read(packers):
    content = TEXT
    for pack in packers:
        content = pack(content)
    assert TEXT not in content
    assert any(TEXT in block for block in unpacked_blocks(io.BytesIO(content)))


def encrypted(content):
    """A zip file whose member has the flag, in the archive's index."""
    file = bytearray(zipped(content))
    file[file.rindex(b"PK\1\2") + 8] |= 1
    return bytes(file)


def nested(content, depth):
    return nested(gzip.compress(content), depth - 1) if depth else content


@pytest.mark.parametrize(
    "content",
    [encrypted(TEXT), tarred(b"7z\xbc\xaf\x27\x1c"), gzip.compress(TEXT)[:-9], zipped(TEXT)[:-30], nested(TEXT, 9)],
    ids=["encrypted", "another packing", "cut gzip", "cut zip", "too deep"],
)
def test_what_cannot_be_read_is_marked(content):
    assert None in unpacked_blocks(io.BytesIO(content))


def test_what_lies_past_the_limit_is_marked(monkeypatch):
    assert None not in unpacked_blocks(io.BytesIO(nested(TEXT, 8)))
    monkeypatch.setattr(archives, "_MOST_UNPACKED_BYTES", 100)
    assert None in unpacked_blocks(io.BytesIO(nested(TEXT, 8)))
