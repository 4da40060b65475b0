/* SPDX-License-Identifier: GPL-2.0 */
/* PowerPC instructions for made-up code.  A branch's operand counts instructions. */
#ifndef TESTS_POWERPC_INSN_H
#define TESTS_POWERPC_INSN_H

#define NOP		0x60000000
#define LOW_PRIORITY	0x7c210b78	/* or r1, r1, r1 */
#define MFLR(r)		(0x7c0802a6 | (r) << 21)
#define MTLR(r)		(0x7c0803a6 | (r) << 21)
#define MTCTR_R12	0x7d8903a6
#define STD_R0(n)	(0xf8010000 | (n))	/* to n(r1), as are the next three */
#define LD_R0(n)	(0xe8010000 | (n))
#define STW_R0(n)	(0x90010000 | (n))
#define LWZ_R0(n)	(0x80010000 | (n))
#define STD_R0_R31(n)	(0xf81f0000 | (n))
#define MR_R31_R1	0x7c3f0b78
#define STDU(n)		(0xf8210001 | (-(n) & 0xffff))	/* stdu r1, -n(r1) */
#define STWU(n)		(0x94210000 | (-(n) & 0xffff))
#define ADDI_R1(n)	(0x38210000 | ((n) & 0xffff))
#define ALLOCA		0x7d21516a	/* stdux r9, r1, r10 */
#define LD_R1		0xe8210000	/* ld r1, 0(r1) */
#define LWZ_R0_R11	0x800b0004	/* lwz r0, 4(r11) */
#define MR_R1_R11	0x7d615b78
#define LD_R12		0xe9830008	/* ld r12, 8(r3) */
#define ADD_R12		0x7d8c5214	/* add r12, r12, r10 */
#define ADD_R3		0x7c635214	/* add r3, r3, r10 */
#define PREFIX		0x04100000
#define GET_PC		0x429f0005	/* bcl 20, 31, .+4 */
#define BLR		0x4e800020
#define BEQLR		0x4d820020
#define BCTR		0x4e800420
#define BCTRL		0x4e800421
#define TRAP		0x7fe00008
#define TDNEI		0x0b090000	/* tdnei r9, 0 */
#define RFID		0x4c000024
#define B(n)		(0x48000000 | (((n) * 4) & 0x3fffffc))
#define BL(n)		(B(n) | 1)
#define BEQ(n)		(0x41820000 | (((n) * 4) & 0xfffc))
#define BGT(n)		(0x41810000 | (((n) * 4) & 0xfffc))

#endif
