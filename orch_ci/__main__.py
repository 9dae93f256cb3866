"""The program's entry."""

import gc


def main() -> None:
    # What imports build lives until the end, so looking for garbage in it, on the way in or out, is wasted.
    gc.set_threshold(100_000)
    from orch_ci.cli import main as command_line

    try:
        command_line(prog_name="orch-ci")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
