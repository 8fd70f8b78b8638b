"""Finds the functions and statements of a C++ file.

It is no parser: it relies on the project's clang-format style, and on functions without macros.
"""
from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

TOKEN = re.compile(r"""
    (?P<ignored> //.* | /\*[\s\S]*?\*/ | ^\#.* )
  | R"(?P<fence>\w*)\([\s\S]*?\)(?P=fence)" | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])+'
  | \d[\w.']* | \w+ | :: | -> | \+\+ | -- | && | \|\| | <=> | (?<=\s)(?:<<|>>)=?(?=\s)
  | [-+*/%&|^!=<>]= | \S
""", re.VERBOSE | re.MULTILINE)
OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")
# A type and then a name, once template arguments are out of the way.
DECLARATION = re.compile(
    r"(const|constexpr|static|auto|using)\b"
    r"|(?!throw\b|return\b)\w+( :: \w+)*( <.*?>( :: \w+)*)?( [&*])* \w+ [=({;]")


@dataclass(frozen=True)
class Statement:
    """`kind` is a keyword such as `if`, or `block`, `declaration` or `expression`."""
    kind: str
    tokens: range
    #: What stands between the parentheses after the keyword.
    header: range = range(0)
    #: Branches, a loop's body, or the bodies of the lambdas in it.
    children: list[Statement] = field(default_factory=list)

    def walk(self) -> Iterator[Statement]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Function:
    name: str
    #: With its braces.
    body: range


class Source:
    """Everything here counts in tokens, but for `starts` and `ends`, which count in characters."""

    def __init__(self, text: str) -> None:
        self.text = text
        found = [match for match in TOKEN.finditer(text) if not match["ignored"]]
        self.words = [match[0] for match in found]
        self.starts = [match.start() for match in found]
        self.ends = [match.end() for match in found]
        self.partner: dict[int, int] = {}
        unclosed = []
        for at, word in enumerate(self.words):
            if word in OPENING:
                unclosed.append(at)
            elif word in CLOSING:
                self.partner[at] = unclosed.pop()
                self.partner[self.partner[at]] = at

    def quote(self, tokens: range) -> str:
        return self.text[self.starts[tokens[0]]:self.ends[tokens[-1]]]

    def outer(self, tokens: range) -> Iterator[int]:
        """The tokens that are outside all brackets, with each opening bracket."""
        at = tokens.start
        while at < tokens.stop:
            yield at
            at = (self.partner[at] if self.words[at] in OPENING else at) + 1

    def is_binary_operator(self, at: int) -> bool:
        """Blanks on both sides tell `a < b` from a template, and `a && b` from a reference."""
        return self.text[self.starts[at] - 1].isspace() and self.text[self.ends[at]].isspace()

    def declares(self, tokens: range) -> bool:
        return bool(DECLARATION.match(" ".join(self.words[at] for at in self.outer(tokens))))

    def functions(self) -> list[Function]:
        return list(self._functions_in(range(len(self.words))))

    def _functions_in(self, scope: range) -> Iterator[Function]:
        parameters = None
        opens_scope = False
        for at in self.outer(scope):
            word = self.words[at]
            if word in ("namespace", "class", "struct"):
                opens_scope = True
            elif word == "(" and parameters is None:
                parameters = at
            elif word == "{" and parameters is None and opens_scope:
                yield from self._functions_in(range(at + 1, self.partner[at]))
                opens_scope = False
            elif word == "{" and parameters is not None and self.words[at - 1] in (
                    ")", "}", "const", "noexcept", "override"):
                yield Function(self._name(parameters), range(at, self.partner[at] + 1))
                parameters, opens_scope = None, False
            elif word == ";":
                parameters, opens_scope = None, False

    def _name(self, parameters: int) -> str:
        first = parameters - 1
        while self.words[first - 1] == "::":
            first -= 2
        name = "".join(self.words[first:parameters])
        if self.words[parameters - 1] != "on":
            return name
        # A machine has one `on` for each message.
        return f"{name}({self.words[parameters + 1 + (self.words[parameters + 1] == 'const')]})"

    def statement(self, start: int) -> Statement:
        word = self.words[start]
        if word == "{":
            children = []
            at = start + 1
            while at < self.partner[start]:
                children.append(self.statement(at))
                at = children[-1].tokens.stop
            return Statement("block", range(start, at + 1), children=children)
        if word in ("if", "while", "for", "switch", "catch"):
            return self._with_header(start)
        if word in ("try", "do"):
            body = self.statement(start + 1)
            return Statement(word, range(start, body.tokens.stop), children=[body])
        last = ":" if word in ("case", "default") else ";"
        end = next(at for at in self.outer(range(start, len(self.words))) if self.words[at] == last)
        tokens = range(start, end + 1)
        if word not in ("case", "default", "return", ";"):
            word = "declaration" if self.declares(tokens) else "expression"
        return Statement(word, tokens, children=self._lambdas(tokens))

    def _with_header(self, start: int) -> Statement:
        opening = self.words.index("(", start)
        header = range(opening + 1, self.partner[opening])
        branches = [self.statement(header.stop + 1)]
        if self.words[start] == "if" and self.words[branches[0].tokens.stop] == "else":
            branches.append(self.statement(branches[0].tokens.stop + 1))
        return Statement(" ".join(self.words[start:opening]),
                         range(start, branches[-1].tokens.stop), header,
                         self._lambdas(header) + branches)

    def _lambdas(self, tokens: range) -> list[Statement]:
        bodies = []
        at = tokens.start
        while at < tokens.stop:
            before = self.words[at - 1]
            if (self.words[at] == "[" and self.words[self.partner[at] + 1] in ("(", "<", "{")
                    and (before == "return" or not re.search(r"[\w)\]]$", before))):
                bodies.append(self.statement(next(
                    brace for brace in self.outer(range(at, tokens.stop))
                    if self.words[brace] == "{")))
                at = bodies[-1].tokens[-1]
            at += 1
        return bodies
