"""Sum up the machine-made files in the diff that an agent is given, in place of their lines."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from orch_ci.engine.reviews.machine_made import MachineMade, looks_like_code
from orch_ci.git.patch_files import PatchedFile, numbered, patched_files
from orch_ci.routing.reason import Reason
from orch_ci.wording import count, series

_HOST = re.compile(rb"://(?:[^/@\s]{1,200}@)?([\w.-]{1,100})")
_MOST_BYTES_SHOWN = 100_000  # Of all the edits to vendored, minified and generated files.
_LINES_AROUND_DANGER = 5
_LONGEST_LINE_SHOWN = 1000


def sum_up(diff: Path, kinds: Mapping[str, MachineMade], reasons: Sequence[Reason] = ()) -> dict[str, MachineMade]:
    """Rewrite the diff, and return the files that it now only sums up. ``reasons`` are the route's."""
    summed_up = files_to_sum_up(_sizes(diff, kinds), kinds) if kinds else {}
    if not summed_up:
        return {}
    shorter = diff.with_suffix(".shorter")
    with shorter.open("wb") as written:
        for file in patched_files(diff):
            if file.path in summed_up:
                dangers = [each.line for each in reasons if each.path == file.path and each.is_danger]
                written.write(_summary(file, summed_up[file.path], dangers))
            else:
                written.write(file.header)
                written.writelines(file.hunks)
    shorter.replace(diff)
    return summed_up


def files_to_sum_up(sizes: Mapping[str, int], kinds: Mapping[str, MachineMade]) -> dict[str, MachineMade]:
    """Return the lock files, and the largest other edits until the rest are cheap to read. Anyone can write in them."""
    code = sorted((path for path in sizes if kinds[path] is not MachineMade.LOCK_FILE), key=sizes.__getitem__)
    totals = accumulate(sizes[path] for path in code)
    shown = {path for path, total in zip(code, totals, strict=True) if total <= _MOST_BYTES_SHOWN}
    return {path: kinds[path] for path in sizes if path not in shown}


def _sizes(diff: Path, kinds: Mapping[str, MachineMade]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for file in patched_files(diff):
        if file.path in kinds and file.old_path in kinds:  # Code that moves among them is shown.
            sizes[file.path] = len(file.header) + sum(map(len, file.hunks))
    return sizes


def _summary(file: PatchedFile, kind: MachineMade, dangers: Collection[int]) -> bytes:
    added, removed, hosts, shown = 0, 0, set[str](), []
    for number, line in numbered(file.hunks):
        if not line.startswith((b"+", b"-")):
            continue
        is_added = line.startswith(b"+")
        added += is_added
        removed += not is_added
        if kind is MachineMade.LOCK_FILE and is_added:  # A strange host is what a person would look for.
            hosts.update(host.decode() for host in _HOST.findall(line))
            if looks_like_code(line[1:].decode(errors="replace")):
                shown.append(b"@@ -0,0 +%d @@\n%s" % (number, line))
        elif len(line) <= _LONGEST_LINE_SHOWN and any(abs(number - at) <= _LINES_AROUND_DANGER for at in dangers):
            shown.append(b"@@ -0,0 +%d @@\n%s" % (number, line))
    summary = f"Not shown ({kind.value}): {count(added, 'line')} added, {removed:,} removed."
    if hosts:
        summary += f" The added lines name {series(sorted(hosts), most=50)}."
    if shown:
        summary += " These of them are shown, since they need a look:"
    header = [line for line in file.header.splitlines() if not line.startswith((b"index ", b"--- ", b"+++ "))]
    return b"\n".join([*header, summary.encode(), b"".join(shown)])
