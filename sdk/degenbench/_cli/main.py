"""Finding the command that was asked for, and giving every command the same manners."""

import atexit
import gc
import inspect
import io
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib import import_module
from typing import Annotated, TextIO, cast

import typer

from degenbench._base.culprit import culprit, described
from degenbench._base.disk import is_full, no_space
from degenbench._base.entry_points import COMMANDS, load_entry, registered
from degenbench._base.errors import DegenbenchError, Unavailable, printable
from degenbench._base.version import __version__
from degenbench._cli.output import COMMAND_MARK, Output

Command = Callable[..., Output]

_MODULE_OF = {
    "generate": "tasks",
    "run": "solving",
    "eval": "eval",
    "serve": "serving",
    "verify": "checking",
    "record": "solving",
    "validate": "tasks",
    "audit": "audit",
    "new": "new",
    "regrade": "regrade",
    "report": "report",
    "show": "show",
    "replay": "show",
    "diff": "diff",
    "export.harbor": "export",
    "families": "machine",
    "doctor": "machine",
}
_GROUP_HELP = {"export": "Write task sets for other harnesses."}
_COMMON_FLAGS = {
    "as_json": typer.Option("--json", help="Print one JSON document."),
    "debug": typer.Option("--debug", help="Show tracebacks."),
}
_INTERRUPTED = 130


def main() -> None:
    """Run the command in `sys.argv`, and exit with its code."""
    arguments = sys.argv[1:]
    ours = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if arguments[:1] == ["eval"] and "--" in arguments:
        arguments.insert(len(ours) + 1, COMMAND_MARK)
    # Worlds and sandboxes are taken down by unwinding, so every polite signal must unwind.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if "--debug" in ours:
        logging.basicConfig()
        logging.getLogger("degenbench").setLevel(logging.DEBUG)
    # Modules live until the end, so searching them for garbage only slows the start and the exit.
    atexit.register(gc.freeze)
    gc.disable()
    try:
        app = _build_app(arguments[0] if arguments else "")
        gc.freeze()
        gc.enable()
        sys.exit(app(args=arguments or ["--help"], prog_name="degenbench", standalone_mode=False))
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(_INTERRUPTED)
    except Exception as error:
        if "--debug" in ours:
            traceback.print_exc()
        message, exit_code = _explain(error)
        with suppress(Unavailable):
            _write(sys.stderr, printable(f"degenbench: {message}\n"))
        with suppress(Unavailable):
            if "--json" in ours:
                _print(Output({"format": 1, "error": message, "exit_code": exit_code}, ""), True)
        sys.exit(exit_code)


def _explain(error: Exception) -> tuple[str, int]:
    if isinstance(error, DegenbenchError):
        return str(error), error.exit_code
    if isinstance(error, typer.TyperException):
        return f"{error.format_message().rstrip('.')}; see --help", 2
    if is_full(error):
        return _explain(no_space(error))
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}", 2
    if culprit(error):
        return f"{described(error)}; --debug shows the traceback", 4
    return f"{type(error).__name__}: {error} (this is our fault; --debug shows where)", 4


def _build_app(wanted: str) -> typer.Typer:
    """Load only the wanted command; for help or a misspelt name, all of them."""
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_top_level)
    added = [] if wanted in _MODULE_OF else list(registered(COMMANDS))
    built_in = {name.partition(".")[0] for name in _MODULE_OF}
    if clashes := [name for name in added if name.partition(".")[0] in built_in]:
        raise DegenbenchError(f"{COMMANDS} entry {clashes[0]!r} clashes with a built-in command")
    names = [*_MODULE_OF, *added]
    matching = [name for name in names if name.partition(".")[0] == wanted]
    groups: dict[str, typer.Typer] = {"": app}
    for name in matching or names:
        try:
            command = _load(name)
        except Unavailable:
            if matching:
                raise
            continue
        family, _, verb = name.rpartition(".")
        if family not in groups:
            groups[family] = typer.Typer(
                help=_GROUP_HELP.get(family, f"Tools of the {family} family, for your own files.")
            )
            app.add_typer(groups[family], name=family)
        groups[family].command(verb)(_with_common_flags(command))
    return app


def _load(name: str) -> Command:
    if name in _MODULE_OF:
        module = import_module(f"degenbench._cli.{_MODULE_OF[name]}")
        return cast(Command, getattr(module, name.rpartition(".")[2]))
    return cast(Command, load_entry(COMMANDS, name))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"degenbench {__version__}")
        raise typer.Exit


def _top_level(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Seeded tasks for agents, oracles that solve them, and checkers shown to be right."""


def _with_common_flags(command: Command) -> Callable[..., int]:
    @wraps(command)
    def invoke(*, as_json: bool, debug: bool, **arguments: object) -> int:
        output = command(**arguments)
        _print(output, as_json)
        return output.exit_code

    flags = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Annotated[bool, option]
        )
        for name, option in _COMMON_FLAGS.items()
    ]
    own = inspect.signature(command, eval_str=True).parameters.values()
    vars(invoke)["__signature__"] = inspect.Signature([*own, *flags])
    invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *flags)}
    return invoke


def _print(output: Output, as_json: bool) -> None:
    from degenbench._base.stored import to_json

    _write(sys.stdout, to_json(output.document) if as_json else printable(output.text) + "\n")


def _write(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        # Keep Python from trying again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # A reader that hangs up has seen enough.
        if not isinstance(error, BrokenPipeError):
            raise Unavailable(
                f"cannot write the result to standard output: {error.strerror}"
            ) from error
