"""Read what a file holds, and what is packed inside it, in blocks of bounded size."""

import bz2
import gzip
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO, Any

_Opener = Callable[[], Any]

_BLOCK_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 14  # So that what lies across the edge of a block is whole in the next.
_DEEPEST = 8
_MOST_UNPACKED_BYTES = 4 << 30
_ZIP = b"PK\3\4"
_TAR, _TAR_OFFSET = b"ustar", 257
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_OTHER_PACKINGS = (
    b"\x28\xb5\x2f\xfd",  # zstd
    b"\x50\x2a\x4d\x18",  # pzstd
    b"\x04\x22\x4d\x18",  # lz4
    b"\x5d\0\0",  # lzma
    b"\x1f\x9d",  # compress
    b"\x89LZO",
    b"LZIP\1",
    b"\xff\6\0\0sNaPpY",
    b"7z\xbc\xaf\x27\x1c",
    b"Rar!\x1a\7",
    b"MSCF\0",  # cab
    b"xar!\0",
    b"hsqs",  # squashfs
    b"!<arch>\ndebian-binary",
    b"\xed\xab\xee\xdb",  # rpm
    b"Salted__",  # openssl enc
    b"age-encryption.org/",
    b"-----BEGIN AGE ENCRYPTED FILE",
    b"-----BEGIN PGP MESSAGE",
)
_DAMAGED = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)


def unpacked_blocks(file: IO[bytes]) -> Iterator[bytes | None]:
    """Yield the file's bytes, then those of its members if it is an archive or compressed. Blocks overlap.

    None stands for a part that cannot be read: it is encrypted, damaged, packed in another way, or beyond the limits.
    """
    left = _MOST_UNPACKED_BYTES
    for block in _blocks(lambda: file, _DEEPEST):
        yield block
        left -= len(block or b"")
        if left < 0:
            yield None
            return


def _blocks(open_file: _Opener, depth: int) -> Iterator[bytes | None]:
    try:
        with ExitStack() as stack:
            file = stack.enter_context(open_file())
            block = start = file.read(_BLOCK_BYTES)
            is_packed = start.startswith((_ZIP, *_COMPRESSED)) or start.startswith(_TAR, _TAR_OFFSET)
            if start.startswith(_OTHER_PACKINGS) or (is_packed and not depth):
                yield None
            # A zip file is read from its end, and seeking in another archive's member is slow.
            copy = stack.enter_context(tempfile.TemporaryFile()) if is_packed and depth else None
            tail = b""
            while block:
                yield tail + block
                if copy:
                    copy.write(block)
                tail, block = block[-_OVERLAP_BYTES:], file.read(_BLOCK_BYTES)
            if copy:
                copy.seek(0)
                for open_member in _members(copy, start):
                    yield from _blocks(open_member, depth - 1)
    except _DAMAGED:
        yield None


def _members(file: IO[bytes], start: bytes) -> Iterator[_Opener]:
    """Yield a way to open each member, so that one which cannot be opened hides none of the others."""
    yield from (partial(unpack, file) for magic, unpack in _COMPRESSED.items() if start.startswith(magic))
    if start.startswith(_TAR, _TAR_OFFSET):
        with tarfile.open(fileobj=file, mode="r:") as tar:
            yield from (partial(tar.extractfile, each) for each in tar if each.isfile())
    elif start.startswith(_ZIP):
        with zipfile.ZipFile(file) as archive:
            yield from (partial(archive.open, each) for each in archive.infolist())
