/* SPDX-License-Identifier: GPL-2.0 */
/* AArch64 instructions for made-up code.  A branch's operand counts instructions. */
#ifndef TESTS_ARM64_INSN_H
#define TESTS_ARM64_INSN_H

#define NOP		0xd503201f
#define PACIASP		0xd503233f
#define AUTIASP		0xd50323bf
#define PUSH_RECORD	0xa9be7bfd	/* stp x29, x30, [sp, #-32]! */
#define STORE_RECORD	0xa9017bfd	/* stp x29, x30, [sp, #16] */
#define STORE_FP_X9	0xa90127fd	/* stp x29, x9, [sp, #16] */
#define SUB_SP		0xd10083ff	/* sub sp, sp, #32 */
#define ADD_SP		0x910083ff	/* add sp, sp, #32 */
#define MOV_FP_SP	0x910003fd	/* mov x29, sp */
#define ADD_FP_SP	0x910043fd	/* add x29, sp, #16 */
#define POP_RECORD	0xa8c27bfd	/* ldp x29, x30, [sp], #32 */
#define POP_FP		0xf84207fd	/* ldr x29, [sp], #32 */
#define POP_SHADOW_LR	0xf85f8e5e	/* ldr x30, [x18, #-8]! */
#define LOAD_FP_X9	0xa8c1251d	/* ldp x29, x9, [x8], #16 */
#define LOAD_X0_LR	0xa9407820	/* ldp x0, x30, [x1] */
#define STORE_LR	0xf900001e	/* str x30, [x0] */
#define MOV_LR_X0	0xaa0003fe
#define MOV_X9_LR	0xaa1e03e9
#define MOV_X16_X0	0xaa0003f0
#define ADD_X16_TABLE	0x8b208830	/* add x16, x1, w0, sxtb #2 */
#define RET		0xd65f03c0
#define RETAA		0xd65f0bff
#define RET_X9		0xd65f0120
#define ERET		0xd69f03e0
#define BR_X0		0xd61f0000
#define BR_X16		0xd61f0200
#define BLR_X1		0xd63f0020
#define BRK		0xd4210000
#define B(n)		(0x14000000 | ((n) & 0x3ffffff))
#define BL(n)		(0x94000000 | ((n) & 0x3ffffff))
#define B_NE(n)		(0x54000001 | ((n) & 0x7ffff) << 5)
#define CBZ(n)		(0xb4000000 | ((n) & 0x7ffff) << 5)
#define TBZ(n)		(0x36000000 | ((n) & 0x3fff) << 5)

#endif
