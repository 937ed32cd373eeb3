"""The clock, pin and baud settings that QEMU ignores, run against plain registers."""

from dataclasses import replace

import pytest

from lobekit.firmware.board import load_board
from lobekit.firmware.image import build
from lobekit.firmware.tools import ToolError

RCC_CR, RCC_PLLCFGR, RCC_CFGR, FLASH_ACR = 0x40023800, 0x40023804, 0x40023808, 0x40023C00
FLASH_KEYR, FLASH_SR, FLASH_CR = 0x40023C04, 0x40023C0C, 0x40023C10


def bits(word, first, count):
    return word >> first & (2**count - 1)


@pytest.fixture
def started(needs, tmp_path):
    """The registers after uart_start(115200). `react` plays the chip's part in each write."""
    needs("arm-none-eabi-gcc", "unicorn")
    from lobekit.firmware.unicorn_core import Machine

    def start(name, registers, react=lambda address, value: value, then="0"):
        board, main = load_board(name), tmp_path / "main.c"
        headers = "".join(f'#include "{part}.h"\n' for part in ("uart", "flash", "timer"))
        main.write_text(f"{headers}int main(void) {{ uart_start(115200); return {then}; }}")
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


def stm32(started, board, then="0"):
    """Its registers, its three clocks, and the wait states when it switched to the PLL."""
    registers = {RCC_CR: 0x83, RCC_PLLCFGR: 0x24003010, FLASH_CR: 1 << 31, "erased": []}
    latency_at_switch, keys = [], []

    def react(address, value):
        if address == RCC_CR:
            return value | bits(value, 24, 1) << 25  # the PLL locks
        if address == RCC_CFGR and value & 3:
            latency_at_switch.append(bits(registers[FLASH_ACR], 0, 3))
            return value | (value & 3) << 2  # the switch is made
        if address == FLASH_KEYR:
            keys.append(value)
        if address == FLASH_CR and bits(value, 16, 1):
            assert keys[-2:] == [0x45670123, 0xCDEF89AB]
            registers["erased"].append((bits(value, 0, 3), bits(value, 3, 5), bits(value, 8, 2)))
        return 0 if address == FLASH_SR else value

    started(board, registers, react, then)
    pll, buses = registers[RCC_PLLCFGR], registers[RCC_CFGR]
    vco_input = 16e6 / bits(pll, 0, 6)
    vco = vco_input * bits(pll, 6, 9)
    assert 1e6 <= vco_input <= 2e6 and bits(pll, 22, 1) == 0
    assert 192e6 <= vco <= 432e6 and vco / bits(pll, 24, 4) <= 48e6
    core = vco / (2 + 2 * bits(pll, 16, 2))
    apb1, apb2 = (core / 2 ** max(0, bits(buses, first, 3) - 3) for first in (10, 13))
    return registers, (core, apb1, apb2), latency_at_switch


@pytest.mark.parametrize(
    ("clocks", "wait_states"),
    [((168e6, 42e6, 84e6), 5), ((84e6, 42e6, 84e6), 2), ((25e6, 25e6, 25e6), 0)],
)
def test_the_stm32_runs_at_its_clock_hz_within_its_limits(started, clocks, wait_states):
    board = replace(load_board("netduinoplus2"), clock_hz=int(clocks[0]))
    registers, *found = stm32(started, board)
    assert found == [clocks, [wait_states]]
    assert clocks[2] / registers[0x40011008] == pytest.approx(115200, rel=0.002)
    assert (registers[0x40023830], registers[0x40023844]) == (2, 16)  # port B's, USART1's clock
    assert (registers[0x40020400], registers[0x40020420]) == (0xA000, 0x77000000)  # PB6, PB7: AF7


def test_a_clock_that_the_stm32_cannot_make_is_refused(started):
    with pytest.raises(ToolError, match="from 24 to 168"):
        stm32(started, replace(load_board("netduinoplus2"), clock_hz=180_000_000))


def test_the_nucleo_uses_its_usb_pins_and_erases_only_its_last_sectors(started):
    erases = "flash_erase(0x08040000, 256) + flash_erase(0x08060000, 0x20000)"
    then = f"{erases} + !flash_erase(0x08050000, 256) + (timer_start() != 5000000)"
    registers, *found = stm32(started, "nucleo-f411re", then)
    assert found == [(100e6, 25e6, 50e6), [3]]
    assert bits(registers[0x40007000], 14, 2) == 3  # the regulator's scale 1, for over 84 MHz
    assert 25e6 / registers[0x40004408] == pytest.approx(115200, rel=0.002)
    assert (registers[0x40020000], registers[0x40020020]) == (0xA0, 0x7700)  # PA2, PA3: AF7
    assert registers["erased"] == [(2, 6, 2), (2, 7, 2)]  # sector erase, its number, 32 bits
    assert (registers[FLASH_CR], registers[FLASH_ACR]) == (1 << 31, 0x603)  # locked, caches on


def test_the_nrf52840_erases_pages_of_4_kb(started):
    registers, erased = {0x40000100: 1, 0x4001E400: 1}, []

    def react(address, value):
        if address == 0x4001E508:
            erased.append((value, registers[0x4001E504]))
        return value

    started("nrf52840-dk", registers, react, "flash_erase(0xC0000, 4097)")
    assert (erased, registers[0x4001E504]) == ([(0xC0000, 2), (0xC1000, 2)], 0)
    assert (registers[0x4000250C], registers[0x40002514]) == (6, 8)


def test_the_microbit_starts_its_crystal_and_uses_the_usb_pins(started):
    registers = started("microbit", {0x40000100: 1})
    assert registers[0x40000000] == 1
    assert registers[0x40002524] == 0x01D7E000  # Nordic's value for 115200 baud
    assert (registers[0x4000250C], registers[0x40002514]) == (24, 25)
    assert registers[0x50000508] == 1 << 24  # the line idles high
