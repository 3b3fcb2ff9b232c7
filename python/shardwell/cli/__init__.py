"""The `shardwell` command. Its flags, exit statuses and JSON keys are public, not its modules."""

import importlib
import signal
import sys

import click

from shardwell import Error, InvalidArgument
from shardwell.cli._output import Exit, discard_stdout, fail

# By task, each command and the module that defines it, which is imported only when it is needed.
_TASKS = {
    "Backing up and restoring": {
        "init": "_devices",
        "attach": "_devices",
        "backup": "_backup",
        "restore": "_backup",
        "copy": "_backup",
        "forget": "_forget",
        "gc": "_forget",
    },
    "Looking inside": {
        "snapshots": "_browse",
        "ls": "_browse",
        "cat": "_browse",
        "diff": "_browse",
        "find": "_browse",
        "mount": "_mount",
    },
    "Keeping a store alive": {
        "status": "_health",
        "scrub": "_scrub",
        "device": "_membership",
        "recode": "_recode",
    },
    "Disk images and volumes": {
        "deploy": "_deploy",
        "serve": "_mount",
        "survey": "_survey",
        "volume": "_volume",
    },
    "Secrecy": {"key": "_keys", "private": "_private", "vault": "_vault"},
    "Choosing a code": {
        "plan": "_plan",
        "analyze": "_analyze",
        "simulate": "_simulate",
        "failure-rates": "_failure_rates",
    },
    "Coding single files": {
        "encode": "_shard_files",
        "decode": "_shard_files",
        "shard": "_shard_files",
    },
    "This CPU": {"cpu": "_cpu", "tune": "_tune"},
}
_COMMANDS = {name: module for task in _TASKS.values() for name, module in task.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"shardwell.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for task, names in _TASKS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(task):
                formatter.write_dl(
                    [(name.ljust(width), it.get_short_help_str(200)) for name, it in commands if it]
                )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="shardwell")
def _shardwell() -> None:
    """Deduplicated snapshots and erasure codes that survive dead disks and bit rot.

    Exit status: 0 done; 1 failed, or data is lost; 2 wrong usage; 3 done, but look.
    """


def main() -> None:
    """Run the command in `sys.argv` and exit with its status."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(_shardwell.main(prog_name="shardwell", standalone_mode=False))
    except click.ClickException as error:
        fail(error.format_message(), Exit(error.exit_code), show=error.show)
    except (click.Abort, KeyboardInterrupt):
        fail("interrupted", Exit.FAILED)
    except InvalidArgument as error:
        fail(str(error), Exit.USAGE)
    except BrokenPipeError:
        discard_stdout()
        sys.exit(Exit.FAILED)
    except (Error, OSError) as error:
        fail(str(error), Exit.FAILED)
    except MemoryError:
        fail("out of memory", Exit.FAILED)
