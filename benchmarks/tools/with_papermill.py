"""The do-it-yourself report: the papermill CLI on all cores, then nbconvert."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat

CODE = """
import matplotlib.pyplot as plt, pandas as pd
from great_tables import GT
from benchmarks.tools.with_pandera import failures

failed = failures("pandas", pd.read_parquet(source))
display(GT(failed.reset_index()))
plt.plot(range(30), [failed.sum()] * 30)
plt.show()
print(failed.sum())
"""

programs = Path(sys.executable).parent
with tempfile.TemporaryDirectory() as folder:
    cells = [
        nbformat.v4.new_code_cell("source = None", metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(CODE),
    ]
    kernel = {"name": "python3", "language": "python", "display_name": "Python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), f"{folder}/checks.ipynb")

    def execute(source):
        target = f"{folder}/{source.stem}.ipynb"
        subprocess.run([programs / "papermill", f"{folder}/checks.ipynb", target, "-p", "source", source], check=True)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        executed = list(pool.map(execute, sorted(Path(sys.argv[1]).glob("data/*.parquet"))))
    subprocess.run([programs / "jupyter-nbconvert", "--to", "html", *executed], check=True)
    print(json.dumps(sum(int(nbformat.read(each, 4).cells[-1].outputs[-1].text) for each in executed)))
