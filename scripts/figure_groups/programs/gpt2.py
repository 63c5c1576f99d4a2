"""GPT-2, timing itself. It writes a step's mean time, and that of fixed work beside the steps."""

import contextlib
import json
import sys
import time
from pathlib import Path
from statistics import mean, median

import torch
from transformers import GPT2Config, GPT2LMHeadModel

FIXED_WORK = json.dumps([{"name": str(n), "values": [n, n / 3]} for n in range(200)])
with torch.device("cuda"):
    model = GPT2LMHeadModel(GPT2Config()).eval()
    tokens = torch.zeros(1, 32, dtype=torch.long)


def step() -> None:
    with torch.no_grad():
        model(tokens)


steps, fixed, is_traced = [], [], len(sys.argv) > 2
tracer = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], with_stack=True)
with tracer if is_traced else contextlib.nullcontext():
    for _ in range(40 if is_traced else 600):
        began = time.perf_counter_ns()
        step()
        steps.append(time.perf_counter_ns() - began)
        json.loads(FIXED_WORK)
        began = time.perf_counter_ns()
        json.loads(FIXED_WORK)
        fixed.append(time.perf_counter_ns() - began)
usual = [ns for ns in fixed if ns < 3 * median(fixed)]  # without garbage collections
Path(sys.argv[1]).write_text(f"{mean(steps[5:])} {mean(usual)}")
