"""Made-up secrets, and the formats in which programs print them."""

import base64
import html
import json
import pprint
import random
import shlex
import string
import uuid
from typing import Callable, Iterator, NamedTuple
from urllib.parse import quote, urlencode

ALPHANUMERICS = string.ascii_letters + string.digits
KEY_NAMES = """api_key apiKey API_KEY access_token client_secret SECRET_KEY token auth_token secret
    GITHUB_PAT HF_TOKEN aws_secret_access_key X-Api-Key refreshToken STRIPE_KEY""".split()
PASSWORD_NAMES = "password DB_PASSWORD passwd dbPassword smtp_pass PGPASSWORD passphrase".split()
WORDS = "summer dragon orange planet silver harbor window garden rocket maple".split()


def _draw(rng: random.Random, length: int, alphabet: str = ALPHANUMERICS) -> str:
    return "".join(rng.choices(alphabet, k=length))


def _prefixed(rng: random.Random) -> str:
    prefix, length = rng.choice([("ghp_", 36), ("glpat-", 20), ("sk-", 48), ("hf_", 34),
                                 ("sk_live_", 24), ("AIza", 35), ("gsk_", 52), ("AKIA", 16)])
    alphabet = string.ascii_uppercase + "234567" if prefix == "AKIA" else ALPHANUMERICS
    return prefix + _draw(rng, length, alphabet)


KEYS: dict[str, Callable[[random.Random], str]] = {
    "key with a known prefix": _prefixed,
    "letters and digits, 16 to 64": lambda rng: _draw(rng, rng.randint(16, 64)),
    "hexadecimal, 32 to 64": lambda rng: rng.randbytes(rng.choice([16, 20, 32])).hex(),
    "base64": lambda rng: base64.b64encode(rng.randbytes(rng.choice([24, 30, 32]))).decode(),
    "URL-safe base64": lambda rng: _draw(rng, 43, ALPHANUMERICS + "-_"),
    "UUID": lambda rng: str(uuid.UUID(bytes=rng.randbytes(16))),
}
PASSWORDS: dict[str, Callable[[random.Random], str]] = {
    "generated password": lambda rng: _draw(rng, rng.randint(12, 24), ALPHANUMERICS + "!@#$%^&*"),
    "password with any punctuation": lambda rng: _draw(rng, 16, ALPHANUMERICS + string.punctuation),
    "word and number": lambda rng: (rng.choice([str.title, str.lower])(rng.choice(WORDS))
                                    + rng.choice(["", "_", "-", "@"]) + str(rng.randint(10, 2030))
                                    + rng.choice(["", "!"])),
    "phrase": lambda rng: rng.choice(" -").join(rng.sample(WORDS, 4)),
}

Format = Callable[[str, str], str]


def _option(name: str) -> str:
    return "--" + name.lower().replace("_", "-")


def _plural(name: str) -> str:
    return name if name.endswith("s") else name + ("S" if name.isupper() else "s")


def _yaml(value: str) -> str:
    return value if value[0].isalnum() and " " not in value else json.dumps(value)


# Each takes a name and a value.
NAMED_FORMATS: dict[str, Format] = {
    "env": lambda n, v: f"HOME=/root\n{n.upper().replace('-', '_')}={v}\nLANG=C",
    "shell": lambda n, v: f"export {n.upper().replace('-', '_')}={shlex.quote(v)}",
    "YAML": lambda n, v: f"db:\n  {n}: {_yaml(v)}\n  port: 5432",
    "Kubernetes env": lambda n, v: f"- name: {n}\n  value: {_yaml(v)}\n- name: A",
    "JSON": lambda n, v: json.dumps({"user": "ada", n: v, "port": 1}),
    "JSON in JSON": lambda n, v: json.dumps({"body": json.dumps({n: v}, indent=1)}),
    "JSON three deep": lambda n, v: json.dumps([json.dumps({"body": json.dumps({n: v})})]),
    "JSON list": lambda n, v: json.dumps({_plural(n): [v, v]}, indent=2),
    "repr": lambda n, v: repr({"user": "ada", n: v}),
    "repr of pairs": lambda n, v: repr([("user", "ada"), (n, v)]),
    "pprint": lambda n, v: pprint.pformat({"settings": {"user": "ada", n: v}}, width=60),
    "keyword argument": lambda n, v: f"Config(host='db', {n.replace('-', '_')}={v!r})",
    "TOML": lambda n, v: f"[db]\n{n} = {json.dumps(v)}\nport = 1",
    "INI": lambda n, v: f"[db]\n{n} = {v}\nport = 1",
    "XML element": lambda n, v: f"<db><{n}>{html.escape(v, quote=False)}</{n}></db>",
    "XML attribute": lambda n, v: f'<add key="{n}" value="{html.escape(v)}"/>',
    "HTML-escaped repr": lambda n, v: f"<pre>{html.escape(repr({n: v}))}</pre>",
    "HTML table": lambda n, v: f"<tr>\n <th>{n}</th>\n <td>{html.escape(v)}</td>\n</tr>",
    "text table": lambda n, v: f"user        ada\n{n:24}{v}\ndtype: object",
    "query string": lambda n, v: "GET /v1?" + urlencode({"a": 1, n: v, "b": 2}),
    "log line": lambda n, v: f"12:00:01 INFO connecting user=ada {n}={shlex.quote(v)} retry=1",
    "command line": lambda n, v: shlex.join(["tool", _option(n), v, "run"]),
    "command line with =": lambda n, v: shlex.join(["tool", f"{_option(n)}={v}", "run"]),
    "argument list": lambda n, v: repr(["tool", _option(n), v, "run"]),
}
KEY_FORMATS: dict[str, Format] = {
    "bearer header": lambda _, v: f"Authorization: Bearer {v}\r\nAccept: */*",
    "bearer header, wrapped": lambda _, v: pprint.pformat({"Authorization": f"Bearer {v}"},
                                                          width=30),
    "cookie": lambda _, v: f"Cookie: theme=dark; sid={v}; lang=en",
    "URL user": lambda _, v: f"https://{quote(v, safe='')}@git.example.org/a.git",
}
PASSWORD_FORMATS: dict[str, Format] = {
    "URL password": lambda _, v: f"postgresql://ada:{quote(v, safe='')}@db:5432/a",
    "curl -u": lambda _, v: shlex.join(["curl", "-s", "-u", f"ada:{v}", "https://example.org"]),
    "mysql -p": lambda _, v: f"mysql -u ada -p{shlex.quote(v)} shop",
}


class Planted(NamedTuple):
    kind: str
    format: str
    secret: str
    text: str


def planted(seed: int, each: int) -> Iterator[Planted]:
    """`each` samples for every pair of a kind of secret and a format that can hold it."""
    rng = random.Random(seed)
    for kinds, names, formats in [(KEYS, KEY_NAMES, KEY_FORMATS),
                                  (PASSWORDS, PASSWORD_NAMES, PASSWORD_FORMATS)]:
        for kind, make in kinds.items():
            for format_name, write in (NAMED_FORMATS | formats).items():
                for _ in range(each):
                    secret = make(rng)
                    yield Planted(kind, format_name, secret, write(rng.choice(names), secret))


def is_caught(sample: Planted, cleaned: str) -> bool:
    """Something was replaced, and no five characters in a row of the secret are left."""
    pieces = (sample.secret[at:at + 5] for at in range(len(sample.secret) - 4))
    return cleaned != sample.text and not any(piece in cleaned for piece in pieces)
