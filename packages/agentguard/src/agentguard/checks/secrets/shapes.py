"""Secrets that their own look gives away: providers' tokens, private keys and logins in URLs."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import compress
from typing import NamedTuple
from urllib.parse import unquote

from agentguard.checks.secrets.randomness import is_placeholder, looks_random


class Secret(NamedTuple):
    """Where it is and what kind it is. It holds no value, so that none can leak through it."""

    rule: str
    what: str
    start: int
    end: int
    # Whether harmless values look just the same, so that a person must decide.
    is_doubtful: bool = False


class _Token(NamedTuple):
    rule: str
    what: str
    prefixes: str
    body: str
    # Set where ordinary names have the same prefix and characters.
    must_look_random: bool = False


_ALNUM = "[A-Za-z0-9]"
_URL_SAFE = "[A-Za-z0-9_-]"
_TOKENS = (
    _Token("github-token", "a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM + "{30,}"),
    _Token("github-token", "a GitHub token", "github_pat_", r"\w{22,}", True),
    _Token("gitlab-token", "a GitLab token", "glpat- gldt- glrt- glptt-", _URL_SAFE + "{20,}"),
    _Token("gitlab-token", "a GitLab token", "glcbt- glft- glffct- glimt-", _URL_SAFE + "{20,}"),
    _Token("gitlab-token", "a GitLab token", "glagent- gloas- glsoat-", _URL_SAFE + "{20,}"),
    _Token("gitlab-token", "a GitLab token", "GR1348941", _URL_SAFE + "{20,}"),
    _Token("aws-key", "an Amazon Bedrock key", "ABSK bedrock-api-key-", "[A-Za-z0-9+/]{100,}"),
    _Token("alibaba-key", "an Alibaba Cloud key", "LTAI", _ALNUM + r"{20}\b", True),
    _Token("1password-token", "a 1Password token", "ops_eyJ", "[A-Za-z0-9+/]{200,}"),
    _Token("adobe-secret", "an Adobe secret", "p8e-", _URL_SAFE + "{32}", True),
    _Token("airtable-token", "an Airtable token", "pat", _ALNUM + r"{14}\.[0-9a-f]{64}"),
    _Token("artifactory-token", "an Artifactory token", "AKCp cmVmdGtu", _ALNUM + "{56,}"),
    _Token("brevo-key", "a Brevo key", "xkeysib- xsmtpsib-", r"[0-9a-f]{64}-\w{16}"),
    _Token("clojars-token", "a Clojars token", "CLOJARS_", _ALNUM + "{60}"),
    _Token("cloudflare-key", "a Cloudflare key", "v1.0-", "[0-9a-f]{24}-[0-9a-f]{146}"),
    _Token("dynatrace-token", "a Dynatrace token", "dt0c01.", r"\w{24}\.\w{64}"),
    _Token("facebook-token", "a Facebook token", "EAAM EAAC", _ALNUM + r"{100,}+(?![+/=])", True),
    _Token("fly-token", "a Fly.io token", "fo1_ fm1a_ fm1r_ fm2_", r"[\w+/-]{43,}", True),
    _Token("heroku-key", "a Heroku key", "HRKU-", _URL_SAFE + "{36,}"),
    _Token("openshift-token", "an OpenShift token", "sha256~", _URL_SAFE + "{43}", True),
    _Token("prefect-key", "a Prefect key", "pnu_ pnb_", _ALNUM + "{36}"),
    _Token("sourcegraph-token", "a Sourcegraph token", "sgp_", r"(?:\w{5,16}_)?[0-9a-f]{40}"),
    _Token("twilio-key", "a Twilio key", "SK", r"[0-9a-f]{32}\b"),
    _Token("slack-token", "a Slack token", "xoxe- xoxe.xoxp- xoxe.xoxb-", r"\d-\w{100,}"),
    _Token("webhook", "a Slack webhook", "hooks.slack.com/workflows/", r"[\w/]{43,}"),
    _Token("webhook", "a Slack webhook", "hooks.slack.com/triggers/", r"[\w/]{43,}"),
    _Token(
        "webhook", "a Teams webhook", "office.com/webhookb2/", r"[\w@-]{73}/\w{1,30}/[\w/-]{32,}"
    ),
    _Token("grafana-token", "a Grafana token", "glc_ eyJrIjoi", "[A-Za-z0-9+/]{32,}", True),
    _Token("aws-key", "an AWS access key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
    _Token("azure-key", "an Azure storage key", "AccountKey=", "[A-Za-z0-9+/]{60,}"),
    _Token("google-key", "a Google API key", "AIza", _URL_SAFE + r"{35}(?![\w+/])"),
    _Token("google-key", "a Google OAuth secret", "GOCSPX- ya29.", _URL_SAFE + "{28,}"),
    _Token("slack-token", "a Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xapp-", r"\d[\w-]{19,}"),
    _Token("slack-token", "a Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs-", r"[\w-]{20,}", True),
    _Token("webhook", "a Slack webhook", "hooks.slack.com/services/", r"\w+/\w+/\w{20,}"),
    _Token("webhook", "a Discord webhook", "discord.com/api/webhooks/", r"\d+/[\w-]{60,}"),
    _Token("stripe-key", "a Stripe key", "sk_live_ rk_live_ sk_test_ whsec_", _ALNUM + "{20,}"),
    _Token("stripe-key", "a Stripe key", "rk_test_ sk_prod_ rk_prod_", _ALNUM + "{20,}"),
    _Token("anthropic-key", "an Anthropic key", "sk-ant-", _URL_SAFE + "{32,}", True),
    _Token("openai-key", "an OpenAI key", "sk-", _URL_SAFE + "{32,}", True),
    _Token("openai-key", "an OpenAI key", "sk-proj- sk-svcacct-", _URL_SAFE + "{20,}", True),
    _Token("xai-key", "an xAI key", "xai-", _ALNUM + "{60,}"),
    _Token("perplexity-key", "a Perplexity key", "pplx-", _ALNUM + "{40,}"),
    _Token("replicate-token", "a Replicate token", "r8_", _ALNUM + "{37,}", True),
    _Token("langsmith-key", "a LangSmith key", "lsv2_pt_ lsv2_sk_", r"\w{32,}"),
    _Token("groq-key", "a Groq key", "gsk_", _ALNUM + "{48,}"),
    _Token("huggingface-token", "a Hugging Face token", "hf_ api_org_", _ALNUM + "{30,}", True),
    _Token("npm-token", "an npm token", "npm_", _ALNUM + "{36,}"),
    _Token("pypi-token", "a PyPI token", "pypi-", _URL_SAFE + "{50,}", True),
    _Token("rubygems-key", "a RubyGems key", "rubygems_", _ALNUM + "{48}"),
    _Token("docker-token", "a Docker Hub token", "dckr_pat_", _URL_SAFE + "{27,}"),
    _Token("sendgrid-key", "a SendGrid key", "SG.", rf"{_URL_SAFE}{{20,24}}\.{_URL_SAFE}{{39,}}"),
    _Token("shopify-token", "a Shopify token", "shpat_ shpss_ shpca_ shppa_", _ALNUM + "{32}"),
    _Token("square-token", "a Square token", "sq0atp- sq0csp-", _URL_SAFE + "{22,}"),
    _Token(
        "digitalocean-token", "a DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", _ALNUM + "{64}"
    ),
    _Token("databricks-token", "a Databricks token", "dapi", r"[0-9a-f]{32}\b"),
    _Token("vault-token", "a Vault token", "hvs. hvb.", _URL_SAFE + "{24,}", True),
    _Token("grafana-token", "a Grafana token", "glsa_", r"\w{32,}", True),
    _Token("linear-key", "a Linear key", "lin_api_", _ALNUM + "{40}"),
    _Token("supabase-key", "a Supabase key", "sbp_ sb_secret_", _URL_SAFE + "{30,}", True),
    _Token("sentry-token", "a Sentry token", "sntrys_ sntryu_", r"[\w+/=]{60,}"),
    _Token("atlassian-token", "an Atlassian token", "ATATT3 ATCTT3", r"[\w=-]{100,}"),
    _Token("doppler-token", "a Doppler token", "dp.pt. dp.st. dp.sa.", r"[\w.-]{40,}", True),
    _Token("pulumi-token", "a Pulumi token", "pul-", _ALNUM + "{40,}", True),
    _Token("postman-key", "a Postman key", "PMAK-", r"\w{24}-\w{34}"),
    _Token("planetscale-key", "a PlanetScale key", "pscale_pw_ pscale_tkn_", r"[\w.=-]{32,}"),
    _Token("planetscale-key", "a PlanetScale key", "pscale_oauth_", r"[\w.=-]{32,}"),
    _Token("tailscale-key", "a Tailscale key", "tskey-", r"[a-z]+-\w{10,}-\w{20,}"),
    _Token("notion-token", "a Notion token", "ntn_", _ALNUM + "{40,}"),
    _Token("figma-token", "a Figma token", "figd_", _URL_SAFE + "{40,}"),
    _Token("netlify-token", "a Netlify token", "nfp_", _ALNUM + "{36,}"),
    _Token("newrelic-key", "a New Relic key", "NRAK-", "[A-Z0-9]{27}"),
    _Token("private-key", "an age secret key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    _Token("jwt", "a signed web token", "eyJ", r"[\w-]{8,999}+\.eyJ[\w-]{8,}+\.[\w-]{20,}"),
)
# Tokens whose mark is not at their start: rule, what, the mark, and the whole.
_MARKED_INSIDE = (
    ("azure-key", "an Azure client secret", "Q~", r"[\w~.]{3}\dQ~[\w~.-]{31,34}"),
    ("terraform-token", "a Terraform token", ".atlasv1.", r"\w{14}\.atlasv1\.[\w=-]{60,}+"),
    ("telegram-token", "a Telegram bot token", ":AA", r"(?:bot)?\d{8,10}:AA[\w-]{33}"),
)
_BY_PREFIX = [(prefix, token) for token in _TOKENS for prefix in token.prefixes.split()]
_PREFIXES = [prefix for prefix, _ in _BY_PREFIX]
# Every token is at least this long and has no space. `re` is quicker with ranges than with `\w`.
_LONG_WORD = re.compile(r"[0-9A-Za-z_./=+~-]{20}[0-9A-Za-z_./=+~-]*+")
# One pass for the first characters of every prefix; most texts need no second.
_ANY_PREFIX = re.compile("|".join(sorted({re.escape(prefix[:3]) for prefix in _PREFIXES})))
# `"role":"anon"` at each offset in base64: the token that Supabase has pages publish.
_ANONYMOUS_ROLE = re.compile("InJvbGUiOiJhbm9uI|Jyb2xlIjoiYW5vbi|icm9sZSI6ImFub24i")


def provider_tokens(text: str) -> Iterator[Secret]:
    for rule, what, mark, whole in _MARKED_INSIDE:
        if mark not in text:
            continue
        for match in re.finditer(rf"(?<![\w~]){whole}(?![\w~])", text, re.ASCII):
            if looks_random(match[0][-30:]) and not is_placeholder(match[0]):
                yield Secret(rule, what, *match.span())
    long_words = " ".join(_LONG_WORD.findall(text))
    if not _ANY_PREFIX.search(long_words):
        return
    for prefix, token in compress(_BY_PREFIX, map(long_words.__contains__, _PREFIXES)):
        for match in _pattern(prefix, token.body).finditer(text):
            body = match[1]
            if token.rule == "jwt" and _ANONYMOUS_ROLE.search(body):
                continue
            if not is_placeholder(body) and (not token.must_look_random or looks_random(body)):
                yield Secret(token.rule, token.what, *match.span())


@cache
def _pattern(prefix: str, body: str) -> re.Pattern[str]:
    """The prefix must start a word, if only after an escape such as `\\n` or `%3D`."""
    start = re.escape(prefix)
    boundary = rf"(?<![A-Za-z0-9]{start})|(?<=\\[nrt]{start})|(?<=%[0-9A-F]{{2}}{start})"
    return re.compile(f"{start}(?:{boundary})({body})", re.ASCII)


_KEY_HEADER = re.compile(r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: \d+")
_KEY_FOOTER = re.compile(r"-{4,5} ?END |Private-MAC")
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/=]{20,}+")
_BASE64_LINES = re.compile(r"""(?:[A-Za-z0-9+/=]++|(?:[\s"',]|\\[nr])++(?=[A-Za-z0-9+/=]{16}))*+""")
# Room for headers such as Proc-Type between a key's first line and its body.
_KEY_PREAMBLE = 240


def private_keys(text: str) -> Iterator[Secret]:
    """A first line alone, as in code that parses keys, is not a key."""
    if "PRIVATE KEY" not in text and "Private-Lines" not in text:
        return
    for header in _KEY_HEADER.finditer(text):
        limit = header.end() + _KEY_PREAMBLE
        footer = _KEY_FOOTER.search(text, header.end(), limit)
        for run in _BASE64_RUN.finditer(text, header.end(), footer.start() if footer else limit):
            if looks_random(run[0]) and not is_placeholder(run[0]):
                body = _BASE64_LINES.match(text, run.start()) or run
                yield Secret("private-key", "a private key", header.start(), body.end())
                break


_LOGIN = re.compile(
    r"""://(?P<user>[^\s:/"'`,]{0,200}):(?P<password>(?!\d+,)[^\s/"'`?\\]{1,500})"""
    r"@(?!sha256:)(?=[\w\[${%<])(?P<host>[\w.-]*)"
)
# A token in the user's place. The one in a Sentry address is public.
_TOKEN_LOGIN = re.compile(
    r"://(?<!ssh://)([\w-]{20,500}+)(?::|:x-oauth-basic)?@(?![\w.-]{0,99}sentry)\w"
)
_STOCK_PASSWORD = re.compile(
    r"(?i)(?:my|db|the|some|test|dev|top|super|user|root)?[_-]?"
    r"(?:p[a@]ss(?:w[o0]r?d)?|pwd?|secret|token|admin|test|guest|root|postgres|foo|bar|abc|)"
    r"[_-]?\d{0,6}!?"
)
# Words that say what belongs in a password's place, and the name of a constant.
_DESCRIPTION = re.compile(
    r"(?i:pass|pwd|secret|token|key|test|change|hidden|mask|anon)|^[A-Z_]+$|^\W"
)
_NO_REAL_HOST = re.compile(
    r"[\w-]*|127\.[\d.]+|.*\.local(?:host)?|(?:.*\.)?example\.(?:com|org|net)"
)
_CONNECTION_PASSWORD = re.compile(
    r"""(?i)(?<=[;&?"' ])(?:password|pwd)(?:=|[ ]=[ ](?=[^\s;]{1,200}+;\s?\w))"""
    r"""([^\s;&"'`<\\,()\[\]]{6,200}+)(?![,()\[])"""
)
_CONNECTION_HOST = re.compile(
    r"(?i)(?:\b(?:server|host|data source|address|dsn) ?= ?(?:tcp:)?|jdbc:[\w:]{1,40}//)([\w.-]++)"
)
_CONNECTION_WIDTH = 300
_CODE = re.compile(r"[A-Za-z_][A-Za-z0-9]*+[._][\w.]*+")
_SHORTEST_MIXED, _SHORTEST_PLAIN = 6, 8


def url_passwords(text: str) -> Iterator[Secret]:
    if "@" not in text:
        return
    for match in _LOGIN.finditer(text):
        if not is_placeholder(match["password"]) and is_real_password(**match.groupdict()):
            yield Secret("url-password", "a URL with a password in it", *match.span("password"))
    for match in _TOKEN_LOGIN.finditer(text):
        if looks_random(match[1]) and not is_placeholder(match[1]):
            yield Secret("url-password", "a URL with a token in it", *match.span(1))


def connection_passwords(text: str) -> Iterator[Secret]:
    """In the `name=value` strings of ADO.NET, ODBC, JDBC and libpq."""
    if not any(map(text.__contains__, ("assword=", "assword =", "wd=", "WD=", "WORD="))):
        return
    for match in _CONNECTION_PASSWORD.finditer(text):
        before = text[max(0, match.start() - _CONNECTION_WIDTH) : match.start()].rpartition("\n")[2]
        after = text[match.end() : match.end() + _CONNECTION_WIDTH].partition("\n")[0]
        server = _CONNECTION_HOST.search(f"{before} {after}")
        is_code = _CODE.fullmatch(match[1]) and not (
            before.endswith((";", "&", "?")) or ";" in after[:1]
        )
        if server and not is_code and is_real_password("", match[1], server[1]):
            what = "a connection string with a password in it"
            yield Secret("url-password", what, *match.span(1))


def is_stock_password(password: str) -> bool:
    return _STOCK_PASSWORD.fullmatch(password) is not None


def is_real_password(user: str, password: str, host: str) -> bool:
    password = unquote(password)
    if is_placeholder(password) or password == user or is_stock_password(password):
        return False
    if not re.search(r"[A-Za-z]", password):
        return False
    if re.search(r"\d", password):
        return len(password) >= _SHORTEST_MIXED
    if len(password) < _SHORTEST_PLAIN:
        return False
    # Plain words are how examples and local set-ups write a password.
    return looks_random(password) or not (
        _DESCRIPTION.search(password) or _NO_REAL_HOST.fullmatch(host)
    )
