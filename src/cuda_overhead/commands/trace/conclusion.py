"""What a trace comes to, in a few sentences."""

from cuda_overhead.commands.trace.devices import LONG_WAIT_NS, SHORT_WORK_NS, DeviceSummary
from cuda_overhead.commands.trace.summary import Summary
from cuda_overhead.output.phrases import share
from cuda_overhead.support.units import format_ns, format_target


def _long_waits(device: DeviceSummary) -> str:
    part = share(device.long_waits_ns / (device.waiting_share * device.span_ns))
    longest, call = format_ns(device.longest_wait_ns), device.longest_wait_call
    where = f"in one call of {call}" if call else "mostly outside CUDA calls"
    if device.long_waits == 1:
        text = f"one wait of {longest}, {where}, is {part} of the waiting"
    else:
        text = (
            f"{device.long_waits} waits of over {format_target(LONG_WAIT_NS)} are {part} of the "
            f"waiting. The longest is {longest}, {where}"
        )
    if call and "Launch" in call:
        text += ". A launch takes that long when it loads its module"
    if device.launch_bound_between_waits:
        text += ". The rest of the time it waits for launches: if that was start-up, leave it out "
        text += "with --warmup-batches"
    return text


def _verdict(device: DeviceSummary) -> str:
    if device.launch_bound:
        return "It is launch-bound"
    if not device.waits_for_cpu:
        return "It is not launch-bound"
    if device.long_waits_ns > device.waiting_share * device.span_ns / 2:
        why = _long_waits(device)
    elif device.busy_ns >= SHORT_WORK_NS * device.pieces:
        why = f"its work averages over {format_target(SHORT_WORK_NS)} a piece, so look at what "
        why += "else the CPU does"
    else:
        why = _long_waits(device) if device.long_waits else "it waited too few times to say so"
    return f"It is not launch-bound: {why}"


def _device_sentence(device: DeviceSummary, several_traces: bool) -> str:
    name = f"GPU {device.device}" + (f" of process {device.trace}" if several_traces else "")
    worked = f"Over {format_ns(device.span_ns)}, {name} worked for {format_ns(device.busy_ns)}"
    waited = f"waited for the CPU {share(device.waiting_share)} of the time"
    return f"{worked} and {waited}. {_verdict(device)}."


def conclusions(summary: Summary) -> list[str]:
    several = any(device.trace for device in summary.devices)
    texts = [_device_sentence(device, several) for device in summary.devices]
    texts = texts or ["The trace holds no GPU work."]
    texts += [] if summary.ranges else ["It holds no NVTX range."]
    if rate := summary.items_per_second:
        texts.append(
            f"Batches: {summary.batches}. Items: {summary.items}, at {rate:,.1f} a second."
        )
    return texts
