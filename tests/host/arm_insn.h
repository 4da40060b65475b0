/* SPDX-License-Identifier: GPL-2.0 */
/* ARM instructions for made-up code.  Those that start with T_ are Thumb, in halves. */
#ifndef TESTS_ARM_INSN_H
#define TESTS_ARM_INSN_H

#define LIST(...)	__VA_ARGS__

#define NOP		0xe320f000
#define BL		0xebfffffe
#define BX_LR		0xe12fff1e
#define PUSH_R4_LR	0xe92d4010
#define POP_R4_PC	0xe8bd8010
#define SUB_SP(n)	(0xe24dd000 | (n))
#define ADD_SP(n)	(0xe28dd000 | (n))
#define MOVS_PC_LR	0xe1b0f00e
#define KPROBE		0xe7f001f8
#define B_SELF		0xeafffffe
#define PUSH_ARGUMENTS	0xe92d000f	/* push {r0-r3} */
#define PUSH_FP_LR	0xe92d4800
#define POP_FP_PC	0xe8bd8800
#define POP_R4_FP	0xe8bd0810
#define ADD_FP_SP(n)	(0xe28db000 | (n))
#define SUB_SP_FP(n)	(0xe24bd000 | (n))

/* mov ip, sp; push {fp, ip, lr, pc}; sub fp, ip, #4 */
#define APCS_PROLOGUE	LIST(0xe1a0c00d, 0xe92dd800, 0xe24cb004)
/* sub sp, fp, #12; ldm sp, {fp, sp, pc} */
#define APCS_EPILOGUE	LIST(SUB_SP_FP(12), 0xe89da800)

#define T_NOP		0xbf00
#define T_IT_EQ		0xbf08
#define T_BL		LIST(0xf7ff, 0xfffe)
#define T_BX_LR		0x4770
#define T_PUSH_R4_LR	0xb510
#define T_POP_R4_PC	0xbd10
#define T_PUSH_R7_LR	0xb580
#define T_POP_R7_PC	0xbd80
#define T_ADD_R7_SP	0xaf00
#define T_SUB_SP(n)	(0xb080 | (n) / 4)
#define T_ADD_SP(n)	(0xb000 | (n) / 4)

#endif
