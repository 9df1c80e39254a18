"""The entry point of the installed command, and of `python -m decguard`."""

from fuzzcore.launch import launch


def main() -> None:
    launch("decguard.cli")


if __name__ == "__main__":
    main()
