from orch_ci.cli import main

main(prog_name="orch-ci")
