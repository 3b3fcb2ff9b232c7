"""The `shardwell` command. Its flags, exit statuses and JSON keys are public, not its modules."""

import gc
import importlib
import io
import signal
import sys

import click

from shardwell import Error, InvalidArgument
from shardwell.cli._output import Exit, fail
from shardwell.cli._repeats import refuse_repeats

# By task: each command, the module that defines it, and the first line of its help. A module is
# imported only when its command is needed, since that takes longer than all the rest of `--help`.
_TASKS = {
    "Backing up and restoring": {
        "init": ("_devices", "Make a new store."),
        "attach": ("_devices", "Make a new STORE from the devices of an existing one."),
        "backup": ("_backup", "Take a snapshot."),
        "restore": ("_restore", "Make TARGET what the snapshot's path was."),
        "copy": (
            "_copy",
            "Copy snapshots to another store: by default all, and every put and volume.",
        ),
        "forget": ("_forget", "Forget snapshots: those given, or those that no --keep rule keeps."),
        "end-series": ("_forget", "Say that no more backups are due in the series of SNAPSHOT."),
        "gc": ("_gc", "Free the space of forgotten snapshots."),
    },
    "Looking inside": {
        "snapshots": ("_browse", "List the snapshots, oldest first."),
        "ls": ("_browse", "List the files in a snapshot, or under PATH in it."),
        "cat": ("_browse", "Print one file of a snapshot."),
        "diff": ("_browse", "Show what differs between two snapshots."),
        "find": ("_browse", "Search snapshots, by default all, for a gitignore-style pattern."),
        "mount": ("_mount", "Show every snapshot, read-only, in an empty FOLDER."),
    },
    "Keeping a store alive": {
        "status": ("_health", "Show sizes, each device's state, and what the store survives."),
        "scrub": ("_scrub", "Read and check everything."),
        "device": ("_membership", "List, add, replace, retire and rebalance a store's devices."),
        "recode": ("_recode", "Change the store's codes, while it stays in use."),
    },
    "Disk images and volumes": {
        "deploy": ("_deploy", "Write a disk image over each TARGET."),
        "serve": ("_mount", "Offer an image, or a snapshot's file, as an NBD block device."),
        "survey": ("_survey", "Find what some data would save at each chunk size."),
        "volume": ("_volume", "Writable folders in a store, in which every change is a version."),
    },
    "Secrecy": {
        "key": ("_keys", "Add, list, remove and change the passwords of an encrypted store."),
        "private": ("_private", "Deduplicate among users who cannot read each other's files."),
        "vault": ("_vault", "Keep files secret with no key, split over several archives."),
    },
    "Choosing a code": {
        "plan": ("_plan", "Rank the codes for your devices, each with its init line."),
        "analyze": (
            "_analyze",
            "Show what each code costs and which losses it survives, side by side.",
        ),
        "simulate": (
            "_simulate",
            "Estimate how likely a code is to lose data, with a disk for each block.",
        ),
        "failure-rates": ("_failure_rates", "Fit drives' failure rates to Backblaze's statistics."),
    },
    "Coding single files": {
        "encode": (
            "_shard_files",
            "Split FILE (- for standard input) into self-checking shard files.",
        ),
        "decode": ("_shard_files", "Join shard files, or folders of them, in any order."),
        "shard": ("_shard_files", "Inspect, check and rebuild the files that `encode` makes."),
    },
    "This CPU": {
        "cpu": ("_cpu", "Show the instruction set in use, and those that this CPU runs."),
        "tune": ("_tune", "Measure this CPU, and save the fastest choices as a profile."),
    },
}
_COMMANDS = {name: module for task in _TASKS.values() for name, (module, _) in task.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"shardwell.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        if ctx.resilient_parsing:
            from shardwell.cli._completion import offer_files

            offer_files(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            import difflib

            if near := difflib.get_close_matches(args[0], _COMMANDS, n=1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            refuse_repeats(command, ctx, args)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for task, names in _TASKS.items():
            rows = [(name.ljust(width), summary) for name, (_, summary) in names.items()]
            with formatter.section(task):
                formatter.write_dl(rows)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="shardwell")
def _shardwell() -> None:
    """Deduplicated snapshots and erasure codes that survive dead disks and bit rot.

    Exit status: 0 done; 1 failed, or data is lost; 2 wrong usage; 3 done, but look.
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
