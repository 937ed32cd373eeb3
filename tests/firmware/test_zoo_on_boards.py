"""Every estimator of each family of the zoo, on every board where it fits.

By default each meets each set of kernels once, taking the boards and the formats in turn.
LOBEKIT_BOARDS=all runs every estimator in both formats on every board.
"""

import os
import pkgutil
from functools import cache
from importlib import import_module

import numpy as np
import pytest
import zoo
from zoo import DEVICE_FORMATS, build, rough_signal

from lobekit import generate
from lobekit.codegen.targets import TARGETS
from lobekit.device import connect
from lobekit.firmware.board import BOARDS, load_board
from lobekit.firmware.image import DoesNotFitError
from lobekit.folder import enough_samples
from lobekit.metrics import laplace_mixture
from lobekit.verification import verify

RENODE = [board for board in BOARDS if load_board(board).renode]
RENODE_ROWS = 200  # its serial line is slow, and `verify` has already checked all the rows
ON_EVERY_ARM_BOARD = ("LCA", "CCIPCA", "Infomax")  # in test_bit_exactness.py
BY_KERNELS = {}
for each in dict.fromkeys([*RENODE, *BOARDS]):
    BY_KERNELS.setdefault(TARGETS[load_board(each).core.name].kernels, []).append(each)


def cases():
    firsts = {}
    for family in pkgutil.iter_modules(zoo.__path__):
        for name, (estimator, inputs, _) in import_module(f"zoo.{family.name}").MODELS.items():
            if inputs > 1:
                firsts.setdefault((estimator, family.name), name)
    for i, ((estimator, _), name) in enumerate(firsts.items()):
        if os.environ.get("LOBEKIT_BOARDS") == "all":
            yield from ((name, dtype, board) for dtype in DEVICE_FORMATS for board in BOARDS)
            continue
        boards = [
            alike[i % len(alike)]
            for kernels, alike in BY_KERNELS.items()
            if not (kernels and estimator in ON_EVERY_ARM_BOARD)
        ]
        yield from ((name, DEVICE_FORMATS[(i + j) % 2], board) for j, board in enumerate(boards))


@cache
def lesson(name):
    """Rows to train on, long enough for a whole job to calibrate, and rows to go on with."""
    model = build(name, "f32")
    inputs, count = model.n_features_in_, enough_samples(model, 600)
    training = max(5 * count, int(40 * (model.sample_rate or 0)))
    calm = laplace_mixture(inputs, training + count, seed=0)[0]
    return calm[:training], np.vstack([calm[training:], rough_signal(inputs, 40)])


@pytest.mark.parametrize(("name", "dtype", "board"), list(cases()))
def test_the_board_gives_pythons_bits(needs, tmp_path, name, dtype, board):
    family = load_board(board).core.architecture
    needs(family.gcc[0], family.qemu[0], *["renode"] * (board in RENODE))
    training, rows = lesson(name)
    model = build(name, dtype).partial_fit(training)
    folder = generate(model, tmp_path, target=load_board(board).core.name)
    try:
        result = verify(folder, board, rows)
        assert result, str(result)
        if board not in RENODE:
            return
        rows = rows[:RENODE_ROWS]
        with connect(folder, emulate=board, timeout=60) as device:
            assert device.stream_raw(rows).tobytes() == model.stream_raw(rows).tobytes()
            device.save()
            device.reboot()
            assert device.pull().to_bytes() == model.to_bytes()
    except DoesNotFitError as error:
        assert board == "microbit", error  # which has 16 KB
        pytest.skip(str(error))
