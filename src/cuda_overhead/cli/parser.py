"""From arguments to a command and its options."""

import argparse
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from cuda_overhead.cli import commands, shared
from cuda_overhead.cli.flags import AFTER_DASHES, NESTED, SETTLED, Flag
from cuda_overhead.support.escaping import printable
from cuda_overhead.support.settings_file import settings_file


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a later release adds a flag.
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **settings
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {printable(message)}. See `{self.prog} --help`.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("cuda-overhead", version("cuda-overhead"))
        parser.exit()


def load(package: ModuleType, name: str) -> ModuleType:
    """Import a command. That waits until it is named, so that --help is quick."""
    return importlib.import_module(f"{package.__name__}.{name}")


def _flags_of(kind: Any) -> dict[str, Any]:
    """The flag of each field of a tuple of options."""
    return shared.FLAGS.get(kind) or dict(kind._field_defaults)


def _value(kind: Any, parsed: argparse.Namespace) -> Any:
    return kind._make(
        _value(kind.__annotations__[name], parsed) if own is NESTED else getattr(parsed, name)
        for name, own in _flags_of(kind).items()
    )


def _add_options(kind: Any, group: Callable[[str], Any]) -> None:
    for name, own in _flags_of(kind).items():
        if own is NESTED:
            _add_options(kind.__annotations__[name], group)
        elif isinstance(own, Flag):
            group(own.group).add_argument(*own.names, dest=name, **own.settings)
        elif own not in (AFTER_DASHES, SETTLED):
            exclusive = group(own[0].group).add_mutually_exclusive_group()
            for each in own:
                exclusive.add_argument(*each.names, dest=name, **each.settings)


def _fill(parser: argparse.ArgumentParser, package: ModuleType, words: Sequence[str]) -> None:
    parser.epilog = f"example:\n  {package.EXAMPLE}"
    if hasattr(package, "Options"):
        group = cache(lambda title: parser.add_argument_group(title) if title else parser)
        _add_options(package.Options, group)
        parser.set_defaults(package=package, parser=parser)
        return
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in package.COMMANDS.items():
        command = choices.add_parser(name, help=summary, description=summary)
        if name in words:
            _fill(command, load(package, name), words)


def _takes_rest(package: ModuleType, words: Sequence[str]) -> bool:
    if hasattr(package, "Options"):
        return "rest" in package.Options._fields
    return words[0] in package.COMMANDS and _takes_rest(load(package, words[0]), words[1:])


def _settle(parsed: argparse.Namespace, parse_again: Callable[[], argparse.Namespace]) -> list[str]:
    """Fill in what the settings hold and the command line does not. Return those options."""
    if not getattr(parsed.package, "TAKES_SETTINGS", False):
        return []
    named = [vars(parsed).get(name) for name in ("project", "head", "base")]
    starts = [*(Path(name) for name in named if name and Path(name).is_dir()), Path()]
    if not any(map(settings_file, starts)):
        return []
    from cuda_overhead.gate.settings import read_settings

    settings = read_settings(*starts)
    keys = {
        action.dest: key
        for action in parsed.parser._actions
        for key in settings.values
        if f"--{key}" in action.option_strings
    }
    parsed.parser.set_defaults(**dict.fromkeys(keys))
    given = {name for name, value in vars(parse_again()).items() if value is not None}
    if "case_files" in given:  # the patterns in the settings choose among other files
        given.add("patterns")
    if vars(parsed).get("preset"):
        given.add("processes")
    taken = {name: key for name, key in keys.items() if name not in given}
    vars(parsed).update({name: settings.values[key] for name, key in taken.items()})
    if settings.path and taken and vars(parsed).get("verbosity", 0) >= 0:
        text = f"Settings from {os.path.relpath(settings.path)}: {', '.join(taken.values())}"
        print(printable(text), file=sys.stderr)
    return list(taken)


def parse(words: list[str]) -> tuple[ModuleType, Any]:
    """The command's package, and its options."""
    parser = Parser(
        prog="cuda-overhead",
        description="Measure the latency that Python adds to each CUDA driver call.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    _fill(parser, commands, words)
    split = words.index("--") if "--" in words and _takes_rest(commands, words) else len(words)
    parsed = parser.parse_args(words[:split])
    parsed.settled = _settle(parsed, lambda: parser.parse_args(words[:split]))
    parsed.rest = words[split + 1 :]
    return parsed.package, _value(parsed.package.Options, parsed)
