"""Tests that an audit reports every file, and that a stale index or a wrong path loses none."""

import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.in_process import invoke_json
from support.vaults import DATA, archive_paths, is_clean, make_vault

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_an_audit_names_a_file_that_the_index_has_lost():
    other = make_vault().put("other", b"x")
    Path("v/files", other.id).unlink()
    assert invoke_json("vault audit v", status=3)["unlisted"] == ["other"]
    invoke_json("vault recover v")
    assert invoke_json("vault audit v")["unlisted"] == []


@pytest.mark.parametrize(
    "change",
    [
        lambda vault: vault.put("third", b""),
        lambda vault: vault.remove("the-name"),
        lambda vault: vault.audit(repair=True),
    ],
    ids=["put", "remove", "repair"],
)
def test_a_copy_of_the_index_from_the_middle_of_a_put_does_not_delete_that_file(change):
    make_vault()

    class Copying(sw.DirectoryDevice):
        def put(self, name, data):
            if not Path("copy").exists():
                shutil.copytree("v", "copy")
            super().put(name, data)

    sw.Vault.open("v", open_device=Copying).put("other", DATA)
    copy = sw.Vault.open("copy")
    change(copy)
    assert copy.get("other") == DATA
    assert is_clean(copy.audit())


@pytest.mark.parametrize("archives", [[], archive_paths()])
def test_recovery_does_not_write_over_another_file_named_vault(archives):
    make_vault()
    Path("bin").mkdir()
    Path("bin/vault").write_text("#!/bin/sh\n")
    with pytest.raises(sw.Error, match="which is not a vault's"):
        sw.Vault.recover("bin", archives)
    assert {path.name: path.read_text() for path in Path("bin").iterdir()} == {
        "vault": "#!/bin/sh\n"
    }


def test_relative_paths_outlast_a_change_of_folder(tmp_path):
    class Wandering(sw.DirectoryDevice):
        def get(self, *arguments):
            os.chdir(tmp_path / "elsewhere")
            return super().get(*arguments)

    make_vault()
    Path("elsewhere").mkdir()
    sw.Vault.open("v", open_device=Wandering).save("the-name", "out")
    assert (tmp_path / "out").read_bytes() == DATA
    os.chdir(tmp_path)
    assert len(sw.Vault.recover("v", open_device=Wandering).files) == 1
    assert not list(Path().iterdir())
