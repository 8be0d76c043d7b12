"""``--config FILE.toml``: top-level keys serve every command, and a command's own table wins over them."""

from __future__ import annotations

import difflib
import tomllib
from collections.abc import Iterator
from typing import Any

import click

from dtkspark.errors import DtkError
from dtkspark.io.location import locate


def load_config(context: click.Context, flag: click.Parameter, path: str | None) -> None:
    if path is None:
        return
    settings = _read(path)
    group: Any = context.find_root().command
    flags_of = {name: _flags(command) for name, command in group.commands.items()}
    if not isinstance(settings.get("spark", {}), dict):
        raise DtkError(f"{path}: put Spark properties in a [spark] table")
    context.meta["spark"] = dict(_properties("spark", settings.pop("spark", {})))
    tables = {name: settings.pop(name) for name in flags_of if isinstance(settings.get(name), dict)}
    _check_keys(path, settings, {name for flags in flags_of.values() for name in flags}, "")
    for name, table in tables.items():
        _check_keys(path, table, set(flags_of[name]), f" in [{name}]")
    ours = flags_of[str(context.command.name)]
    chosen = [*settings.items(), *tables.get(str(context.command.name), {}).items()]
    context.default_map = {
        _name(key): _value(path, ours[_name(key)], value, context)
        for key, value in chosen
        if _name(key) in ours
    }


def is_from_config(flag: str) -> bool:
    return click.get_current_context().get_parameter_source(flag) == click.core.ParameterSource.DEFAULT_MAP


def _read(path: str) -> dict[str, Any]:
    location = locate(path)
    if not location.exists() or location.is_folder():
        raise DtkError(f"--config {location}: no such file; conf/ has examples")
    try:
        return tomllib.loads(location.read_bytes().decode("utf-8-sig") + "\n")
    except UnicodeError:
        raise DtkError(f"--config {location} is not UTF-8, as TOML must be; save it as UTF-8") from None
    except ValueError as error:
        raise DtkError(f"{path} is not valid TOML: {error}; correct that line") from None


def _name(key: str) -> str:
    return key.replace("-", "_")


def _flags(command: click.Command) -> dict[str, click.Parameter]:
    return {str(flag.name): flag for flag in command.params if flag.expose_value}


def _check_keys(path: str, table: dict[str, Any], known: set[str], where: str) -> None:
    for key in table:
        if _name(key) not in known:
            close = difflib.get_close_matches(_name(key), known, 1)
            remedy = f"did you mean {close[0]}?" if close else "the keys are the names of the flags"
            raise DtkError(f"{path}: unknown setting {key!r}{where}; {remedy}")


def _value(path: str, flag: click.Parameter, value: Any, context: click.Context) -> Any:
    """Checked as if it had been typed, so that ``dim = 4096.5`` is refused and not rounded."""
    takes_many = flag.multiple or flag.nargs == -1
    values = value if takes_many and isinstance(value, list) else [value]
    try:
        if any(isinstance(each, list | dict) for each in values):
            raise click.BadParameter("give a single value")
        converted = [flag.type.convert(str(each), flag, context) for each in values]
    except click.BadParameter as error:
        raise DtkError(f"{path}: {flag.name}: {error.message}") from None
    return converted if takes_many else converted[0]


def _properties(prefix: str, value: Any) -> Iterator[tuple[str, str]]:
    """``[spark]`` takes a property with or without its "spark.", quoted or dotted."""
    if not isinstance(value, dict):
        yield (
            prefix.replace("spark.spark.", "spark.", 1),
            str(value).lower() if isinstance(value, bool) else str(value),
        )
        return
    for key, inner in value.items():
        yield from _properties(f"{prefix}.{key}", inner)
