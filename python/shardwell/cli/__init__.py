"""The `shardwell` command. Its flags, exit statuses and JSON keys are public, not its modules."""

import importlib
import signal
import sys

import click

from shardwell import Error, InvalidArgument
from shardwell.cli._output import Exit, discard_stdout, fail

# Each command and the module that defines it, which is imported only when it is needed.
_COMMANDS = {
    "init": "_devices",
    "attach": "_devices",
    "backup": "_backup",
    "restore": "_backup",
    "deploy": "_deploy",
    "snapshots": "_browse",
    "ls": "_browse",
    "cat": "_browse",
    "diff": "_browse",
    "find": "_browse",
    "mount": "_mount",
    "serve": "_mount",
    "copy": "_backup",
    "forget": "_forget",
    "gc": "_forget",
    "status": "_health",
    "scrub": "_scrub",
    "recode": "_recode",
    "key": "_keys",
    "private": "_private",
    "analyze": "_analyze",
    "plan": "_plan",
    "failure-rates": "_failure_rates",
    "survey": "_survey",
    "device": "_membership",
    "volume": "_volume",
    "vault": "_vault",
    "encode": "_shard_files",
    "decode": "_shard_files",
    "shard": "_shard_files",
    "simulate": "_simulate",
    "cpu": "_cpu",
    "tune": "_tune",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"shardwell.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command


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
