/* Code, constants and variables each get pages of their own, so that no data can be run. */
PHDRS {
  code PT_LOAD FLAGS(5);
  constants PT_LOAD FLAGS(4);
  variables PT_LOAD FLAGS(6);
}
SECTIONS {
  /DISCARD/ : { *(.comment .eh_frame .note .note.* .gnu.attributes) }
  . = 0x10000;
  .text : { *(.text .text.* .sfpr .glink) } :code
  . = ALIGN(0x10000);
  .rodata : { *(.rodata .rodata.*) } :constants
  . = ALIGN(0x10000);
  .opd : { *(.opd) } :variables
  .got : ALIGN(256) { *(.got .toc .toc1) }
  .data : { *(.data .data.* .sdata .branch_lt) }
  .bss : { *(.sbss .bss .bss.* COMMON) }
  /* Left to itself, the linker might put an unforeseen section beside the code. */
  .other : { INPUT_SECTION_FLAGS(SHF_ALLOC) *(*) }
}
