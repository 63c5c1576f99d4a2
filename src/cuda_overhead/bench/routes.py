"""The routes that the files in benchmarks/routes declare."""

import ast
from functools import cache

from cuda_overhead.bench.model import BINDINGS, Form, Route
from cuda_overhead.support.installation import benchmarks_folder


@cache
def route_files() -> dict[Route, str]:
    """The declarations are read and not run, since importing such a file loads CUDA."""
    found = {}
    for path in benchmarks_folder().glob("routes/[!_]*.py"):
        for statement in ast.parse(path.read_bytes()).body:
            for node in (
                ast.walk(statement) if isinstance(statement, ast.Assign | ast.AnnAssign) else ()
            ):
                if isinstance(node, ast.Call) and ast.unparse(node.func) == "Route":
                    named = {str(k.arg): ast.literal_eval(k.value) for k in node.keywords}
                    found[Route(*map(ast.literal_eval, node.args), **named)] = path.stem
    return found


@cache
def routes() -> dict[str, Route]:
    every = [Route(BINDINGS, place=0, census="cuda.bindings.driver"), *route_files()]
    return {route.name: route for route in sorted(every, key=lambda r: (r.place, r.name))}


def parse_form(name: str) -> Form:
    """Read a name in a file. Brackets that hold no route's name are part of the ID."""
    case_id, _, rest = name.rpartition("[")
    form = Form(case_id, rest.removesuffix("]"))
    return form if form.route in routes() and str(form) == name else Form(name)
