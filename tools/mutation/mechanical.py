"""Makes every mutant that three rules allow: negate a condition, drop a statement, move a bound."""
from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from .mutant import Mutant, Wrap, digest
from .syntax import CLOSING, OPENING, Function, Source, Statement

MOVED = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
COMPARERS = {"<": "less", "<=": "at_most", ">": "greater", ">=": "at_least"}
# What ends an operand of `?`, of `&&` or `||`, and of `<`.
BELOW_TERNARY = {",", ";", "?", ":", "=", "+=", "-=", "|=", "&=", "return"}
BELOW_LOGIC = BELOW_TERNARY | {"&&", "||"}
BELOW_ORDER = BELOW_LOGIC | {"==", "!="}

HISTORY_CALL = re.compile(r"(\w+\.)*note\(|services_\.record\(")
HISTORY_FUNCTION = re.compile(r"(.*::)?(waiting_for|note)|facts_of|\w+_facts|seconds_or_never")
# Stands for the mutant's number, which is known only once its description is.
NUMBER = "@number@"


@dataclass(frozen=True)
class Change:
    description: str
    tokens: range
    wraps: tuple[Wrap, ...]


def surround(source: Source, tokens: range, before: str, after: str) -> Wrap:
    return Wrap(source.starts[tokens[0]], source.ends[tokens[-1]], before, after)


def operand_before(source: Source, operator: int, stops: set[str]) -> range:
    at = operator - 1
    while source.words[at] not in stops and source.words[at] not in OPENING:
        at = (source.partner[at] if source.words[at] in CLOSING else at) - 1
    return range(at + 1, operator)


def operand_after(source: Source, operator: int, stops: set[str]) -> range:
    return range(operator + 1, next(
        at for at in source.outer(range(operator + 1, len(source.words)))
        if source.words[at] in stops or source.words[at] in CLOSING))


def condition_of(source: Source, statement: Statement) -> range:
    """Empty if it has none."""
    header = statement.header
    cuts = [at for at in source.outer(header) if source.words[at] == ";"]
    if statement.kind == "for":
        return range(cuts[0] + 1, cuts[1]) if len(cuts) == 2 else range(0)
    if statement.kind in ("if", "while"):
        return range(cuts[0] + 1, header.stop) if cuts else header
    return range(0)


def negations(source: Source, body: Statement) -> Iterator[Change]:
    conditions = {condition_of(source, statement) for statement in body.walk()}
    for at in body.tokens:
        if source.words[at] == "?":
            conditions.add(operand_before(source, at, BELOW_TERNARY))
        elif source.words[at] in ("&&", "||") and source.is_binary_operator(at):
            conditions.add(operand_before(source, at, BELOW_LOGIC))
            conditions.add(operand_after(source, at, BELOW_LOGIC))
    for tokens in sorted(filter(None, conditions), key=lambda span: (span.start, span.stop)):
        flip = f" != mutation::on({NUMBER})"
        if source.declares(tokens):
            name = source.words[source.words.index("=", tokens.start) - 1]
            wrap = surround(source, tokens, "", f"; static_cast<bool>({name}){flip}")
        else:
            wrap = surround(source, tokens, "(static_cast<bool>(", f"){flip})")
        yield Change(f"negate `{source.quote(tokens)}`", tokens, (wrap,))


def drops(source: Source, body: Statement) -> Iterator[Change]:
    for statement in body.walk():
        tokens = statement.tokens
        if statement.kind == "expression" or source.quote(tokens) == "return;":
            yield Change(f"drop `{source.quote(tokens)}`", tokens,
                         (surround(source, tokens, f"{{ if (!mutation::on({NUMBER})) ", " }"),))


def moved_bounds(source: Source, body: Statement) -> Iterator[Change]:
    for at in body.tokens:
        operator = source.words[at]
        if operator in MOVED and source.is_binary_operator(at):
            tokens = range(operand_before(source, at, BELOW_ORDER).start,
                           operand_after(source, at, BELOW_ORDER).stop)
            yield Change(f"use `{MOVED[operator]}` in `{source.quote(tokens)}`", tokens, (
                surround(source, tokens, f"mutation::{COMPARERS[operator]}({NUMBER}, ", ")"),
                Wrap(source.starts[at], source.ends[at], ",", replaces=True)))


def writes_only_history(source: Source, statement: Statement) -> bool:
    if statement.kind in ("block", "if"):
        return bool(statement.children) and all(
            writes_only_history(source, child) for child in statement.children)
    return bool(HISTORY_CALL.match(source.quote(statement.tokens)))


def mutants_of_function(file: str, source: Source, function: Function,
                        seen: Counter[str]) -> Iterator[Mutant]:
    body = source.statement(function.body.start)
    history = [part.tokens for part in body.walk() if writes_only_history(source, part)]
    # A switch is read at run time, so it can't stand in the condition of an `if constexpr`.
    constant = [range(at, source.partner[at + 1]) for at in body.tokens
                if source.words[at - 1:at + 1] == ["if", "constexpr"]]
    for rule in (drops, negations, moved_bounds):
        for change in rule(source, body):
            if any(change.tokens.start in tokens for tokens in constant):
                continue
            text = " ".join(change.description.split())
            key = digest(file, function.name, "".join(text.split()))
            seen[key] += 1
            name = digest(key, seen[key])[:8]
            if len(text) > 100:
                text = text[:96] + "...`"
            yield Mutant(
                name, file, function.name, text + (f" ({seen[key]})" if seen[key] > 1 else ""),
                tuple(Wrap(wrap.start, wrap.end, wrap.before.replace(NUMBER, "0x" + name),
                           wrap.after.replace(NUMBER, "0x" + name), wrap.replaces)
                      for wrap in change.wraps),
                bool(HISTORY_FUNCTION.fullmatch(function.name))
                or any(change.tokens.start in tokens for tokens in history))


def mutants_of(file: str, text: str) -> list[Mutant]:
    source = Source(text)
    seen: Counter[str] = Counter()
    return [mutant for function in source.functions()
            for mutant in mutants_of_function(file, source, function, seen)]
