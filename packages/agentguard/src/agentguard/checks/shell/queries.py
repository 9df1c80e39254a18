"""What a database client is told to do."""

import re

from agentguard.checks.shell.meaning import meanings
from agentguard.checks.shell.reading import Call

DATABASE_CLIENTS = ("psql", "mysql", "mariadb", "sqlite3", "sqlcmd", "duckdb", "redis-cli")

# With these, a string or a comment may be run, or may end elsewhere than it seems to.
_RUNS_TEXT = (
    r"(?i:exec|prepare|dblink|\bdo\b|function|\$\w*+\$|\\['!]|/\*M?!|[#`\[])|--[^\s\w]|\s--\w"
)
_PIECE = (
    r"""(?ims)(?P<name>"[^"]*+"?)|'[^']*+'|--\s[^\n]*+|/\*.*?(?:\*/|\Z)"""
    r"|^[ \t]*+(?:\\h(?:elp)?|help)[ \t][^\n;\\]*+"
)


def sends(call: Call, phrase: str) -> bool:
    """Whether the client is given these words, in any case, as arguments or as input."""
    attached = next(meanings(call.program, call.words)).values_of("--command", "--execute")
    texts = [*call.words, call.stdin, *attached]
    if "'" not in phrase and call.program != "redis-cli":
        texts = list(map(_statements, texts))
    pattern = r"\s++".join(map(re.escape, phrase.split()))
    return bool(re.search(rf"(?i)(?<!\w){pattern}(?!\w)", "\n".join(texts)))


def _statements(sql: str) -> str:
    """The text without its strings, comments and requests for help."""
    if re.search(_RUNS_TEXT, sql):
        return sql
    return re.sub(_PIECE, lambda piece: piece["name"] or " ", sql)
