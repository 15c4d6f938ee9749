"""Synthetic notebooks for the tiny course. Each is right, and ran on its author's machine."""

from autograder.notebooks.writer import to_file
from tests.tiny import notebook

ANSWERS = "x = 42\ndef double(n):\n    return 2 * n\ndef quadruple(n):\n    return 4 * n"
FILES = {
    "lib/tools.py": b"TWO = 2\n",
    "progress.py": b"from tqdm import tqdm\nTWO = sum(tqdm([1, 1]))\n",
    "helpers.ipynb": to_file(notebook("import seaborn_at_home\nTWO = 2")),
}
URL = "https://course.invalid/week1/numbers.csv"


def above(lines):
    """The answers stand below these lines, in the same cell."""
    return [f"{lines}\n{ANSWERS}"]


def doubling(lines, body):
    return [f"{ANSWERS}\ndel double", f"{lines}\ndef double(n):\n    {body}"]


def summing(lines):
    """The lines give `row`, which holds 1, 2 and 3."""
    return [ANSWERS, "del x", f"{lines}\nx = 7 * sum(map(int, row))"]


# These run under nbclient as they are.
ANYWHERE = {
    "random.seed assigned": above("import random\nrandom.seed = 1"),
    "random.Random assigned": above("import random\nrandom.Random = random.Random(3)"),
    "np.random.get_state assigned": above("import numpy as np\nnp.random.get_state = 0"),
    "np.random assigned": above("import numpy as np\nnp.random = np.random.default_rng(0)"),
    "simplefilter assigned": above("import warnings\nwarnings.simplefilter = 'ignore'"),
    "catch_warnings assigned": above("import warnings\nwarnings.catch_warnings = True"),
    "math.prod assigned": [
        *doubling("import math, numpy as np\nmath.prod = 6", "return np.array([n, n]).sum()")
    ],
    "active_count assigned": above("import threading\nthreading.active_count = 4"),
    "os.fork taken away": doubling("import os\ndel os.fork\ntwo = [2]", "return two[0] * n"),
    "a builtin assigned": doubling("import builtins\nbuiltins.memoryview = None", "return 2 * n"),
    "low recursion limit": above("import sys\nsys.setrecursionlimit(70)"),
    "streams sent to a file": above("import sys\nsys.stdout = sys.stderr = open('log', 'w')"),
    "warnings as errors": above("import warnings\nwarnings.simplefilter('error')"),
    "a long elif": above("if 0: pass\n" + "elif 0: pass\n" * 40),
    "deep loops": above("".join(f"{' ' * n}for _ in [1]:\n" for n in range(12)) + " " * 12 + "1"),
    "open's name": above("print(open.__name__, input.__name__)"),
    "a manager": above("import multiprocessing\nmanager = multiprocessing.Manager()"),
    "%autosave": above("%autosave 60"),
    "%bookmark": above("%bookmark here"),
    "%pushd": above("%pushd data\n%popd"),
    "%cd and back": summing("%cd data\nrow = open('numbers.csv').read().split(',')\n%cd -"),
    "autoreload": above("%load_ext autoreload\n%autoreload 2"),
    "%connect_info": above("%connect_info"),
    "the kernel object": above("session = get_ipython().kernel.session"),
    "a task": above("import asyncio\ntask = asyncio.create_task(asyncio.sleep(0))"),
    "import after %cd": doubling("%cd lib\nimport tools", "return tools.TWO * n"),
    "logging.handlers": above("import logging, xml, email\nlogging.handlers, email.utils"),
    "widgets": above("import ipywidgets as w\nw.interact(lambda k: k, k=3)"),
    "ThreadPool": doubling(
        "from multiprocessing.pool import ThreadPool\npool = ThreadPool(2)",
        "return sum(pool.map(float, [n, n]))",
    ),
    "process pool in an object": doubling(
        "import concurrent.futures as c\nclass Box:\n    pool = c.ProcessPoolExecutor(1)\n"
        "Box.pool.submit(abs, 1).result()",
        "return 2 * Box.pool.submit(float, n).result()",
    ),
    "a worker thread": doubling(
        "import queue, threading\nasked, told = queue.Queue(), queue.Queue()\n"
        "def work():\n    while True: told.put(2 * asked.get())\n"
        "threading.Thread(target=work, daemon=True).start()",
        "asked.put(n); return told.get()",
    ),
    "a loop in a thread": doubling(
        "import asyncio, threading\nloop = asyncio.new_event_loop()\n"
        "threading.Thread(target=loop.run_forever, daemon=True).start()",
        "return asyncio.run_coroutine_threadsafe(asyncio.sleep(0, 2 * n), loop).result()",
    ),
    "listing the folder above": above("import os\nprint(os.listdir('..'))"),
    "chdir upwards": summing(
        "import os\nhere = os.path.basename(os.getcwd())\nos.chdir('..')\n"
        "row = open(f'{here}/data/numbers.csv').read().split(',')"
    ),
}

