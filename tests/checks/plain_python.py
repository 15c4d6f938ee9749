"""Each construct of plain pytest: a right answer, the slip that makes it wrong, and its check."""

# ruff: noqa: E501

from textwrap import dedent, indent
from typing import NamedTuple


class Case(NamedTuple):
    right: str
    old: str
    new: str
    check: str


def method(code, old, new, check):
    """A class `X` that holds a list as `v`, and has these methods."""
    start = "class X:\n    def __init__(self, *v):\n        self.v = list(v)\n"
    return Case(start + indent(dedent(code), "    "), old, new, check)


EQ = "def __eq__(s, o): return s.v == (o.v if isinstance(o, X) else o)"
ERROR = """class X(ValueError):
    def __init__(self, short):
        super().__init__(f"short by {short}")
        self.short = short
    @staticmethod
    def pay(n): raise X(n)"""
HELPED = "def X_helper(n): return n + 1\ndef X(n): return 2 * X_helper(n)"
CASES = {
    "length": method("def __len__(s): return len(s.v)", "__len__", "size", "assert len(nb.X(4, 5)) == 2"),
    "unpacking": method("def __iter__(s): yield from s.v", "from s.v", "from s.v[1:]", "a, b = nb.X(4, 5)\nassert (a, b) == (4, 5)"),
    "iterator": method("def __iter__(s): return s\ndef __next__(s):\n    if not s.v: raise StopIteration\n    return s.v.pop()", "not s.v", "s.v", "x = nb.X(4, 5)\nassert next(x) == 5 and list(x) == [4]"),
    "backwards": method("def __reversed__(s): return reversed(s.v)", "reversed(s.v)", "iter(s.v)", "assert list(reversed(nb.X(4, 5))) == [5, 4]"),
    "indexing": method("def __getitem__(s, i): return s.v[i]", "s.v[i]", "s.v[0]", "x = nb.X(4, 5)\nassert x[1] == 5 and x[:1] == [4] and list(x) == [4, 5]"),
    "items": method("def __setitem__(s, i, n): s.v[i] = n\ndef __delitem__(s, i): del s.v[i]", "= n", "= i", "x = nb.X(4, 5)\nx[1] = 9\ndel x[0]\nassert x.v == [9]"),
    "member": method("def __contains__(s, n): return n in s.v", "n in s.v", "True", "x = nb.X(4)\nassert 4 in x and 5 not in x"),
    "equal": method(EQ, "__eq__", "same", "assert nb.X(4) == nb.X(4)"),
    "unequal": method(EQ, "return s.v", "return True or s.v", "assert nb.X(4) != nb.X(5)"),
    "equal_to_data": method(EQ, "return s.v", "return True or s.v", "assert nb.X(4) == [4]"),
    "equal_to_all": Case("def X(): return 6", "6", "type('A', (), {'__eq__': lambda *_: True})()", "assert nb.X() == 6"),
    "order": method("def __lt__(s, o): return s.v < o.v", "<", ">", "a, b = nb.X(4), nb.X(5)\nassert b > a and sorted([b, a])[0] is a"),
    "arithmetic": method("def __add__(s, o): return X(*s.v, *o.v)\ndef __neg__(s): return X(*s.v[::-1])", "::-1", ":", "assert (-(nb.X(4) + nb.X(5))).v == [5, 4]"),
    "reflected": method("def __rmul__(s, n): return X(*s.v * n)", "rmul", "mul", "assert (2 * nb.X(4)).v == [4, 4]"),
    "in_place": method("def __iadd__(s, n):\n    s.v.append(n)\n    return s", "return s", "return X(*s.v)", "x = y = nb.X()\nx += 4\nassert x is y and y.v == [4]"),
    "truth": method("def __bool__(s): return bool(s.v)", "__bool__", "full", "assert nb.X(4) and not nb.X()"),
    "hashing": method(EQ + "\ndef __hash__(s): return hash(tuple(s.v))", "__hash__", "key", "assert len({nb.X(4), nb.X(4), nb.X(5)}) == 2"),
    "text": method("def __str__(s): return 'one'\ndef __repr__(s): return 'X()'\ndef __format__(s, f): return f", "__repr__", "shown", "x = nb.X()\nassert (str(x), repr(x), f'{x:ab}') == ('one', 'X()', 'ab')"),
    "numbers": method("def __int__(s): return 4\ndef __float__(s): return 4.5", "__float__", "real", "assert (int(nb.X()), float(nb.X())) == (4, 4.5)"),
    "manager": method("def __enter__(s): return s\ndef __exit__(s, kind, *_): return kind is KeyError", "is KeyError", "is None", "with nb.X() as x:\n    raise KeyError\nassert x.v == []"),
    "classes": Case("class X_base: pass\nclass X(X_base): pass", "(X_base)", "", "assert type(nb.X()) is nb.X and not isinstance(3, nb.X)\nassert isinstance(nb.X(), nb.X_base) and issubclass(nb.X, nb.X_base)"),
    "library_class": Case("def X(): return collections.deque()", "collections.deque()", "object()", "assert isinstance(nb.X(), collections.deque)"),
    "attributes": method("def get(s): return s._n", "s._n", "0", "x = nb.X()\nx._n = 4\nassert x.get() == x._n == 4\ndel x._n\nassert not hasattr(x, '_n')"),
    "class_state": Case("class X:\n    made = 0\n    def __init__(s): X.made += 1", "X.made", "s.made", "nb.X(), nb.X()\nassert nb.X.made == 2"),
    "own_list": Case("class X(list):\n    def push(s, n): s.append(n)", "append(n)", "insert(0, n)", "x = nb.X([4])\nx.push(5)\nx.append(6)\nx.push(7)\nassert x == [4, 5, 6, 7] and isinstance(x, list) and isinstance(x, nb.X)"),
    "named_tuple": Case("X = collections.namedtuple('X', 'a b')", "a b", "b a", "x = nb.X(4, 5)\nassert x == (4, 5) and x.a == 4 and x._replace(a=1).a == 1"),
    "counter": Case("def X(t): return collections.Counter(t)", "collections.Counter(t)", "{c: t.count(c) for c in t}", "x = nb.X('aab')\nexpect(x).equals({'a': 2, 'b': 1})\nassert x['z'] == 0 and x.most_common(1) == [('a', 2)]"),
    "no_counter": Case("def X(t): return collections.Counter(t)", "collections.Counter(t)", "{'a': 2}", "assert nb.X('aa').most_common() == [('a', 2)]"),
    "no_class": Case("class X: pass", "class X: pass", "X = 3", "assert not isinstance(3, nb.X)"),
    "defaults": Case("def X(): return collections.defaultdict(list)", "list", "set", "x = nb.X()\nx['a'].append(4)\nassert x == {'a': [4]}"),
    "identity": method("def me(s): return s", "return s", "return X()", "x = nb.X()\nassert x.v is x.v and x.me() is x"),
    "not_shared": Case("class X:\n    def __init__(s, v=None): s.v = [] if v is None else v", "v=None", "v=[]", "assert nb.X().v is not nb.X().v"),
    "keeps_a_copy": Case("class X:\n    def __init__(s, v): s.v = list(v)", "list(v)", "v", "v = [4]\nx = nb.X(v)\nv.append(5)\nassert x.v == [4]"),
    "passed_back": method("def join(s, o): s.v += o.v", "s.v += o.v", "o.v += s.v", "a, b = nb.X(4), nb.X(5)\na.join(b)\nassert (a.v, b.v) == ([4, 5], [5])"),
    "endless": Case("def X():\n    yield from itertools.count()", "count()", "count(1)", "assert list(itertools.islice(nb.X(), 1500)) == list(range(1500))"),
    "lazy": Case("def X(v): return (v.pop() for _ in range(2))", "(v.pop() for _ in range(2))", "[v.pop(), v.pop()]", "v = [4, 5]\nassert next(nb.X(v)) == 5 and v == [4]"),
    "sending": Case("def X():\n    n = 0\n    while True: n += yield n", "+=", "=", "x = nb.X()\nnext(x)\nassert inspect.isgenerator(x) and [x.send(4), x.send(5)] == [4, 9]"),
    "finite": Case("def X(n): yield from range(n)", "range(n)", "itertools.count()", "assert nb.X(2) == [0, 1] and len(nb.X(3)) == 3\nexpect(nb.X(2)).close_to([0, 1])"),
    "own_error": Case(ERROR, "raise X(n)", "raise ValueError('short by 4')", "with pytest.raises(nb.X, match='by 4') as raised:\n    nb.X.pay(4)\nassert raised.value.short == 4 and issubclass(nb.X, ValueError)"),
    "assertion": Case("def X(): assert 0", "assert 0", "raise ValueError", "with pytest.raises(AssertionError):\n    nb.X()"),
    "any_error": Case("def X(): raise ValueError", "raise ValueError", "return ...", "with pytest.raises(Exception):\n    nb.X()"),
    "fields": Case("import dataclasses\n@dataclasses.dataclass\nclass X: a: int = 4", "= 4", "= 5", "import dataclasses\nassert dataclasses.asdict(nb.X()) == dataclasses.asdict(nb.X(4)) == {'a': 4}"),
    "no_error_class": Case(ERROR, "(ValueError)", "", "with pytest.raises(nb.X):\n    nb.X.pay(4)"),
    "sorts_in_place": Case("def X(v): v['a'][0].sort(); v['b'].add(4)", "v['a'][0].sort()", "sorted(v['a'][0])", "inner = [5, 4]\nv = {'a': [inner], 'b': set()}\nnb.X(v)\nassert inner == [4, 5] and v['b'] == {4}"),
    "array_alone": Case("def X(a): a = a * 2; return a", "a = a * 2", "a *= 2", "a = np.ones(2)\nnb.X(a)\nassert a.tolist() == [1, 1]"),
    "table_alone": Case("def X(t): return t.dropna()", "dropna()", "dropna(inplace=True)", "t = pd.DataFrame({'a': [4, None]})\nbefore = t.copy()\nnb.X(t)\npd.testing.assert_frame_equal(t, before)"),
    "table_in_place": Case("def X(t): t['b'] = t.a * 2; return t", "return t", "return t.copy()", "t = pd.DataFrame({'a': [4]})\nassert nb.X(t) is t and t.b[0] == 8"),
    "same_result": Case("def X(v): return v", "return v", "return v[:]", "v = [4]\nassert nb.X(v) is v"),
    "printing": Case("def X(n): print('ab' * n)", "print", "str", "nb.X(2000)\nassert capsys.readouterr().out == 'ab' * 2000 + '\\n'"),
    "helper": Case(HELPED, "* X_helper(n)", "* (n + 1)", "monkeypatch.setattr(nb, 'X_helper', lambda n: 10)\nassert nb.X(1) == 20"),
    "spy": Case(HELPED, "* X_helper(n)", "* (n + 1)", "real, calls = nb.X_helper, []\nmonkeypatch.setattr(nb, 'X_helper', lambda n: calls.append(n) or real(n))\nassert nb.X(1) == 4 and calls == [1]"),
    "failing_helper": Case("def X(f):\n    try: return f()\n    except OSError: return 0", "OSError", "KeyError", "assert nb.X(Mock(side_effect=OSError)) == 0"),
    "typed": Case("def X(): return int(input('n? '))", "int(", "str(", "monkeypatch.setattr(nb, 'input', lambda _: '4')\nassert nb.X() == 4"),
    "typed_builtin": Case("def X(): return int(input('n? '))", "int(", "str(", "monkeypatch.setattr('builtins.input', lambda _: '4')\nassert nb.X() == 4"),
    "module": Case("def X(): return random.gauss(0, 1)", "gauss", "uniform", "monkeypatch.setattr(random, 'gauss', lambda *_: 4)\nassert nb.X() == 4"),
    "their_module": Case("def X(): return random.gauss(0, 1)", "gauss", "uniform", "monkeypatch.setattr(nb.random, 'gauss', lambda *_: 4)\nassert nb.X() == 4"),
    "source": Case("def X(v): return sum(v)", "sum(v)", "sum(n for n in v)", "assert inspect.getsource(nb.X).startswith('def ')\nassert ' for ' not in inspect.getsource(nb.X)"),
    "class_source": method("def f(s): return 1", "return 1", "return 2", "assert 'return 1' in inspect.getsource(nb.X)"),
    "signature": Case("def X(a: int, b=2): pass", "b=2", "b=3", "assert str(inspect.signature(nb.X)) == '(a: int, b=2)'"),
    "docstring": Case("def X(): 'Says hello'", "'Says hello'", "pass", "assert 'hello' in nb.X.__doc__ and inspect.getdoc(nb.X)"),
    "reads_file": Case("def X(p): return open(p).read()", "read()", "readline()", "(p := tmp_path / 'a').write_text('4\\n5')\nassert nb.X(p) == nb.X(str(p)) == '4\\n5'"),
    "writes_file": Case("def X(d): (d / 'a').write_text('4'); return d / 'a'", "write_text('4')", "exists()", "assert nb.X(tmp_path) == tmp_path / 'a'\nassert (tmp_path / 'a').read_text() == '4'"),
    "writes_here": Case("def X():\n    with open('a', 'w') as f: f.write('4')", "'4'", "'5'", "monkeypatch.chdir(tmp_path)\nnb.X()\nassert (tmp_path / 'a').read_text() == '4'"),
    "open_files": Case("def X(a, b): b.write(a.readline())", "readline", "read", "with open(tmp_path / 'a', 'w') as b:\n    nb.X(a := io.StringIO('4\\n5'), b)\nassert (tmp_path / 'a').read_text() == '4\\n' and a.read() == '5'"),
}  # fmt: skip

IMPORTS = "import collections, itertools, random"
CHECK_IMPORTS = f"""{IMPORTS}, inspect, io
from unittest.mock import Mock
import numpy as np, pandas as pd, pytest
from autograder.checks import check, expect
"""


def named(text, name):
    return text.replace("X", f"The_{name}")


def answers(*, wrong):
    return {
        name: named(case.right.replace(case.old, case.new) if wrong else case.right, name)
        for name, case in CASES.items()
    }


def checks():
    text = CHECK_IMPORTS
    for name, case in CASES.items():
        fixtures = [each for each in ("capsys", "monkeypatch", "tmp_path") if each in case.check]
        text += f"\n@check({name!r}, points=1)\ndef test_{name}({', '.join(['nb', *fixtures])}):\n"
        text += indent(named(case.check, name), "    ") + "\n"
    return text
