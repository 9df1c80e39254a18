"""The entry point of the installed command, and of `python -m decguard`."""

from fuzzcore.launch import launch


def main() -> None:
    # A user's model may run in this process, and may well make cycles.
    launch("decguard.cli", collect_after=100_000)


if __name__ == "__main__":
    main()
