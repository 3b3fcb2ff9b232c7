"""The parsers under libFuzzer, and the pipelines under ThreadSanitizer."""

import fuzzing
import pytest
from programs import run

pytestmark = pytest.mark.full


def test_no_parser_fails_but_with_an_error(tmp_path):
    """`./dev fuzz` makes a long run. A failing input is left in pytest's folder."""
    fuzzer = fuzzing.build_fuzzer(tmp_path)
    for name in fuzzing.SEEDS:
        fuzzing.add_seeds(name, tmp_path / ("tar" if name == "tar" else "disk"))
    (tmp_path / "all").mkdir()

    # libFuzzer limits its peak memory, which a child inherits from this process. A grandchild, as
    # `timeout` makes, does not.
    # By default most features are rare in a short run, and searching them takes most of it.
    limited = [
        "timeout",
        "15m",
        fuzzer,
        *fuzzing.OPTIONS,
        "-entropic_feature_frequency_threshold=15",
    ]
    for corpus, count in (("all", 40_000), ("disk", 1000), ("tar", 2000)):
        only = {} if corpus == "all" else {"SHARDWELL_FUZZ_PARSER": corpus}
        output = run(*limited, "-seed=1", f"-runs={count}", corpus, cwd=tmp_path, env=only)
        assert f"Done {count} runs" in output


def test_the_pipelines_have_no_data_race(tmp_path):
    program = fuzzing.build("threads/pipelines.cpp", tmp_path, "-fsanitize=thread")
    for name, password in (("plain", []), ("encrypted", ["secret"])):
        (tmp_path / name).mkdir()
        # This version of the sanitizer cannot start with the widest random address layouts.
        assert run("setarch", "--addr-no-randomize", program, *password, cwd=tmp_path / name) == ""
