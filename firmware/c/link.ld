/* The regions are oversized so that any program links; the builder then checks the fit and can
 * say how many bytes are needed. */
MEMORY {
    FLASH (rx) : ORIGIN = $flash, LENGTH = 128M
    RAM (rw)   : ORIGIN = $ram, LENGTH = 128M
}
PHDRS { text PT_LOAD; data PT_LOAD; bss PT_NULL; }
ENTRY(reset_handler)
flash_start = $flash;
stack_top = $ram_end;

SECTIONS {
    .text : { KEEP(*(.vectors)) KEEP(*(.more_vectors))
              *(.text .text.* .rodata .rodata.* .srodata*) . = ALIGN(16); } > FLASH :text
    .data : { data_start = .; *(.data .data.* .sdata*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH :data
    .bss (NOLOAD) : { bss_start = .; *(.bss .bss.* .sbss* COMMON) . = ALIGN(4); bss_end = .; } > RAM :bss
    data_load = LOADADDR(.data);
    /DISCARD/ : { *(*.exidx* *.extab* .eh_frame*) }
}
