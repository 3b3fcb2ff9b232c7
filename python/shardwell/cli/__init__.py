"""The `shardwell` command line.

Each command is a module in `commands/`, and the modules here are what the commands share. The
flags, exit statuses and JSON keys are public, and the modules are not.
"""

import gc
import importlib
import io
import signal
import sys

import click

from shardwell import Error, InvalidArgument
from shardwell._errors import needs_store
from shardwell.cli._output import Exit, add_json_option, fail
from shardwell.cli._repeated_options import refuse_repeats

# The commands as `--help` groups them, each with the first line of its help. That line is repeated
# here so that `--help` need not import the commands, which would take most of its time.
_TASKS = {
    "Backing up and restoring": {
        "init": "Make a new store.",
        "attach": "Make a new STORE from the devices of an existing one.",
        "backup": "Take a snapshot.",
        "restore": "Restore a snapshot to TARGET.",
        "copy": "Copy snapshots to another store: by default all, and every put and volume.",
        "forget": "Forget snapshots: those given, or those that no --keep rule keeps.",
        "rewrite": "Remove files from snapshots, by default from all.",
        "end-series": "Say that no more backups are due in the series of SNAPSHOT.",
        "gc": "Free the space of forgotten snapshots.",
    },
    "Looking inside": {
        "snapshots": "List the snapshots, oldest first.",
        "ls": "List the files in a snapshot, or under PATH in it.",
        "cat": "Print one file of a snapshot.",
        "diff": "Show what differs between two snapshots.",
        "find": "Search snapshots, by default all, for a gitignore-style pattern.",
        "mount": "Show every snapshot, read-only, in an empty FOLDER.",
    },
    "Keeping a store alive": {
        "status": "Show sizes, each device's state, and what the store survives.",
        "scrub": "Read and check everything.",
        "device": "List, add, replace, retire and rebalance a store's devices.",
        "recode": "Change the store's codes, while it stays in use.",
        "upgrade": "Bring the store to the newest format, or change how it compresses.",
    },
    "Disk images and volumes": {
        "partitions": "List the partitions of a disk image.",
        "deploy": "Write a disk image over each TARGET.",
        "multicast": "Send a disk image to many machines at once.",
        "receive": "Write the image that `multicast` sends over each TARGET.",
        "serve": "Offer an image, or a snapshot's file, as an NBD block device.",
        "survey": "Find what some data would save at each chunk size.",
        "volume": "Writable folders in a store, in which every change is a version.",
    },
    "Secrecy": {
        "key": "Add, list, remove and change the passwords of an encrypted store.",
        "private": "Deduplicate among users who cannot read each other's files.",
        "vault": "Keep files secret with no key, split over several archives.",
    },
    "Choosing a code": {
        "plan": "Rank the codes for your devices, and print the init line of the best.",
        "analyze": "Show what each code costs and which losses it survives, side by side.",
        "simulate": "Estimate how likely a code is to lose data, with a disk for each block.",
        "failure-rates": "Fit drives' failure rates to Backblaze's statistics.",
    },
    "Coding single files": {
        "encode": "Split FILE (- for standard input) into self-checking shard files.",
        "decode": "Join shard files, or folders of them, in any order.",
        "shard": "Inspect, check and rebuild the files that `encode` makes.",
    },
    "This CPU": {
        "cpu": "Show the instruction set in use, and those that this CPU runs.",
        "tune": "Measure this CPU, and save the fastest choices as a profile.",
    },
}
_COMMANDS = [name for task in _TASKS.values() for name in task]
# Those that a build without the store has too.
_PORTABLE = ("analyze", "failure-rates", "cpu")
# What restic and borg call some of the commands.
_OTHER_NAMES = {"check": "scrub", "verify": "scrub", "prune": "gc", "list": "snapshots"}


class _Commands(click.Group):
    """The top-level group. It imports a command's module only when that command is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        from shardwell._core import WITH_STORE

        if not WITH_STORE and cmd_name not in _PORTABLE:
            if ctx.resilient_parsing:
                return None
            advice = f"The commands that work here are {', '.join(_PORTABLE)}"
            raise needs_store(f"the command {cmd_name}", advice)
        name = cmd_name.replace("-", "_")
        module = importlib.import_module(f"shardwell.cli.commands.{name}")
        command: click.Command = getattr(module, name)
        add_json_option(command)
        if ctx.resilient_parsing:
            from shardwell.cli._completion import offer_files

            offer_files(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            import difflib

            if near := difflib.get_close_matches(args[0], [*_COMMANDS, *_OTHER_NAMES], n=1):
                meant = _OTHER_NAMES.get(near[0], near[0])
                ctx.fail(f"No such command {args[0]!r}. Did you mean {meant!r}?")
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            refuse_repeats(command, ctx, args)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for task, names in _TASKS.items():
            rows = [(name.ljust(width), summary) for name, summary in names.items()]
            with formatter.section(task):
                formatter.write_dl(rows)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="shardwell")
def _shardwell() -> None:
    """Deduplicated snapshots and erasure codes that survive dead disks and bit rot.

    Exit status: 0 done; 1 failed, or data is lost; 2 wrong usage; 3 done, with warnings.
    """


def main() -> None:
    """Run the command in `sys.argv` and exit with its status."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Escape what the encoding lacks, as Python always does on stderr.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(_shardwell.main(prog_name="shardwell", standalone_mode=False))
    except click.ClickException as error:
        fail(error.format_message(), Exit(error.exit_code), show=error.show)
    except (click.Abort, KeyboardInterrupt):
        fail("interrupted", Exit.FAILED)
    except InvalidArgument as error:
        fail(str(error), Exit.USAGE)
    except (Error, OSError) as error:
        fail(str(error), Exit.FAILED)
    except MemoryError:
        fail("out of memory", Exit.FAILED)
    finally:
        gc.freeze()  # Python would otherwise search every object for cycles as it exits.
