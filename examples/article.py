"""The classic OpenCL reduction tutorial's two programs: a scalar kernel and a float4 kernel."""

import numpy as np

import clreduce

ones = np.ones(8192, np.float32)
print("scalar kernel:", clreduce.sum(ones, vector=False))
print("vector kernel:", clreduce.sum(ones, vector=True))

with clreduce.to_device(np.random.default_rng(0).standard_normal(2**26, np.float32)) as large:
    print(f"\n2^26 random values on {large.device.name}:")
    for vector in (False, True):
        with clreduce.profile() as runs:
            totals = [clreduce.sum(large, vector=vector) for _ in range(5)]
        seconds = np.median([run.kernel_seconds for run in runs])
        print(f"  {runs[0].kernel}: {totals[0]!s} in {seconds * 1e3:.2f} ms")
