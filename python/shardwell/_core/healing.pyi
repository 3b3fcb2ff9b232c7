from shardwell._arguments import ProgressCallback
from shardwell._core.store import Store
from shardwell._store.results.healing import RecodeReport, ScrubReport, UpgradeReport

def scrub(
    store: Store,
    repair: bool,
    quick: bool,
    missing: bool,
    part: tuple[int, int],
    resume: bool,
    one_device_at_a_time: bool,
    observer: ProgressCallback | None,
    /,
) -> ScrubReport: ...
def recode(
    store: Store,
    code: bytes | None,
    strong_code: bytes | None,
    inner_parity: bytes | None,
    shared: float,
    allow_weaker: bool,
    dry_run: bool,
    observer: ProgressCallback | None,
    /,
) -> RecodeReport: ...
def upgrade(
    store: Store,
    format: tuple[int | None, int | None, bool | None],
    observer: ProgressCallback | None,
    /,
) -> UpgradeReport: ...
