"""Text that holds no secret: files on disk, and output of the kinds that a notebook prints."""

import base64
import gzip
import json
import random
import uuid
from pathlib import Path
from typing import Callable, Iterator

# Well under the bound on one output, so that the pipeline keeps all of a piece.
PIECE_BYTES = 1_000_000

METRICS = """token_loss ms_per_token backward_pass forward_pass low_pass high_pass first_pass pass
    pass@1 tokens tokens_per_sec max_tokens token_acc token key auth auth_latency secret_score
    password_strength key_norm total_tokens TOKEN_BUDGET LOW_PASS credentials_checked""".split()
UNITS = ["", "", "", "ms", "s", "us", "%", "MB", "GiB", "it/s", "tok/s", "Hz", "k", "x"]
WORDS = """covid-19 ##ization Ġtransformer ▁international resnet50 word2vec gpt-4o-mini H1N1
    COVID19 x86_64 state-of-the-art Llama-3.1-8B-Instruct bert-base-uncased <|endoftext|> [CLS]
    Geschwindigkeitsbegrenzung 21st-century v1.2.3-rc1 BRCA1 rs429358 ENSG00000139618 don't
    oauth2-pkce ISO-8601 layer_norm_2 encoder.layers.11.self_attn.k_proj Qwen2ForCausalLM
    internationalization PA-2024-001234 東京2020 ResNet50V2 mp3player""".split()
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def pieces_of(path: Path) -> Iterator[bytes]:
    """A text file, unpacked if need be, in pieces that end with a line."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            while piece := file.read(PIECE_BYTES) + file.readline(PIECE_BYTES):
                if b"\0" in piece:
                    return
                yield piece
    except (OSError, EOFError):
        return


def files_under(root: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
        if path.is_file() and not path.is_symlink() and ".git" not in path.parts:
            for piece in pieces_of(path):
                yield str(path), piece


def _letters(rng: random.Random, alphabet: str, length: int) -> str:
    return "".join(rng.choices(alphabet, k=length))


def _number(rng: random.Random) -> str:
    value = rng.uniform(-1, 10) * 10 ** rng.randint(-7, 7)
    return format(value, rng.choice([".4e", ".6f", ".3f", "g", ".0f", ",.1f", ""]))


def _date(rng: random.Random) -> str:
    day = f"20{rng.randint(10, 30)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    time = f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"
    return rng.choice([day, f"{day} {time}", f"{day}T{time}Z", f"{day}T{time}.123456+00:00"])


def _uuid(rng: random.Random) -> str:
    return str(uuid.UUID(bytes=rng.randbytes(16)))


def _training_log(rng: random.Random) -> str:
    sign = rng.choice(["=", ": ", " = ", " "])
    fields = [name + sign + _number(rng) + rng.choice(UNITS) for name in rng.sample(METRICS, 4)]
    return f"{_date(rng)} INFO " + rng.choice([" ", ", ", " | "]).join(fields)


def _record(rng: random.Random) -> dict[str, object]:
    fields: dict[str, object] = {
        "token": rng.choice(WORDS), "tokens": rng.sample(WORDS, 3), "key": rng.choice(WORDS),
        "auth": rng.choice(WORDS), "eos_token": rng.choice(WORDS), "id": _uuid(rng),
        "password_changed": _date(rng), "token_expires": _date(rng), "token_id": _uuid(rng),
        "password_hash_algo": rng.choice(["sha256", "pbkdf2_sha256", "argon2id"]),
        "prior_authorization": f"PA-2024-{rng.randrange(10 ** 6):06}",
        "next_page_token": base64.b64encode(rng.randbytes(30)).decode(),
        "cache_key": rng.randbytes(16).hex(), "commit": rng.randbytes(20).hex(),
        "Key": f"runs/{_uuid(rng)}/part-{rng.randrange(999):05}.parquet",
        "password": rng.random(), "secret": rng.randrange(10 ** 9), "pass": _number(rng),
        "sequence_token": _letters(rng, rng.choice(["ACGT", AMINO_ACIDS]), rng.randint(6, 40)),
    }
    return dict(rng.sample(sorted(fields.items()), 6))


def _sequence(rng: random.Random) -> str:
    """Sequences that hold a prefix of AWS keys far more often than real ones do."""
    alphabet, prefixes = rng.choice([("ACGT", ["ACCA"]), (AMINO_ACIDS, ["AKIA", "ASIA", "ACCA"])])
    head = _letters(rng, alphabet, rng.choice([0, 0, 7, 40]))
    tail = _letters(rng, alphabet, rng.choice([16, 16, 30, 56]))
    return f">seq{rng.randrange(10 ** 6)}\n{head}{rng.choice(prefixes)}{tail}"


GENERATORS: dict[str, Callable[[random.Random], str]] = {
    "training logs": _training_log,
    "JSON": lambda rng: json.dumps(_record(rng), ensure_ascii=rng.random() < 0.5),
    "repr": lambda rng: repr(_record(rng)),
    "YAML": lambda rng: "\n".join(f"{name}: {value}" for name, value in _record(rng).items()),
    "CSV": lambda rng: ",".join([rng.choice(METRICS), _number(rng), "token", rng.choice(WORDS),
                                 _date(rng), _uuid(rng), rng.randbytes(20).hex()]),
    "FASTA": _sequence,
    "base64": lambda rng: base64.b64encode(rng.randbytes(57)).decode(),
}


def generated(kind: str, seed: int, pieces: int) -> Iterator[tuple[str, bytes]]:
    rng = random.Random(f"{seed} {kind}")
    for _ in range(pieces):
        piece = bytearray()
        while len(piece) < PIECE_BYTES:
            piece += GENERATORS[kind](rng).encode() + b"\n"
        yield kind, bytes(piece)
