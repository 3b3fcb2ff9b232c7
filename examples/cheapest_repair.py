"""Repairs that read the least: by family, around sleeping disks, and for a whole device."""

import os

import shardwell as sw

for spec in ("rs:12+4", "lrc:12+4,groups=2", "hd:12,d=4", "chain:12,d=4"):
    code = sw.Code(spec)
    print(f"{spec:18} stores {code.n / code.k:.2f}x and rebuilds block 0", end=" ")
    print(f"from {len(code.plan_repair([0]).reads)} blocks")

# Disks 1 to 4 are asleep, and waking one costs far more than reading one that spins.
code = sw.Code("xor:5,parity=7/11/29")
data = [os.urandom(4096) for _ in range(code.k)]
disks = dict(enumerate(data + code.encode_blocks(data)))
plan = code.plan_repair([4], costs=dict.fromkeys([1, 2, 3], 100))
assert plan.execute(disks) == [data[4]]
print(f"block 4 is read from disks {plan.reads}, and none is woken")

# Rebuilding a device is faster when different stripes read different devices.
code = sw.Code("hd:15,d=3")
schedule = code.recovery_schedule(0, rotated=True)
print(f"to rebuild a device of {code}, none reads over {max(schedule.load):.0%} of itself")
