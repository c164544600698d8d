# The functions of string.h. They are weak, so that a program may bring its own.

	.macro function name
	.section .text.\name, "ax"
	.section .opd, "aw"
	.balign 8
	.weak \name
	.type \name, @function
\name:	.quad .L\name, .TOC.@tocbase, 0
	.section .text.\name
	.balign 4
.L\name:
	.endm

	function memcpy
	cmpdi 5, 0
	beqlr
	mtctr 5
	addi 4, 4, -1
	addi 6, 3, -1
1:	lbzu 0, 1(4)
	stbu 0, 1(6)
	bdnz 1b
	blr

	function memmove
	cmpld 3, 4
	ble .Lmemcpy
	cmpdi 5, 0
	beqlr
	mtctr 5
	add 4, 4, 5
	add 6, 3, 5
1:	lbzu 0, -1(4)
	stbu 0, -1(6)
	bdnz 1b
	blr

	function memset
	cmpdi 5, 0
	beqlr
	mtctr 5
	addi 6, 3, -1
1:	stbu 4, 1(6)
	bdnz 1b
	blr

	function memcmp
	addi 6, 3, -1
	addi 4, 4, -1
	li 3, 0
	cmpdi 5, 0
	beqlr
	mtctr 5
1:	lbzu 7, 1(6)
	lbzu 8, 1(4)
	subf. 3, 8, 7
	bdnzt 2, 1b
	blr

	function strlen
	addi 6, 3, -1
1:	lbzu 0, 1(6)
	cmpdi 0, 0
	bne 1b
	subf 3, 3, 6
	blr
