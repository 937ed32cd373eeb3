"""Cycle estimates for Cortex-M0, M3 and M4, from the tables in Arm's reference manuals.

The tables assume memory with no wait states. Where they give a range, the middle is used.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from capstone import CS_ARCH_ARM, CS_MODE_MCLASS, CS_MODE_THUMB, CS_MODE_V8, Cs, CsInsn
from capstone.arm import ARM_OP_MEM, ARM_OP_REG

REFILL = 2  # added to any instruction that changes the flow

LOADS = {"ldr", "ldrb", "ldrh", "ldrsb", "ldrsh"}
STORES = {"str", "strb", "strh"}
MULTIPLES = {"ldm", "ldmdb", "stm", "stmdb", "push", "pop"}
FLOAT_MULTIPLES = {"vldmia", "vldmdb", "vstmia", "vstmdb", "vpush", "vpop"}
FLOAT_CHAINED = {"vmla", "vmls", "vnmla", "vnmls", "vfma", "vfms", "vfnma", "vfnms"}
FLOAT_ARITHMETIC = {"vadd", "vsub", "vmul", "vnmul", "vdiv", "vsqrt", "vcvt"} | FLOAT_CHAINED


@dataclass(frozen=True)
class Timing:
    """One core's table. Instructions that it does not list take one cycle."""

    cycles: Mapping[str, int] = field(default_factory=dict)
    overlaps_memory: bool = True

    def straight_line(self, code: Sequence[CsInsn]) -> int:
        """Cycles for instructions run in order, without the refill after a final branch."""
        previous = [None, *code[:-1]]
        return sum(self._cost(now, before) for now, before in zip(code, previous, strict=True))

    def _cost(self, now: CsInsn, before: CsInsn | None) -> int:
        name = now.insn_name()
        if name in MULTIPLES | FLOAT_MULTIPLES:
            has_base = not name.endswith(("push", "pop"))
            cycles = 1 + _words(now) - has_base
        elif name in LOADS | STORES:
            cycles = 1 if self.overlaps_memory and _overlaps(now, before) else 2
        elif name in ("vldr", "vstr"):
            cycles = 1 + _words(now)
        elif name == "vmov" and len(now.operands) > 2:
            cycles = 2
        else:
            cycles = self.cycles.get(name, 1)
        return cycles + _waits_for_float(now, before)


_THUMB2 = {"ldrd": 3, "strd": 3, "sdiv": 7, "udiv": 7, "tbb": 2, "tbh": 2}
TIMINGS = {
    "cortex-m0": Timing({"bl": 2}, overlaps_memory=False),  # with the one-cycle multiplier
    "cortex-m3": Timing(
        _THUMB2 | {"mla": 2, "mls": 2, "smull": 4, "umull": 4, "smlal": 5, "umlal": 5}
    ),
    "cortex-m4": Timing(_THUMB2 | {"vdiv": 14, "vsqrt": 14} | dict.fromkeys(FLOAT_CHAINED, 3)),
}


def decode(code: bytes, address: int = 0) -> list[CsInsn]:
    """Disassemble Thumb code, all of it."""
    decoder = Cs(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS | CS_MODE_V8)
    decoder.detail = True
    instructions = list(decoder.disasm(code, address))
    decoded = sum(instruction.size for instruction in instructions)
    if decoded != len(code):
        raise ValueError(f"cannot decode the instruction at {address + decoded:#x}")
    return instructions


Block = tuple[int, int]  # address and size of a run of instructions with no branch inside


def counter(
    read: Callable[[int, int], bytes], timing: Timing | None
) -> Callable[[Sequence[Block]], tuple[int, int]]:
    """Return a function from one call's blocks to its instructions and cycles (0 if untimed)."""

    @cache
    def cost(block: Block) -> tuple[int, int]:
        code = decode(read(*block), block[0])
        return len(code), timing.straight_line(code) if timing else 0

    def count(blocks: Sequence[Block]) -> tuple[int, int]:
        instructions, cycles = map(sum, zip(*map(cost, blocks), strict=True))
        jumps = 1 + sum(start + size != to for (start, size), (to, _) in pairwise(blocks))
        return instructions, cycles + REFILL * jumps if timing else 0

    return count


def _words(instruction: CsInsn) -> int:
    registers = [instruction.reg_name(o.reg) for o in instruction.operands if o.type == ARM_OP_REG]
    return sum(2 if name.startswith("d") else 1 for name in registers)


def _overlaps(now: CsInsn, before: CsInsn | None) -> bool:
    """A store at a constant offset, or an access behind a load that does not give its address."""
    address = next(o.mem for o in now.operands if o.type == ARM_OP_MEM)
    if now.insn_name() in STORES and not address.index:
        return True
    if before is None or before.insn_name() not in LOADS:
        return False
    return before.operands[0].reg not in (address.base, address.index)


def _waits_for_float(now: CsInsn, before: CsInsn | None) -> bool:
    """Float arithmetic takes a cycle longer if the next instruction uses its result."""
    if before is None or before.insn_name() not in FLOAT_ARITHMETIC:
        return False
    sources = now.operands[1:] if now.insn_name() in FLOAT_ARITHMETIC else now.operands
    return any(o.type == ARM_OP_REG and o.reg == before.operands[0].reg for o in sources)
