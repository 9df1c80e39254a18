"""The entry point of the installed command, and of `python -m agentguard`."""

from fuzzcore.launch import launch


def main() -> None:
    launch("agentguard.cli", collect_after=500_000)


if __name__ == "__main__":
    main()
