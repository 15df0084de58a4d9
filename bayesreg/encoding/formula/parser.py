"""Formulas. formulaic parses them; the terms are expanded here, within limits, and no Python is run."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Token

from bayesreg._util.names import find_column, listing, quoted
from bayesreg._util.spellings import refuse_foreign_functions
from bayesreg.encoding.columns.cells import label
from bayesreg.encoding.formula import bars
from bayesreg.encoding.formula.expressions import (
    ALLOWED,
    LEARNERS,
    OPERATORS,
    Call,
    Expression,
    Node,
    all_columns_of,
    check_function,
    columns_of,
    is_function,
    learns,
)
from bayesreg.encoding.formula.labels import label_test
from bayesreg.encoding.limits import MAX_ADDED_COLUMNS, MAX_NESTING
from bayesreg.encoding.plan import Categorized, Plan, Term
from bayesreg.encoding.response import NUMBERS, LeftSide, ResponseReader
from bayesreg.errors import BayesregError

type Terms = dict[frozenset[str], Term]  # a set that keeps the order of writing

_QUOTED = re.compile(r"""`([^`]*)`|'[^']*'|"[^"]*\"""")
_ALIAS = re.compile(r"_quoted_(\d+)_")
_OFFSET = re.compile(r"offset\s*\(")
_STRATA = re.compile(r"strata\s*\((.*)\)", re.DOTALL)
_ADDITION = re.compile(r"([^|~]+)\|\s*(\w+)\s*\(([^|~]*)\)\s*~")  # as in y | trials(n) ~
_INTERCEPT: frozenset[str] = frozenset()
_MOST_PRODUCTS = 1_000_000  # tried in one step, before repeats are merged


def parse_formula(
    formula: str,
    columns: Sequence[str],
    reserved: Collection[str] = (),
    response: ResponseReader = NUMBERS.response,
) -> Plan:
    """The plan that a formula describes. `.` is every column that has no other job and is not `reserved`."""
    refuse_foreign_functions(_QUOTED.sub(" ", formula), columns)
    try:
        return _Reader(formula, columns, reserved).plan(response)
    except (FormulaicError, SyntaxError, RecursionError) as error:
        cause = bars.ALIAS.sub("(... | ...)", str(error).partition("\n")[0])
        raise BayesregError(
            f"The formula {formula[:200]!r} cannot be read: {cause}{_quoting_hint(formula, columns)}"
        ) from error


class _Reader:
    def __init__(self, formula: str, columns: Sequence[str], reserved: Collection[str]) -> None:
        self.formula = formula
        self.columns = dict.fromkeys(columns)
        self.not_in_dot = set(reserved)
        self.has_dot = False
        self.quoted: list[str] = []
        self.named: set[str] = set()
        self.mentioned = set(reserved)
        self.expressions: dict[str, Expression] = {}
        self.declared: dict[str, Categorized] = {}
        self.bars: list[str] = []
        self.clusterings: dict[tuple[frozenset[str], frozenset[str]], Term] = {}  # by columns and effect
        self.slopes: Terms = {}
        self.declared_labels: set[str] = set()
        self.offsets: list[Expression] = []
        self.strata: dict[str, None] = {}

    def plan(self, reader: ResponseReader) -> Plan:
        code = _QUOTED.sub(self._alias, self.formula)
        if addition := _ADDITION.match(code):
            code = f"{addition[2]}({addition[1]}, {addition[3]}) ~{code[addition.end() :]}"
        try:
            code, self.bars = bars.hide_bars(code)
        except BayesregError as error:
            raise BayesregError(f"{error}{_quoting_hint(self.formula, self.columns)}") from None
        tree: Any = DefaultFormulaParser().get_ast(code)
        if not (isinstance(tree, ASTNode) and tree.operator.symbol == "~" and len(tree.args) == 2):
            raise BayesregError(f"The formula {self.formula!r} needs a response before the ~.")
        left, right = tree.args
        response, companions, other_outcomes = self._form(left, reader) or LeftSide(self._outcome(left), {})
        self.not_in_dot.update(all_columns_of([response, *companions.values()]))
        self._set_apart(right)
        apart = {*all_columns_of(self.offsets), *(name for each, _ in self.clusterings for name in each)}
        apart.update(self.strata)
        self.not_in_dot.update(apart)
        terms = self._terms(right)
        if self.strata and "strata" not in reader.forms:
            reader.refuse_form("strata")
        for name in (
            name for name in self.strata if {frozenset([name]), frozenset([f"C({name})"])} & terms.keys()
        ):
            raise BayesregError(
                f"{name!r} cannot be both a stratum and a predictor: each stratum's baseline has its effect."
            )
        intercept = terms.pop(_INTERCEPT, None) is not None
        variables = {name for term in terms for name in term}
        for outcome in (response, *other_outcomes):
            self._refuse_leak(outcome, variables | apart)
        for slope in (":".join(map(quoted, term)) for key, term in self.slopes.items() if key not in terms):
            raise BayesregError(
                f"The formula has a random slope for {slope}, but not {slope} itself, so the slopes would "
                f"vary about zero. Add {slope} as a term."
            )
        return Plan(
            response,
            tuple(sorted(terms.values(), key=len)),
            frozenset(variables - self.named),
            {name: each for name, each in self.expressions.items() if name in variables},
            {name: each for name, each in self.declared.items() if name in variables},
            intercept,
            intercept_only=not (terms or self.has_dot),
            clusterings=tuple(self.clusterings.values()),
            slopes={k: terms[effect] for k, (_, effect) in enumerate(self.clusterings) if effect},
            declared_labels=frozenset(self.declared_labels),
            offsets=tuple(self.offsets),
            companions=companions,
            strata=tuple(self.strata),
            unmentioned=tuple(name for name in self.columns if not (self.has_dot or name in self.mentioned)),
        )

    def _outcome(self, left: Any) -> Expression:
        name = self._variable(left) if isinstance(left, Token) and not self._is_apart(left) else None
        if name is None or name in self.declared:
            raise BayesregError(
                "The left of a formula must be one column or one expression, such as log(y) or I(a - b)."
                + _quoting_hint(self.formula, self.columns)
            )
        return self.expressions.pop(name, Expression(name, name))

    def _form(self, left: Any, reader: ResponseReader) -> LeftSide | None:
        """A left side that is a function of several columns, which the family reads."""
        if not isinstance(left, Token) or left.kind is not Token.Kind.PYTHON:
            return None
        if (text := self._restored(left.token)) in self.columns:
            return None
        match ast.parse(left.token, mode="eval").body:
            case ast.Call(ast.Name(form), [_, *_] as arguments, []) if form in reader.forms:
                pass
            case ast.Call(ast.Name(form), _, [_, *_]) if form in reader.forms:
                raise BayesregError(
                    f"Give the columns of {form}(...) in their order, with no names and no =."
                )
            case ast.Call(ast.Name(form), [_, _, *_], []) if not is_function(form):
                reader.refuse_form(form)
            case _:
                return None
        parts: list[Expression] = []
        for argument in arguments:
            node = (self._label_test(argument) if parts else None) or self._node(argument, 0)
            parts.append(
                Expression(node if isinstance(node, str) else self._restored(ast.unparse(argument)), node)
            )
        if not columns_of(parts[0].node) or any(learns(each.node) for each in parts):
            raise BayesregError(f"{text} must begin with a column, and can hold only plain arithmetic.")
        return reader.left_side(form, parts)

    def _label_test(self, code: ast.expr) -> Call | None:
        match code:
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as relation], [ast.Constant(str(text))]):
                if isinstance(column := self._node(left, 0), str):
                    return label_test(column, text, is_equal=isinstance(relation, ast.Eq))
        return None

    def _is_apart(self, token: Token) -> bool:
        """Whether it is a random effect, an offset or strata, which make no column of the matrix."""
        if token.kind is Token.Kind.PYTHON:
            is_call = _OFFSET.match(token.token) or _STRATA.fullmatch(token.token)
            return bool(is_call) and self._restored(token.token) not in self.columns
        return self._bar(token) is not None

    def _bar(self, token: Token) -> str | None:
        alias = bars.ALIAS.fullmatch(token.token)
        return self.bars[int(alias[1])] if alias and int(alias[1]) < len(self.bars) else None

    def _set_apart(self, tree: Any) -> None:
        """Read the random effects and offsets, first, so that `.` can leave out their columns."""
        pending = [(tree, True)]  # with whether it is simply added to the rest
        while pending:
            tree, added = pending.pop()
            if isinstance(tree, ASTNode):
                sign, parts = tree.operator.symbol, list(tree.args)
                summands = len(parts) if sign == "+" else len(parts) - 1 if sign == "-" else 0
                pending += reversed([(part, added and j < summands) for j, part in enumerate(parts)])
            elif self._is_apart(tree):
                bar = self._bar(tree)
                text = self._restored(tree.token if bar is None else f"({bar})")
                if not added:
                    raise BayesregError(
                        f"{text} can only be added to a formula, with +. It cannot be subtracted, or be part "
                        "of an interaction."
                    )
                if strata := _STRATA.fullmatch(tree.token):
                    self._add_strata(strata[1], text)
                elif bar is None:
                    self._add_offset(tree, text)
                else:
                    self._add_clusterings(bar, text)

    def _add_clusterings(self, bar: str, text: str) -> None:
        before, _, grouping = bar.partition("|")
        effects = self._terms(DefaultFormulaParser().get_ast(before)) if before.strip() else {}
        if _OFFSET.search(before):
            raise BayesregError(f"{text} cannot hold an offset. Add that to the formula by itself.")
        if not effects:
            raise BayesregError(f"{text} has no effect before its bar. A random intercept is (1 | site).")
        if len(effects) > 1 and not grouping.startswith("|"):
            raise BayesregError(
                f"{text} asks for correlated random effects, and only independent ones are built in. Write "
                f"{text.replace('|', '||', 1)}."
            )
        self.slopes |= {key: term for key, term in effects.items() if key}
        for columns in bars.read_grouping(grouping.removeprefix("|"), text, self._column):
            for key, term in effects.items():
                if (frozenset(columns), key) in self.clusterings:
                    effect = f"slope of {':'.join(term)}" if term else "intercept"
                    raise BayesregError(
                        f"The formula has a random {effect} for {':'.join(columns)} twice. Keep one. "
                        "(1 | a/b) stands for (1 | a) + (1 | a:b), and (x || a) for (1 | a) + (0 + x | a)."
                    )
                self.clusterings[frozenset(columns), key] = tuple(columns)
            self.declared_labels.update(name for name, declared in columns.items() if declared)

    def _add_strata(self, inside: str, text: str) -> None:
        for word in map(str.strip, inside.split(",")):
            declared = bars.DECLARED.fullmatch(word)
            if not word or re.search(r"[-+*/:()=<>]", declared[1] if declared else word):
                raise BayesregError(f"{text} must hold one or more columns, as in strata(site, sex).")
            self.strata[name := self._column(declared[1].strip() if declared else word)] = None
            self.declared_labels.update([name] * bool(declared))

    def _add_offset(self, token: Token, text: str) -> None:
        match ast.parse(token.token, mode="eval").body:
            case ast.Call(ast.Name(), [argument], []):
                offset = Expression(text, self._node(argument, 0))
            case _:
                raise BayesregError(f"{text} must hold one column or expression, as in offset(log(t)).")
        if not columns_of(offset.node):
            raise BayesregError(f"{text} in the formula uses no column.")
        if any(offset.node == each.node for each in self.offsets):
            raise BayesregError(f"The formula has {text} twice. Keep one.")
        self.offsets.append(offset)

    def _refuse_leak(self, response: Expression, variables: set[str]) -> None:
        """A change may be predicted from its baseline, I(after - before) ~ before, but y not from y."""
        used = set(variables)
        for name in variables:
            if name in self.expressions:
                used.update(columns_of(self.expressions[name].node))
            elif name in self.declared:
                used.add(self.declared[name].column)
        if used.issuperset(columns := columns_of(response.node)):
            raise BayesregError(
                f"The response would predict itself: {listing(map(repr, columns))} cannot be on both sides "
                "of the formula."
            )

    def _alias(self, match: re.Match[str]) -> str:
        """Quoted names are hidden from both parsers, so any text at all can be one."""
        if match[1] is None:
            return match[0]
        self.quoted.append(match[1])
        return f"_quoted_{len(self.quoted) - 1}_"

    def _terms(self, tree: Any) -> Terms:
        steps = []  # a long sum is a deep tree, so it is walked without recursion
        while isinstance(tree, ASTNode) and tree.operator.symbol in ("+", "-") and len(list(tree.args)) == 2:
            sign, (tree, right) = tree.operator.symbol, tree.args
            steps.append((sign, right))
        terms = self._operand(tree)
        for sign, right in reversed(steps):
            named = set(self.named) if sign == "-" else self.named
            for key, term in self._terms(right).items():
                if sign == "+":
                    terms.setdefault(key, term)
                else:
                    terms.pop(key, None)
            self.named = named  # to subtract a column is not to ask for it
            self._limit(len(terms))
        return terms

    def _operand(self, tree: Any) -> Terms:
        if isinstance(tree, Token) and self._is_apart(tree):
            return {}
        if isinstance(tree, Token):
            return _gather([() if tree.token == "1" else (self._variable(tree),)])
        match tree.operator.symbol, list(tree.args):
            case ".", []:
                self.has_dot = True
                return _gather((name,) for name in self.columns if name not in self.not_in_dot)
            case "+", [only]:
                return self._terms(only)
            case ":", [left, right]:
                return self._product(self._terms(left), self._terms(right))
            case "*", [left, right]:
                first, second = self._terms(left), self._terms(right)
                return _gather([*first.values(), *second.values(), *self._product(first, second).values()])
            case ("/", [outer, inner]) | ("in", [inner, outer]):
                first = self._terms(outer)
                whole = _gather([tuple(dict.fromkeys(name for term in first.values() for name in term))])
                return first | self._product(whole, self._terms(inner))
            case "**" | "^", [base, Token(token=power)] if power.isdecimal():
                return self._power(self._terms(base), int(power), base)
        raise BayesregError(
            f"The formula cannot use {tree.operator.symbol!r} in that way. For arithmetic, write I(...)."
            + _quoting_hint(self.formula, self.columns)
        )

    def _power(self, base: Terms, power: int, tree: Any) -> Terms:
        if isinstance(tree, Token):
            name = self._restored(tree.token)
            raise BayesregError(
                f"In a formula, {name}**{power} means {name} crossed with itself, which is just {name}. "
                f"For the power, write I({name}**{power})."
            )
        terms = base
        for _ in range(min(power, len(base)) - 1):
            terms = _gather([*terms.values(), *self._product(terms, base).values()])
        return terms

    def _product(self, first: Terms, second: Terms) -> Terms:
        if len(first) * len(second) > _MOST_PRODUCTS:
            self._limit(_MOST_PRODUCTS + len(self.columns))
        terms: Terms = {}
        for a in first.values():
            for b in second.values():
                terms.setdefault(frozenset(a + b), tuple(dict.fromkeys(a + b)))
            self._limit(len(terms))
        return terms

    def _limit(self, terms: int) -> None:
        if terms > len(self.columns) + MAX_ADDED_COLUMNS:
            raise BayesregError(
                f"The formula expands past the limit of {MAX_ADDED_COLUMNS:,} columns more than the table "
                "has. Use fewer interactions."
            )

    def _variable(self, token: Token) -> str:
        text = self._restored(token.token)
        if token.kind is not Token.Kind.PYTHON or text in self.columns:
            if token.kind is Token.Kind.VALUE and text not in self.columns:
                raise BayesregError(f"{text} is not a term. For arithmetic, write I(...); for a name, `...`.")
            node: Node = self._column(token.token)
        else:
            code = ast.parse(token.token, mode="eval").body
            if isinstance(code, ast.Call) and ast.unparse(code.func) == "C":
                return self._category(code)
            node = self._node(code, 0)
        if isinstance(node, str):
            self.named.add(node)
            return node
        if not columns_of(node):
            raise BayesregError(f"{text} in the formula uses no column.")
        self.expressions[text] = Expression(text, node)
        return text

    def _category(self, code: ast.Call) -> str:
        column = self._node(code.args[0], 0) if len(code.args) == 1 else None
        options = {keyword.arg: self._literal(keyword.value) for keyword in code.keywords}
        reference, mark_missing = options.pop("reference", None), options.pop("mark_missing", True)
        if not isinstance(column, str) or options or not isinstance(mark_missing, bool):
            raise BayesregError(
                "Write C(column), or C(column, reference='level') to choose a baseline. Its only other "
                "option is mark_missing=False."
            )
        name = f"C({column})"
        declared = Categorized(column, None if reference is None else label(reference), mark_missing)
        if self.declared.setdefault(name, declared) != declared or name in self.columns:
            raise BayesregError(f"{name} has two meanings in the formula. Write it the same way throughout.")
        return name

    def _node(self, code: ast.expr, depth: int) -> Node:
        if depth > MAX_NESTING:
            raise BayesregError(f"An expression nests more than {MAX_NESTING} operations. Make it a column.")

        def call(function: str, arguments: Iterable[ast.expr], options: dict[str, Any] | None = None) -> Call:
            return Call(function, tuple(self._node(each, depth + 1) for each in arguments), options or {})

        match code:
            case ast.Name() | ast.Attribute():  # Sepal.Length is one name
                return self._column(ast.unparse(code))
            case ast.Constant(value=int() | float() as value) if abs(value) < 1e308:
                return float(value)
            case ast.UnaryOp(op, operand) if type(op).__name__ in OPERATORS:
                return call(type(op).__name__, [operand])
            case ast.BinOp(left, op, right) if type(op).__name__ in OPERATORS:
                return call(type(op).__name__, [left, right])
            case ast.Compare(left, [relation], [right]) if type(relation).__name__ in OPERATORS:
                return call(type(relation).__name__, [left, right])
            case ast.BinOp(op=ast.BitXor()):
                raise BayesregError("Inside a function or I(...), write a power with **, not ^.")
            case ast.Call(func, arguments, keywords):
                function = re.sub(r"^(np|numpy)\.", "", self._restored(ast.unparse(func)))
                positional = LEARNERS.get(function, ())[: max(len(arguments) - 1, 0)]
                given = dict(zip(positional, arguments[1:], strict=False))
                given |= {str(keyword.arg): keyword.value for keyword in keywords}
                if function in ("C", "offset"):
                    raise BayesregError(f"{function}(...) cannot be used inside another function.")
                check_function(function)
                options = {name: self._literal(value) for name, value in given.items()}
                inputs = arguments[:1] + arguments[1 + len(positional) :]
                return call(function, inputs, options)
        raise BayesregError(
            f"A formula cannot use {self._restored(ast.unparse(code))}. It can use numeric columns with "
            f"{ALLOWED}. Work out anything else as a column first."
        )

    def _literal(self, code: ast.expr) -> Any:
        match code:
            case ast.Constant(value=str() | int() | float() as value):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float() as number)):
                return -number
            case ast.List(items) | ast.Tuple(items):
                return [self._literal(item) for item in items]
        text = self._restored(ast.unparse(code))
        raise BayesregError(f"An option in a formula must be a number, quoted text or a list, not {text}.")

    def _column(self, word: str) -> str:
        alias = _ALIAS.fullmatch(word)
        try:
            name = find_column(self._unquoted(alias) if alias else self._restored(word), self.columns)
        except BayesregError as error:
            raise BayesregError(f"{error}{_quoting_hint(self.formula, self.columns)}") from None
        self.mentioned.add(name)
        return name

    def _unquoted(self, alias: re.Match[str]) -> str:
        return self.quoted[int(alias[1])] if int(alias[1]) < len(self.quoted) else alias[0]

    def _restored(self, code: str) -> str:
        return _ALIAS.sub(lambda alias: quoted(self._unquoted(alias)), code)


def _gather(terms: Iterable[Term]) -> Terms:
    gathered: Terms = {}
    for term in terms:
        gathered.setdefault(frozenset(term), term)
    return gathered


def _quoting_hint(formula: str, columns: Iterable[str]) -> str:
    unquoted = _QUOTED.sub("", formula)
    bare = [name for name in columns if name and not name.isidentifier() and name in unquoted]
    return f" Put a name like {max(bare, key=len)!r} in backticks: `{max(bare, key=len)}`." if bare else ""
