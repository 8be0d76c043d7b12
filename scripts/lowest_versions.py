"""Print each lower bound in pyproject.toml as a pip constraint: numpy>=2.0 gives numpy==2.0."""

import re
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
lowest = {}  # an extra comes later, and may ask for more
for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
    if bound := re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement):
        lowest[bound[1]] = bound[2]
for name, version in lowest.items():
    print(f"{name}=={version}")
