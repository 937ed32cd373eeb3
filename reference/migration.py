"""Takes over models and checkpoints of format version 1, whose layouts are recorded here."""

import json
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from lobekit.reference.formats import Format
from lobekit.reference.novelty import Novelty
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.stage import Field, Settings, State

_SIGNALS = {"Reducer": "reduced", "Whitener": "white", "Narrow": "white", "Cleaner": "cleaned"}
_LEARNERS = ("Ica", "Lca", "Infomax", "Ccipca")


def upgrade_pipeline(description: dict[str, Any]) -> Pipeline:
    """Version 1 stages formed a chain, and their signals had no names."""
    stages, white = [], "channels"
    for old in description["stages"]:
        kind, stage = old["class"], Settings.restore(old)
        if kind == "CcipcaWhitener":
            kind = "Ccipca" if old is description["stages"][-1] else "Whitener"
        reads = ("components", "channels") if kind == "Cleaner" else ()
        gives = "components" if kind in _LEARNERS else _SIGNALS.get(kind)
        stages.append(replace(stage, reads=reads, gives=gives))
        white = "white" if gives == "white" else white
        if kind == "Lca":
            wiring: Any = {"reads": (white, "components"), "gives": "novelty"}
            stages.append(Novelty(stage.inputs, stages[-1], **wiring))
    output = "cleaned" if kind == "Cleaner" else "components"
    return Pipeline(description["dtype"], tuple(stages), output)


def upgrade_state(pipeline: Pipeline, fingerprint: int, data: bytes) -> State:
    """Today's state from the bytes of a version 1 state, or None if they are another model's."""
    f, stages = pipeline.format, [s for s in pipeline.stages if not isinstance(s, Novelty)]
    settings = [
        {key: value for key, value in stage.describe().items() if key not in ("reads", "gives")}
        for stage in stages
    ]
    description = {"class": "Pipeline", "dtype": pipeline.dtype, "stages": settings}
    if fingerprint != zlib.crc32(json.dumps(description, sort_keys=True).encode()):
        return None
    parts = [(stage.name, _fields(f, old)) for stage, old in zip(stages, settings, strict=True)]
    layout = np.dtype([("frozen", "<u4"), *(part for part in parts if part[1])], align=True)
    if len(data) != layout.itemsize:
        return None
    record, state = np.frombuffer(data, layout).reshape(()), pipeline.blank()
    old = {name: {field[0]: record[name][field[0]] for field in fields} for name, fields in parts}
    state["frozen"] = record["frozen"]
    for stage, part in pipeline.parts(state):
        for name, _, shape in stage.fields(f):
            if name in old.get(stage.name, ()) and old[stage.name][name].shape == shape:
                part[name] = old[stage.name][name]
    for stage, part in pipeline.parts(state):
        stage.upgrade(f, part, old)
    return state


def _fields(f: Format, stage: dict[str, Any]) -> list[Field]:
    kind, k, c = stage["class"], stage["inputs"], stage.get("components", 0)

    def each(type_: Any) -> Any:
        return lambda names, *shape: [(name, type_, shape) for name in names.split()]

    real, count, signed = each(f.real), each(np.uint32), each(np.int32)
    unmixer = real("columns", k, k) + real("gains", k) + count("turn taut")
    whitener = unmixer + count("age") + real("previous", k) + count("tick shock")
    whitener += real("energy roughness level lag strain")
    ica = whitener + real("sharpness median line slope newton", k)
    ica += real("drift last_drift", min(k, 32)) + real("step fit_rate maturity window haste")
    ica += real("epoch same other best strongest spread best_spread") + count("taught adult")
    ccipca = real("vectors", c, k) + real("variances carries gains", c + 2) + count("age turn")
    ccipca += signed("strain") + count("spikes spiking")
    if kind == "Infomax":
        block = real("gradient", k, k) + count("gathered") if stage["block"] > 1 else []
        return (
            unmixer + real("sizes powers drift last_drift", k) + block + count("age tick started")
        )
    if kind == "Cleaner":
        matrices = real("mixing carry" if f.fixed else "mixing", k, stage["channels"])
        return count("excluded", k) + matrices + real("cooling" if k < stage["channels"] else "")
    if kind == "Lca":
        lobes = real("lobes", k, c) + real("lengths", c)
        lobes = signed("masses forgetting", c) + signed("lobes", c, k) if f.fixed else lobes
        fields = count("settled") + count("hits", c) + lobes + count("vacant")
        if upkeep := stage["upkeep"]:
            by_share = upkeep["eliminate"] or c > k * (1 if stage["symmetric"] else 2)
            fields += count("reviewing") + count("tries", c)
            fields += count("marks", c) if by_share else count("progress")
            if not upkeep["eliminate"]:
                fields += (
                    count("watched", c) + real("seen", c) + signed("runs", c) + count("alarms")
                )
        return fields + real("threshold")
    memories = "previous lag band lag_carry band_carry" if f.fixed else "previous lag band"
    return {
        "Widen": count("saturations"),
        "Narrow": [],
        "Filter": count("primed") + real(memories, k),
        "Centre": count("age") + real("mean carry peak", k) + signed("run", k),
        "Whitener": whitener,
        "Ica": ica,
        "Ccipca": ccipca,
        "Reducer": real("basis", c, k) + ccipca,
        "CcipcaWhitener": ccipca + real("scales", c),
    }[kind]
