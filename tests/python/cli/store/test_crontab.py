"""Runs the crontab from the backup guide for sixty simulated nights, with many faults."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import shardwell as sw
from support.clocks import clock_at
from support.commands import TIMEOUT_SECONDS, run
from support.files import noise, write_tree
from support.stores import DEVICES

GUIDE = Path(__file__).resolve().parents[4] / "docs/guides/backups.md"
START = datetime.now().replace(hour=0, minute=0, second=0) + timedelta(days=1)

# The source is unmounted for longer than the 30 days of snapshots that the crontab keeps.
UNMOUNTED = range(8, 42)
WRONG_CLOCKS = {
    4: datetime(2020, 1, 1),
    5: datetime(2020, 1, 2),
    20: datetime(2090, 1, 1),
    44: datetime(1980, 1, 1),
}
DEAD_DISK = range(47, 53)
# The administrator forgets the snapshot of 2090, as the mail has asked each day.
FUTURE_FORGOTTEN = 45
ALL_IS_WELL = set(range(60)) - {*UNMOUNTED, *WRONG_CLOCKS, *DEAD_DISK, *range(20, FUTURE_FORGOTTEN)}


def jobs():
    """Yields the hour, the weekday and the command of each line in the guide's crontab."""
    (table,) = re.findall(r"```crontab\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    for line in table.splitlines():
        _, hour, _, _, weekday, command = line.split(maxsplit=5)
        yield int(hour), weekday, command.replace(r"\%", "%")


def mail_of(day):
    """Run a day's jobs as cron would, and return all that they print."""
    mail = ""
    for hour, weekday, command in jobs():
        if weekday in ("*", f"{day:%w}"):
            environment = clock_at(day + timedelta(hours=hour))
            environment |= {"HOME": os.getcwd(), "PATH": f"{os.getcwd()}/bin:/usr/bin:/bin"}
            # The first process removes libfaketime's shared memory as it exits. A shell does not.
            job = ["timeout", "--verbose", str(TIMEOUT_SECONDS), "sh", "-c", command]
            done = subprocess.run(job, env=environment, capture_output=True, text=True)
            mail += done.stdout + done.stderr
    return mail


@pytest.fixture
def growing_log(scratch):
    """Yields an event. While it is set, work/app.log keeps growing, even during a backup."""
    is_on, is_over = threading.Event(), threading.Event()
    log = write_tree("work", {"app.log": b"a line\n" * 300_000}) / "app.log"

    def append(file):
        while not is_over.wait(0.0005):
            if is_on.is_set():
                file.write(b".")

    with log.open("ab", buffering=0) as file:
        writer = threading.Thread(target=append, args=[file])
        writer.start()
        yield is_on
        is_over.set()
        writer.join()


@pytest.mark.full
def test_sixty_nights_lose_nothing_keep_thinning_and_are_silent_only_when_all_is_well(
    growing_log, mount_tmpfs
):
    command = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m shardwell "$@"\n'
    (write_tree("bin", {"shardwell": command.encode()}) / "shardwell").chmod(0o755)
    for device in DEVICES:
        mount_tmpfs(device, "64m")
    store = sw.Store.create("store", [f"{device}/store" for device in DEVICES])
    files = {}
    for night in range(60):
        day = START + timedelta(days=night)
        if night == UNMOUNTED.start:
            os.rename("work", "unmounted")
            write_tree("work", {"stray.log": b"written to the bare mount point"})
        elif night == UNMOUNTED.stop:
            shutil.rmtree("work")
            os.rename("unmounted", "work")
        elif night == FUTURE_FORGOTTEN:
            store.forget(store.snapshots()[-1])
        elif night == DEAD_DISK.start:
            shutil.rmtree("disk2/store")
        elif night == DEAD_DISK.stop:
            run("device", "replace", "store", "2", "disk2/new", env=clock_at(day))
        if night not in UNMOUNTED:
            files[f"photo {night}"] = noise(20_000, night)
            write_tree("work", {f"photo {night}": files[f"photo {night}"]})
            growing_log.set()

        mail = mail_of(WRONG_CLOCKS.get(night, day))

        growing_log.clear()
        if night not in ALL_IS_WELL:
            assert mail, night
        elif any(night - 7 <= wrong < night for wrong in WRONG_CLOCKS):
            # The part that was scrubbed under a wrong clock counts only after its next turn.
            assert all("scrub" in line for line in mail.splitlines()), (night, mail)
        else:
            assert mail == "", (night, mail)
        snapshots = store.snapshots()
        fullest = max(snapshots, key=lambda snapshot: snapshot.files)
        assert {name: store.cat(fullest, name) for name in files} == files, night
        # Thirty days, the last whole copy, and those that wrong clocks dated.
        assert len(snapshots) <= 31 + len(WRONG_CLOCKS), night
    assert (
        min(snapshot.time for snapshot in snapshots if snapshot.time.year > 2020).date()
        > (START + timedelta(days=25)).date()
    )
    assert not store.scrub().damage
