"""Every name, argument and flag of the first release still works. More may be added, and none removed.

``interface.json`` is what ``interface()`` gave in that release. Never regenerate it.
"""

import importlib
import inspect
import json
import re
from pathlib import Path

import pytest

import dtkspark
from dtkspark import ml
from dtkspark.cli import dtkspark as group

ROOT = Path(__file__).resolve().parents[1]
V1 = ROOT / "tests" / "fixtures" / "v1"
FOLDERS = {"DRPModel": [V1 / "linear"], "FragmentVectorizerModel": [V1.parent / "counts-v1" / "counts"]}
REQUIRED = "required"


def arguments(function):
    """By name: its place if it can be given by position, and its default."""
    return {
        name: [
            place if each.kind is each.POSITIONAL_OR_KEYWORD else None,
            REQUIRED if each.default is each.empty else repr(each.default),
        ]
        for place, (name, each) in enumerate(inspect.signature(function).parameters.items())
    }


def members(kind):
    """The public ones that the package itself defines, with the arguments of each method."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("dtkspark")]
    names = {name for base in ours for name in [*vars(base), *vars(base).get("__annotations__", ())]}
    found = {name: getattr(kind, name, None) for name in sorted(names) if not name.startswith("_")}
    return {name: arguments(each) if inspect.isroutine(each) else {} for name, each in found.items()}


def flags(command):
    """By each spelling: whether it repeats or is a switch, and its default. Each choice counts as a flag."""
    found = {}
    for flag in command.params:
        about = flag.to_info_dict()
        shape = [flag.multiple, flag.nargs, about.get("is_flag", False)]
        for name in flag.opts + flag.secondary_opts:
            found[name] = [shape, REQUIRED if flag.required else repr(about["default"])]
            found |= {f"{name} {choice}": [None, REQUIRED] for choice in about["type"].get("choices", ())}
    return found


def interface():
    """For each thing that can be called or run, its arguments as ``{name: [how it is given, default]}``."""
    found = {f"dtkspark {name}": flags(command) for name, command in group.commands.items()}
    for module in dtkspark, ml:
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            is_exception = inspect.isclass(thing) and issubclass(thing, Exception)
            found[path] = {} if is_exception else arguments(thing)
            if module is ml:  # whose getters and setters follow from the params
                stage = thing(*FOLDERS.get(name, ()))
                defaults = {param.name: value for param, value in stage.extractParamMap().items()}
                defaults["outputCol"] = "from the uid"
                found[path] |= {param.name: [None, repr(defaults.get(param.name))] for param in stage.params}
            elif inspect.isclass(thing):
                found |= {f"{path}.{member}": each for member, each in members(thing).items()}
    return found


@pytest.fixture(scope="module")
def today():
    return interface()


@pytest.fixture(scope="module")
def released():
    return json.loads((V1 / "interface.json").read_text())


def test_every_name_and_argument_is_still_there(released, today):
    assert not released.keys() - today.keys()
    assert not [(path, name) for path in released for name in released[path] if name not in today[path]]


def test_each_argument_is_given_as_before_and_keeps_its_default(released, today):
    for path, old in released.items():
        for name, (how, default) in today[path].items():
            if name in old:
                assert how == old[name][0] or old[name][0] is None, (path, name)
                assert old[name][1] in (default, REQUIRED), (path, name)
            else:
                assert default != REQUIRED or how is None, f"{path} now requires {name}"


def test_each_param_of_a_stage_has_its_getter_and_setter(released):
    for path in filter(re.compile(r"dtkspark\.ml\.").match, released):
        stage = getattr(ml, path.rpartition(".")[2])
        for name in released[path].keys() - {"model", "params"}:
            assert all(hasattr(stage, verb + name[0].upper() + name[1:]) for verb in ("get", "set"))


def test_what_functions_return_keeps_its_members():
    [tree] = dtkspark.read_trees(Path(dtkspark.__file__).parent / "data" / "dev.trees")[:1]
    assert [word for word, _ in tree.pos()] == tree.leaves() and str(tree).startswith("(")
    clusters = importlib.import_module(dtkspark.cluster.__module__).Clusters
    documented = {"names", "sizes", "centroids", "fragments", "typical", "labels", "save_report"}
    assert documented <= members(clusters).keys()


@pytest.mark.parametrize(
    "name", ["apply", "cluster", "compare", "count", "encode", "evaluate", "fit", "search"]
)
def test_each_job_script_runs_its_command(name, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [f"{name}.py", "--help"])
    with pytest.raises(SystemExit, match="0"):
        exec((ROOT / "jobs" / f"{name}.py").read_text(), {"__name__": "__main__"})
    assert f"Usage: dtkspark {name}" in capsys.readouterr().out
