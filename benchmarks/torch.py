"""PyTorch's own calls, on small tensors. They run only if they are asked for."""

from typing import Any

from cuda_overhead.bench.cases import BATCH, Bench, case

from ._frameworks import load_torch, tensors

FRAMEWORK = "torch"
SLOW_BATCH = BATCH // 4  # for an iteration of three launches


def three_operations(x: Any) -> Any:
    return (x + 1).relu() * 2


def compiled(bench: Bench) -> Any:
    function = bench.once(load_torch).compile(three_operations)
    function(*bench.once(tensors, 1))
    return function


def captured(bench: Bench) -> Any:
    torch, (x,) = bench.once(load_torch), bench.once(tensors, 1)
    three_operations(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        three_operations(x)
    return graph


def linear_layer(bench: Bench) -> tuple[Any, Any]:
    torch = bench.once(load_torch)
    layer, x = torch.nn.Linear(16, 16, device="cuda"), torch.zeros(4, 16, device="cuda")
    layer(x)
    return layer, x


def new_event(bench: Bench) -> Any:
    (event := bench.once(load_torch).cuda.Event()).record()
    return event


@case(calls=1, batch=BATCH)
def add(bench: Bench) -> None:
    torch, (a, b) = bench.once(load_torch), bench.once(tensors, 2)
    for _ in bench.loop():
        torch.add(a, b)


@case(calls=1, batch=BATCH)
def add_out(bench: Bench) -> None:
    torch, (a, b, out) = bench.once(load_torch), bench.once(tensors, 3)
    for _ in bench.loop():
        torch.add(a, b, out=out)


@case(calls=1)
def empty(bench: Bench) -> None:
    torch = bench.once(load_torch)
    for _ in bench.loop():
        torch.empty(16, device="cuda")


@case(calls=1, batch=BATCH)
def linear(bench: Bench) -> None:
    layer, x = bench.once(linear_layer)
    for _ in bench.loop():
        layer(x)


@case(calls=3, batch=SLOW_BATCH)
def three_eager(bench: Bench) -> None:
    (x,) = bench.once(tensors, 1)
    for _ in bench.loop():
        three_operations(x)


@case(calls=1, batch=BATCH)
def three_compiled(bench: Bench) -> None:
    function, (x,) = bench.once(compiled), bench.once(tensors, 1)
    for _ in bench.loop():
        function(x)


@case(calls=1, batch=SLOW_BATCH)
def three_replayed(bench: Bench) -> None:
    graph = bench.once(captured)
    for _ in bench.loop():
        graph.replay()


@case(calls=1, batch=BATCH)
def event_record(bench: Bench) -> None:
    event = bench.once(new_event)
    for _ in bench.loop():
        event.record()


@case(calls=1)
def current_stream(bench: Bench) -> None:
    torch = bench.once(load_torch)
    for _ in bench.loop():
        torch.cuda.current_stream()
