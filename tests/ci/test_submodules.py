from tests.support.repo import Repo
from tests.support.shop import BUGGY

FROM_A_FOLDER = ("-c", "protocol.file.allow=always")


def test_x(shop, github, jobs, tmp_path, monkeypatch):
    api = Repo.create(tmp_path / "api").with_identity()
    api.commit("Begin", {"api.py": ""})
    shop.repo.git(*FROM_A_FOLDER, "submodule", "add", api.root.as_uri(), "vendor/api")
    shop.on_main()
    api.commit("fix: merge", {"api.py": "<<<<<<< ours\n"})
    shop.repo.git(*FROM_A_FOLDER, "submodule", "update", "--remote")
    shop.repo.git("add", "vendor/api")
    opened = shop.open_pull(BUGGY)
    h = str(tmp_path / "h")
    job, env = jobs.prepare(opened, "read")
    job.git(*FROM_A_FOLDER, "submodule", "update", "--init", "--depth=1")
    r = job.cli("github", "--mode=run", "--handover", h, exits=1, env=env)
    print(r.stdout, r.stderr, jobs.summary.read_text())
    jobs.export(job, env, h)
    print(jobs.publish(opened, h))
    print(github.comment(1), github.reviews, shop.status, shop.recorded)
    from orch_ci.ci.thread.ledger import read_ledger

    print(read_ledger(github.comment(1)))