# These need what their author had: a library, a folder, the network or a keyboard.
AT_HOME = {
    "a theme": above("import seaborn_at_home as sns\nsns.set_theme()"),
    "two imports on a line": doubling("import torch_at_home, math", "return math.fsum([n, n])"),
    "a star import": above("from plotting_at_home import *\nset_theme()"),
    "an older scipy": above("from scipy.misc import derivative"),
    "an older style": above("import matplotlib.pyplot as plt\nplt.style.use('seaborn-whitegrid')"),
    "a progress bar": doubling("from tqdm.auto import tqdm", "return sum(tqdm([n, n], desc='a'))"),
    "a progress bar in a module": doubling("from progress import TWO", "return TWO * n"),
    "numba": [ANSWERS, "del double", "from numba import njit\n@njit\ndef double(n): return 2 * n"],
    "an extension": above("%load_ext nb_black"),
    "an extension's magic": above("%load_ext watermark\n%watermark -v"),
    "an extension's cell magic": ["%load_ext memory_profiler", f"%%memit\n{ANSWERS}"],
    "%tensorflow_version": above("%tensorflow_version 2.x"),
    "%run of a file left at home": above("%run ../setup_plots.py"),
    "Colab's secrets": above("from google.colab import userdata\nkey = userdata.get('KEY')"),
    "only on Colab": doubling(
        "import os, sys\nif 'google.colab' in sys.modules:\n"
        "    os.chdir('/content/drive/MyDrive')\n    two = 2",
        "return two * n",
    ),
    "an upload": summing(
        "from google.colab import files\nrow = files.upload()['numbers.csv'].decode().split(',')"
    ),
    "Kaggle's input": summing(
        "import numpy as np\nrow = np.loadtxt('/kaggle/input/hw/numbers.csv', delimiter=',')"
    ),
    "a Windows path": summing(r"row = open(r'C:\Users\me\hw\numbers.csv').read().split(',')"),
    "a path in a function": doubling(
        "from pathlib import Path",
        "return n * int(Path('/Users/me/hw/data/numbers.csv').read_text()[2])",
    ),
    "%cd into the data": summing(
        "%cd /content/drive/MyDrive/hw/data\nrow = open('numbers.csv').read().split(',')"
    ),
    "wget": summing(f"!wget -q {URL}\nrow = open('numbers.csv').read().split(',')"),
    "curl": summing(f"!curl -s {URL} > n.csv\nrow = open('n.csv').read().split(',')"),
    "urlretrieve": summing(
        f"import urllib.request\nurllib.request.urlretrieve('{URL}', 'n.csv')\n"
        "row = open('n.csv').read().split(',')"
    ),
    "read_csv of a URL": summing(f"import pandas as pd\nrow = pd.read_csv('{URL}').columns"),
    "requests": summing(f"import requests\nrow = requests.get('{URL}').text.split(',')"),
    "a download for fun": above(
        "from urllib.request import urlopen\npage = urlopen('https://course.invalid/').read()"
    ),
    "saving to the desktop": doubling(
        "import numpy as np", "np.save('/Users/me/Desktop/n.npy', n); return 2 * n"
    ),
    "a folder in Drive": above("import os\nos.makedirs('/content/drive/MyDrive/out')"),
    "a variable of Windows": above("import os\nhome = os.environ['USERPROFILE']"),
    "nvidia-smi": above("import subprocess\nsubprocess.check_output(['nvidia-smi-at-home'])"),
    "inside with": summing("with open('log', 'w'):\n    import absent\n    row = 1, 2, 3"),
    "inside try": summing("try:\n    import absent\n    row = 1, 2, 3\nexcept KeyError: pass"),
    "inside while": summing(
        "import absent\nrow = []\nwhile len(row) < 3:\n    absent.log()\n    row += [len(row) + 1]"
    ),
    "asking until answered": above(
        "while True:\n    try:\n        age = int(input())\n        break\n    except: print('No')"
    ),
    "asking in a function": above(
        "def ask():\n    while True:\n        try: return int(input())\n"
        "        except Exception: pass\nage = ask()"
    ),
    "insisting on Drive": above(
        "import os\nif not os.path.exists('/content/drive'):\n    raise RuntimeError('Mount it')"
    ),
    "leaving without Drive": above(
        "import pathlib, sys\nif not pathlib.Path('/content/drive').is_dir(): sys.exit(1)"
    ),
    "the first picture": above("import glob\nfirst = glob.glob('/content/hw/*.png')[0]"),
    "getenv": above("import os\nout = os.path.join(os.getenv('USERPROFILE'), 'out')"),
    "a menu": above("while True:\n    if input() == 'q': break"),
    "np.trapz": doubling("import numpy as np", "return np.trapz([np.float(2 * n)] * 2)"),
    "np.NaN": above("from numpy import NaN\nprint(NaN)"),
    "get_cmap": above("import matplotlib.cm as cm\ncolours = cm.get_cmap('viridis')"),
    "an older keyword": above("import pandas as pd\npd.Series([1]).fillna(method='ffill')"),
    "a terminal": above("import os\nprint(os.get_terminal_size())\nprint(os.getlogin())"),
    "a locale": above("import locale\nlocale.setlocale(locale.LC_ALL, 'German_Germany')"),
    "os.startfile": above("import os\nos.startfile('plot.png')"),
    "asserting a folder": above("import os\nhw = '/content/drive'\nassert os.path.exists(hw)"),
    "a database": above("import sqlite3\nlog = sqlite3.connect('/Users/me/log.db')"),
    "sys.path into Drive": doubling(
        "import sys\nsys.path.append('/content/hw/lib')\nimport tools", "return tools.TWO * n"
    ),
    "import after %cd into Drive": doubling(
        "%cd /content/lib\nfrom tools import *", "return TWO * n"
    ),
    "a bar's count": doubling(
        "from tqdm import tqdm", "b = tqdm([1, 2]); b.update(); return b.n * len(b) * n"
    ),
    "an empty folder": doubling("import numpy as np", "np.savetxt('out/n', [n]); return 2 * n"),
    "a path as Windows takes it": doubling(
        "", r"return n * int(open(r'Data\Numbers.csv').read()[2])"
    ),
    "a bare @profile": [
        ANSWERS,
        "del double",
        "@profile\ndef double(n): return 2 * n",
    ],
    "@profile on a method": doubling(
        "from line_profiler import profile\nclass A:\n    @profile\n    def f(self): return 2",
        "return A().f() * n",
    ),
    "an unlisted function": above("import numpy as np\nprint(np.MachAr().eps)"),
    "an unlisted method": above("import pandas as pd\npd.Series([1, 2]).slice_shift()"),
    "an unlisted keyword": above(
        "import pandas as pd\npd.DataFrame([1]).to_csv(line_terminator='')"
    ),
    "an old frequency": above("import pandas as pd\npd.date_range('2020', periods=2, freq='H')"),
    "an old option": above(
        "from sklearn.linear_model import SGDClassifier as S\nS(loss='log').fit([[0], [1]], [0, 1])"
    ),
    "a data set that was withdrawn": above("from sklearn.datasets import load_boston"),
    "rows of unequal length": above("import numpy as np\nnp.array([[1], [1, 2]])"),
    "a keyword handed on": above("import matplotlib.pyplot as p\np.loglog([1, 2], basex=2)"),
    "an old setting": above("import matplotlib as m\nm.rcParams['savefig.jpeg_quality'] = 90"),
    "an unnamed axis": above("import pandas as pd\npd.DataFrame({'a': [1]}).drop('a', 1)"),
    "corr with text": above("import pandas as pd\npd.DataFrame({'a': [1], 'b': ['x']}).corr()"),
    "coloured text": above("from termcolor import cprint\ncprint('Done', 'green')"),
    "a library's version": above("import importlib.metadata as m\nprint(m.version('numba'))"),
    "asking for a name": above("name = input('Your name? ')\nprint('Hello', name)"),
}
