"""The clock, pin and baud settings that QEMU ignores, run against plain registers."""

import pytest

from lobekit.firmware.board import load_board
from lobekit.firmware.image import build

RCC_CR, RCC_PLLCFGR, RCC_CFGR, FLASH_ACR = 0x40023800, 0x40023804, 0x40023808, 0x40023C00


def bits(word, first, count):
    return word >> first & (2**count - 1)


@pytest.fixture
def started(needs, tmp_path):
    """The registers after uart_start(115200). `react` plays the chip's part in each write."""
    needs("arm-none-eabi-gcc", "unicorn")
    from lobekit.firmware.unicorn_core import Machine

    def start(name, registers, react=lambda address, value: value):
        board, main = load_board(name), tmp_path / "main.c"
        main.write_text('#include "uart.h"\nint main(void) { uart_start(115200); return 0; }')
        image = build(board, [main, board.driver], tmp_path / "main.elf")
        memories = (range(memory.origin, memory.end) for memory in (board.flash, board.ram))
        machine, base = Machine(image.elf, board.core.unicorn_model, *memories), 0x40000000

        def read(cpu, offset, size, _):
            return registers.get(base + offset, 0)

        def write(cpu, offset, size, value, _):
            registers[base + offset] = react(base + offset, value)

        machine.cpu.mmio_map(base, 0x10001000, read, None, write, None)
        machine.cpu.emu_start(machine.entry, 0, count=100_000)
        assert machine.status == 0
        return registers

    return start


def test_the_stm32_runs_at_168_mhz_within_its_limits(started):
    registers, latency_at_switch = {RCC_CR: 0x83, RCC_PLLCFGR: 0x24003010}, []

    def react(address, value):
        if address == RCC_CR:
            return value | bits(value, 24, 1) << 25  # the PLL locks
        if address == RCC_CFGR and value & 3:
            latency_at_switch.append(bits(registers[FLASH_ACR], 0, 3))
            return value | (value & 3) << 2  # the switch is made
        return value

    started("netduinoplus2", registers, react)
    pll, buses = registers[RCC_PLLCFGR], registers[RCC_CFGR]
    vco_input = 16e6 / bits(pll, 0, 6)
    core = vco_input * bits(pll, 6, 9) / (2 + 2 * bits(pll, 16, 2))
    apb1, apb2 = (core / 2 ** (bits(buses, first, 3) - 3) for first in (10, 13))
    assert 1e6 <= vco_input <= 2e6 and bits(pll, 22, 1) == 0
    assert (core, apb1, apb2, latency_at_switch) == (168e6, 42e6, 84e6, [5])
    assert apb2 / registers[0x40011008] == pytest.approx(115200, rel=0.002)
    assert (registers[0x40023830], registers[0x40023844]) == (2, 16)  # port B's, USART1's clock
    assert (registers[0x40020400], registers[0x40020420]) == (0xA000, 0x77000000)  # PB6, PB7: AF7


def test_the_microbit_starts_its_crystal_and_uses_the_usb_pins(started):
    registers = started("microbit", {0x40000100: 1})
    assert registers[0x40000000] == 1
    assert registers[0x40002524] == 0x01D7E000  # Nordic's value for 115200 baud
    assert (registers[0x4000250C], registers[0x40002514]) == (24, 25)
    assert registers[0x50000508] == 1 << 24  # the line idles high
