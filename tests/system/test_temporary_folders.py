import os
import subprocess
import sys
from pathlib import Path

from orch_ci.system.temporary_folders import remove_abandoned_folders

HOLDS_ONE = """
from orch_ci.system.temporary_folders import temporary_folder
with temporary_folder() as folder:
    (folder / "index").touch()
    print(folder, flush=True)
    input()
"""


def test_a_folder_stays_while_its_owner_lives_and_the_next_run_removes_it_after_a_kill(repo):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDS_ONE], text=True, **pipes) as owner:
        folder = Path(owner.stdout.readline().strip())
        remove_abandoned_folders()
        assert (folder / "index").exists()
        owner.kill()
    assert folder.exists()
    repo.run()
    assert not folder.exists()


def test_a_fifo_with_such_a_name_does_not_hold_up_the_sweep(tmp_path):
    os.mkfifo(tmp_path / "orch-ci-temporary-fifo")
    (tmp_path / "orch-ci-temporary-link").symlink_to("orch-ci-temporary-fifo")
    (tmp_path / "orch-ci-temporary-left").mkdir()
    sweep = "from orch_ci.system.temporary_folders import remove_abandoned_folders as sweep; sweep()"
    subprocess.run([sys.executable, "-c", sweep], env={**os.environ, "TMPDIR": str(tmp_path)}, check=True, timeout=60)
    assert not (tmp_path / "orch-ci-temporary-left").exists()
