"""From arguments to a command and its options."""

import argparse
import importlib
from collections.abc import Callable, Sequence
from functools import cache
from types import ModuleType
from typing import Any, NoReturn

from cuda_overhead import commands
from cuda_overhead.commands.flags import AFTER_DASHES, NESTED, Flag
from cuda_overhead.support.escaping import printable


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
    """A command is imported only once it is named, so that --help is quick."""
    return importlib.import_module(f"{package.__name__}.{name}")


def _value(kind: Any, parsed: argparse.Namespace) -> Any:
    return kind._make(
        _value(kind.__annotations__[name], parsed) if own is NESTED else getattr(parsed, name)
        for name, own in kind._field_defaults.items()
    )


def _add_options(kind: Any, group: Callable[[str], Any]) -> None:
    for name, own in kind._field_defaults.items():
        if own is NESTED:
            _add_options(kind.__annotations__[name], group)
        elif isinstance(own, Flag):
            group(own.group).add_argument(*own.names, dest=name, **own.settings)
        elif own is not AFTER_DASHES:
            exclusive = group(own[0].group).add_mutually_exclusive_group()
            for each in own:
                exclusive.add_argument(*each.names, dest=name, **each.settings)


def _fill(parser: argparse.ArgumentParser, package: ModuleType, words: Sequence[str]) -> None:
    parser.epilog = f"example:\n  {package.EXAMPLE}"
    if hasattr(package, "Options"):
        group = cache(lambda title: parser.add_argument_group(title) if title else parser)
        _add_options(package.Options, group)
        parser.set_defaults(package=package)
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
    parsed.rest = words[split + 1 :]
    return parsed.package, _value(parsed.package.Options, parsed)
