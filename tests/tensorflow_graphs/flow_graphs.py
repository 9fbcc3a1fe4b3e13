"""Building branches, loops and functions in GraphDefs, node for node as TensorFlow does."""

import numpy as np
from graph_defs import add, constant, new_graph
from op_examples import as_tensor


def node(graph, op, *inputs, **attributes):
    """Add a node with a new name. An input that is not a name becomes a constant."""
    names = [x if isinstance(x, str) else constant(graph, f"c{len(graph.node)}", as_tensor(x)) for x in inputs]
    return add(graph, op, f"{op.strip('_')}{len(graph.node)}", *names, **attributes)


def inside(graph, pivot, value):
    """A constant of the branch or the loop that `pivot` is in."""
    name = constant(graph, f"c{len(graph.node)}", as_tensor(value))
    graph.node[-1].input.append(f"^{pivot}")
    return name


def cond(graph, predicate, if_true, if_false, *inputs):
    """Each branch takes its pivot and the switched inputs, and returns a list."""
    pivots, alias = node(graph, "Switch", predicate, predicate), node(graph, "Identity", predicate)
    switches = [node(graph, "Switch", x, alias) for x in inputs]
    false, true = (
        body(node(graph, "Identity", f"{pivots}:{way}"), *(f"{switch}:{way}" for switch in switches))
        for way, body in enumerate((if_false, if_true))
    )
    return [node(graph, "Merge", *pair) for pair in zip(false, true, strict=True)]


def while_loop(graph, condition, body, state, outer=()):
    """Both functions take a pivot, the state and the `outer` values."""
    frame = f"frame{len(graph.node)}"
    entered = [node(graph, "Enter", x, frame_name=frame, is_constant=True) for x in outer]
    merges = [
        node(graph, "Merge", node(graph, "Enter", x, frame_name=frame), f"{frame}/next{place}")
        for place, x in enumerate(state)
    ]
    holds = node(graph, "LoopCond", condition(merges[0], *merges, *entered))
    switches = [node(graph, "Switch", merge, holds) for merge in merges]
    current = [node(graph, "Identity", f"{switch}:1") for switch in switches]
    for place, x in enumerate(body(current[0], *current, *entered)):
        add(graph, "NextIteration", f"{frame}/next{place}", x)
    return [node(graph, "Exit", switch) for switch in switches]


def counted_loop(graph, limit, body, state, outer=(), first=0):
    """`body` takes a pivot, the turn's number, the state and the `outer` values."""

    def turn(pivot, count, *rest):
        return [node(graph, "AddV2", count, inside(graph, pivot, 1)), *body(pivot, count, *rest[:-1])]

    return while_loop(
        graph, lambda _, count, *rest: node(graph, "Less", count, rest[-1]), turn, [first, *state], [*outer, limit]
    )[1:]


def function(graph, name, count, body):
    """Add a function of `count` parameters. `body` takes a graph and those, and returns a list."""
    scratch, proto = new_graph(), graph.library.function.add()
    proto.signature.name = name
    parameters = [proto.signature.input_arg.add(name=f"p{place}").name for place in range(count)]

    def spelled(tensor):
        if tensor in parameters or tensor.startswith("^") or tensor.count(":") == 2:
            return tensor
        return "{}:output:{}".format(*f"{tensor}:0".split(":"))

    for place, result in enumerate(body(scratch, *parameters)):
        proto.ret[proto.signature.output_arg.add(name=f"r{place}").name] = spelled(result)
    for each in scratch.node:
        each.input[:] = map(spelled, list(each.input))
        proto.node_def.append(each)
    return name


def calling(graph, op, *inputs, branches=(), **functions):
    """Add a node whose attributes name functions."""
    name = node(graph, op, *inputs)
    for key, called in functions.items():
        graph.node[-1].attr[key].func.name = called
    for called in branches:
        graph.node[-1].attr["branches"].list.func.add(name=called)
    return name


def assert_gradients(sd, name, feeds, wanted):
    """Against central differences, in a random direction."""
    rng = np.random.default_rng(0)
    loss = (sd[name] * rng.normal(size=sd[name].eval(feeds).shape)).sum()
    for key, gradient in sd.calculate_gradients(feeds, wanted, loss=loss).items():
        value, step = feeds[key] if key in feeds else sd[key].value, rng.normal(size=gradient.shape) * 1e-6
        ahead, behind = (loss.eval({**feeds, key: value + sign * step}) for sign in (1, -1))
        assert ahead != behind and np.isclose(np.sum(gradient * step), (ahead - behind) / 2, rtol=1e-5, atol=0)
