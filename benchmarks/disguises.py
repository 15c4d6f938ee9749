"""Ways to make a program look like another one, for the benchmark of similarity."""

import ast
import random
from collections.abc import Callable

MIRROR = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
MIRROR |= {ast.Eq: ast.Eq, ast.NotEq: ast.NotEq}
WORDS = ("item", "value", "result", "pos", "out", "cur", "data", "acc", "elem", "found", "idx", "k")
DEAD = (
    "unused{n} = {n}",
    "spare{n} = []",
    "if False:\n    print({n})",
    "check{n} = {n}\ncheck{n} += 1",
    "print('step {n}')",
    "for _ in range(0):\n    pass",
)


def blocks(tree: ast.AST) -> list[list[ast.stmt]]:
    found = (getattr(n, field, None) for n in ast.walk(tree) for field in ("body", "orelse"))
    return [b for b in found if isinstance(b, list) and b and b is not getattr(tree, "body", None)]


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def rename(tree: ast.Module, chance: random.Random) -> None:
    nodes = list(ast.walk(tree))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    new = {name: f"{chance.choice(WORDS)}_{n}" for n, name in enumerate(sorted(own))}
    for node in nodes:
        if isinstance(node, ast.Name):
            node.id = new.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = new[node.arg]


def mirror(tree: ast.Module, chance: random.Random) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in MIRROR:
            node.left, node.comparators = node.comparators[0], [node.left]
            node.ops = [MIRROR[type(node.ops[0])]()]


def dead_code(tree: ast.Module, chance: random.Random) -> None:
    for _ in range(chance.randint(1, 3)):
        block = chance.choice(blocks(tree))
        at = chance.randrange(len(block))
        block[at:at] = ast.parse(chance.choice(DEAD).format(n=chance.randrange(100))).body


def reorder(tree: ast.Module, chance: random.Random) -> None:
    for block in blocks(tree):
        for at in range(len(block) - 1):
            a, b = block[at : at + 2]
            both_assign = isinstance(a, ast.Assign) and isinstance(b, ast.Assign)
            if both_assign and not names_in(a) & names_in(b):
                block[at : at + 2] = b, a


def swap_branches(tree: ast.Module, chance: random.Random) -> None:
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.If) and node.orelse and chance.random() < 0.6:
            node.test = ast.UnaryOp(ast.Not(), node.test)
            node.body, node.orelse = node.orelse, node.body


def temporaries(tree: ast.Module, chance: random.Random) -> None:
    for number, block in enumerate(blocks(tree)):
        if isinstance(last := block[-1], ast.Return) and last.value and chance.random() < 0.6:
            name = f"answer{number}"
            block[-1:] = ast.parse(f"{name} = {ast.unparse(last.value)}\nreturn {name}").body


def spell_out(tree: ast.Module, chance: random.Random) -> None:
    for block in blocks(tree):
        for at, node in enumerate(block):
            if isinstance(node, ast.AugAssign):
                value = ast.unparse(ast.BinOp(node.target, node.op, node.value))
                block[at] = ast.parse(f"{ast.unparse(node.target)} = {value}").body[0]


def real_edit(tree: ast.Module, chance: random.Random) -> None:
    """Adds a live guard. No normal form undoes this one."""
    for function in tree.body:
        if isinstance(function, ast.FunctionDef) and function.args.args:
            name = chance.choice(function.args.args).arg
            test = chance.choice(("{} is None", "isinstance({}, dict)", "{} == 'none'"))
            guard = f"if {test.format(name)}:\n    raise ValueError('bad {chance.randrange(99)}')"
            function.body[:0] = ast.parse(guard).body


Disguise = Callable[[ast.Module, random.Random], None]
OPTIONAL: tuple[Disguise, ...] = (reorder, mirror, swap_branches, temporaries, spell_out, dead_code)


def disguised(source: str, chance: random.Random, hard: bool) -> str:
    """Names, comments and layout always change. `hard` may add a real edit or a syntax error."""
    tree = ast.parse(source)
    for disguise in OPTIONAL:
        if chance.random() < 0.6:
            disguise(tree, chance)
    if hard and chance.random() < 0.5:
        real_edit(tree, chance)
    rename(tree, chance)
    lines = ast.unparse(tree).split("\n")
    if hard and chance.random() < 0.3:
        at = chance.randrange(len(lines))
        lines[at] = lines[at][:-1] if lines[at].endswith((":", ")")) else f"{lines[at]} ?!"
    lines.insert(chance.randrange(len(lines)), f"# {' '.join(chance.sample(WORDS, 4))}")
    return "\n".join(lines)
