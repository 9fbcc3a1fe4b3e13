"""Graphs: building, running, training and saving them. It imports `_autodiff` and the layers above it.

An `SDVariable` adds ops to a `SameDiff` graph, which a `Schedule` runs later. A graph is differentiated by running its
schedule on `_autodiff`'s tracers, so the backward walk always sees real shapes.

The optional `_formats` are built on graphs. They are loaded only to import or export a model, or for a saved graph
that holds one of their ops.
"""

from .graph import SameDiff
from .learning_rates import (
    CycleSchedule,
    ExponentialSchedule,
    FixedSchedule,
    InverseSchedule,
    ISchedule,
    MapSchedule,
    PolySchedule,
    RampSchedule,
    ScheduleType,
    SigmoidSchedule,
    StepSchedule,
)
from .training import History
from .updaters import AdaDelta, AdaGrad, Adam, AdaMax, AMSGrad, Nadam, Nesterovs, NoOp, RmsProp, Sgd
from .variable import SDVariable

__all__ = [
    "AMSGrad",
    "AdaDelta",
    "AdaGrad",
    "AdaMax",
    "Adam",
    "CycleSchedule",
    "ExponentialSchedule",
    "FixedSchedule",
    "History",
    "ISchedule",
    "InverseSchedule",
    "MapSchedule",
    "Nadam",
    "Nesterovs",
    "NoOp",
    "PolySchedule",
    "RampSchedule",
    "RmsProp",
    "SDVariable",
    "SameDiff",
    "ScheduleType",
    "Sgd",
    "SigmoidSchedule",
    "StepSchedule",
]
