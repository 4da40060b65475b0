// SPDX-License-Identifier: GPL-2.0
/* AArch64 programs, for learn.h.  Signing a return address counts as leaving it alone. */
#include <linux/kernel.h>
#include <stacktap/decode.h>

enum { IP0 = 16, IP1 = 17, FP = 29, LR = 30, SP = 31, PC = 32 };

#define VECTOR		BIT(26)
#define WIDE		BIT(31)

#define NOP		0xd503201f
#define MOV_X0_X0	0xaa0003e0
#define SVC		0xd4000001

/* How far a compiler may part the setting of x16 from the jump through it. */
#define TAIL_CALL_REACH	4

static u32 bits(u32 opcode, unsigned int high, unsigned int low)
{
	return opcode >> low & ((2U << (high - low)) - 1);
}

static s32 signed_bits(u32 opcode, unsigned int high, unsigned int low)
{
	return sign_extend32(opcode >> low, high - low);
}

/* In most places number 31 is the zero register, and not SP. */
static u8 data_reg(u32 opcode, unsigned int low)
{
	u8 reg = bits(opcode, low + 4, low);

	return reg == SP ? ST_NO_REG : reg;
}

static void clobber(struct st_user_insn *insn, u8 reg)
{
	if (reg != ST_NO_REG)
		insn->clobbers |= 1ULL << reg;
}

static void decode_move_wide(u32 opcode, struct st_user_insn *insn)
{
	unsigned int shift = 16 * bits(opcode, 22, 21);
	u32 value = bits(opcode, 20, 5) << (shift & 16);
	u8 rd = data_reg(opcode, 0);

	if (shift > 16 || rd == ST_NO_REG || value >> 31)
		clobber(insn, rd);
	else if (bits(opcode, 30, 29) == 3)
		st_set_insert(insn, rd, rd, ~(0xffffU << shift), value);
	else
		st_set_add(insn, rd, ST_NO_REG, opcode & BIT(30) ? value : ~value);
}

/* Only a single run of ones in a whole register, which is how a frame's size can come. */
static void decode_logical(u32 opcode, struct st_user_insn *insn)
{
	unsigned int ones = bits(opcode, 15, 10) + 1, shift = (64 - bits(opcode, 21, 16)) % 64;
	bool sets_flags = bits(opcode, 30, 29) == 3;

	if ((opcode & 0xffc003e0) == 0xb24003e0 && ones + shift < 31)
		st_set_add(insn, opcode & 31, ST_NO_REG, ((1U << ones) - 1) << shift);
	else
		clobber(insn, sets_flags ? data_reg(opcode, 0) : opcode & 31);
}

static void decode_immediate(u32 opcode, struct st_user_insn *insn)
{
	s32 amount = bits(opcode, 21, 10) << (opcode & BIT(22) ? 12 : 0);
	u8 rd = opcode & BIT(29) ? data_reg(opcode, 0) : opcode & 31;

	switch (bits(opcode, 25, 23)) {
	case 2:
		if (opcode & WIDE)
			st_set_add(insn, rd, bits(opcode, 9, 5),
				   opcode & BIT(30) ? -amount : amount);
		else
			clobber(insn, rd);
		break;
	case 4:
		decode_logical(opcode, insn);
		break;
	case 5:
		decode_move_wide(opcode, insn);
		break;
	default:
		clobber(insn, data_reg(opcode, 0));
	}
}

static void decode_registers(u32 opcode, struct st_user_insn *insn)
{
	u8 rd = data_reg(opcode, 0), rm = data_reg(opcode, 16);

	if ((opcode & 0xffe0ffe0) == 0xaa0003e0)			/* MOV */
		st_set_add(insn, rd, rm, 0);
	else if ((opcode & 0xbfe0fc00) == 0x8b206000)			/* ADD, SUB, with SP */
		st_set_add_regs(insn, opcode & 31, bits(opcode, 9, 5), rm, opcode & BIT(30));
	else if ((opcode & 0x3fe00000) == 0x0b200000)			/* the same, extended */
		clobber(insn, opcode & 31);
	else if ((opcode & 0x1fe00000) != 0x1a400000 &&			/* CCMP, CCMN */
		 (opcode & 0xffff8000) != 0xdac10000 &&			/* PACIA and its kin */
		 (opcode & 0xfffff800) != 0xdac14000)
		clobber(insn, rd);
}

/* A transfer of anything but whole general registers only moves its base, or clobbers. */
static void transfer(u32 opcode, bool load, bool words, u8 reg, struct st_user_insn *insn)
{
	if (words)
		st_add_transferred(insn, reg);
	else if (load && !(opcode & VECTOR))
		clobber(insn, reg);
}

static void set_indexing(struct st_user_insn *insn, s32 amount, bool before, bool kept)
{
	insn->imm = before ? amount : 0;
	insn->writeback = kept ? amount : 0;
}

static void decode_pair(u32 opcode, struct st_user_insn *insn)
{
	unsigned int kind = opcode >> 30, mode = bits(opcode, 24, 23);
	bool load = opcode & BIT(22), words = kind == 2 && !(opcode & VECTOR);
	s32 size = opcode & VECTOR ? 4 << kind : words ? 8 : 4;

	if (kind == 1 && !load && !(opcode & VECTOR))			/* STGP */
		size = 16;
	st_set_transfer(insn, load, bits(opcode, 9, 5), 0);
	set_indexing(insn, size * signed_bits(opcode, 21, 15), mode != 1, mode & 1);
	transfer(opcode, load, words, data_reg(opcode, 0), insn);
	transfer(opcode, load, words, data_reg(opcode, 10), insn);
}

static void decode_single(u32 opcode, struct st_user_insn *insn)
{
	unsigned int size = opcode >> 30, kind = bits(opcode, 23, 22), mode = bits(opcode, 11, 10);
	bool words = size == 3 && !(opcode & VECTOR);

	if (words && kind > 1 && (opcode & 0x01200c00) != 0x00200000)	/* PRFM */
		return;
	if (!(opcode & BIT(24)) && opcode & BIT(21)) {			/* indexed; atomic */
		transfer(opcode, kind || mode != 2, false, data_reg(opcode, 0), insn);
		return;
	}
	st_set_transfer(insn, kind, bits(opcode, 9, 5), bits(opcode, 21, 10) << size);
	if (!(opcode & BIT(24)))
		set_indexing(insn, signed_bits(opcode, 20, 12), mode != 1, mode & 1);
	transfer(opcode, kind, words, data_reg(opcode, 0), insn);
}

static void decode_exclusive(u32 opcode, struct st_user_insn *insn)
{
	if (opcode & BIT(22))
		clobber(insn, data_reg(opcode, 0));
	if (opcode & BIT(22) && opcode & BIT(21))
		clobber(insn, data_reg(opcode, 10));
	clobber(insn, data_reg(opcode, 16));
}

static void decode_memory(struct st_decoder *decoder, u32 opcode, u32 addr,
			  struct st_user_insn *insn)
{
	if ((opcode & 0x38000000) == 0x28000000) {
		decode_pair(opcode, insn);
	} else if ((opcode & 0x38000000) == 0x38000000) {
		decode_single(opcode, insn);
	} else if ((opcode & 0xbf000000) == 0x18000000) {		/* a literal */
		insn->target = addr + 4 * signed_bits(opcode, 23, 5);
		insn->literal_size = opcode & BIT(30) ? 8 : 4;
		st_set_add(insn, data_reg(opcode, 0), ST_NO_REG, st_fetch32(decoder, insn->target));
	} else if ((opcode & 0x3f000000) == 0x08000000) {
		decode_exclusive(opcode, insn);
	} else if ((opcode & 0xbe800000) == 0x0c800000) {		/* LD1 and its kin */
		clobber(insn, bits(opcode, 9, 5));
	} else if ((opcode & 0xff200400) == 0xd9200400) {		/* STG and its kin */
		st_set_add(insn, bits(opcode, 9, 5), bits(opcode, 9, 5),
			   16 * signed_bits(opcode, 20, 12));
	} else if ((opcode & 0xfb200c00) == 0x19000400) {		/* CPY, SET */
		clobber(insn, data_reg(opcode, 0));
		clobber(insn, data_reg(opcode, 5));
		clobber(insn, data_reg(opcode, 16));
	} else if ((opcode & 0x3f000000) == 0x19000000 && bits(opcode, 23, 22)) {
		clobber(insn, data_reg(opcode, 0));			/* LDAPUR */
	}
}

/* The PLT and veneers add to x16 just before, and GCC moves a tail call's target into it. */
static bool is_tail_call(struct st_decoder *decoder, u32 addr, u8 reg)
{
	unsigned int back;

	/* The PLT's first entry has pushed x16 and LR, which the resolver pops. */
	if (reg == IP1 && st_fetch32(decoder, addr - 16) == 0xa9bf7bf0)
		return false;
	for (back = 1; (reg == IP0 || reg == IP1) && back <= TAIL_CALL_REACH; back++) {
		u32 opcode = st_fetch32(decoder, addr - 4 * back);

		if ((opcode & 0xffc003ff) == 0x91000210 ||
		    (opcode & 0xffe0ffff) == (0xaa0003e0 | reg))
			return true;
		if ((opcode & 31) == reg)
			break;
	}
	return false;
}

static void decode_indirect(struct st_decoder *decoder, u32 opcode, u32 addr,
			    struct st_user_insn *insn)
{
	u8 rn = (opcode & 0xfffffbff) == 0xd65f0bff ? LR : data_reg(opcode, 5);

	switch (bits(opcode, 23, 21)) {
	case 0:
		st_set_add(insn, PC, rn, 0);
		insn->jump = is_tail_call(decoder, addr, rn) ? ST_JUMP_TAIL_CALL : ST_JUMP_ANY;
		break;
	case 1:
		insn->op = ST_DO_CALL;
		break;
	case 2:
		st_set_add(insn, PC, rn, 0);
		insn->jump = ST_JUMP_RETURN;
		break;
	default:
		insn->op = ST_DO_STOP;
	}
}

static void decode_control(struct st_decoder *decoder, u32 opcode, u32 addr,
			   struct st_user_insn *insn)
{
	if ((opcode & 0x7c000000) == 0x14000000)
		st_set_branch(insn, opcode & BIT(31) ? ST_DO_CALL : ST_DO_BRANCH,
			      addr + 4 * signed_bits(opcode, 25, 0), false);
	else if ((opcode & 0x7e000000) == 0x34000000 || opcode >> 24 == 0x54)
		st_set_branch(insn, ST_DO_BRANCH, addr + 4 * signed_bits(opcode, 23, 5), true);
	else if ((opcode & 0x7e000000) == 0x36000000)
		st_set_branch(insn, ST_DO_BRANCH, addr + 4 * signed_bits(opcode, 18, 5), true);
	else if (opcode >> 25 == 0x6b)
		decode_indirect(decoder, opcode, addr, insn);
	else if (opcode == SVC)
		insn->op = ST_DO_SYSCALL;
	else if (opcode >> 24 != 0xd5)
		insn->op = ST_DO_STOP;
	else if (opcode & BIT(21))					/* MRS */
		clobber(insn, data_reg(opcode, 0));
}

/* Few vector instructions write a general register, and ADDVL may write SP. */
static void decode_vector(u32 opcode, struct st_user_insn *insn)
{
	if ((opcode & 0xffa0f000) == 0x04205000)			/* ADDVL and its kin */
		clobber(insn, opcode & 31);
	else if (((opcode & 0x5f20fc00) == 0x1e200000 &&		/* FMOV, FCVT */
		  (bits(opcode, 18, 16) < 2 || bits(opcode, 18, 16) - 4 < 3)) ||
		 (opcode & 0xbfe0ec00) == 0x0e002c00)			/* SMOV, UMOV */
		clobber(insn, data_reg(opcode, 0));
}

static void decode(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn)
{
	u32 opcode = st_fetch32(decoder, addr);

	insn->is_nop = opcode == NOP || opcode == MOV_X0_X0;
	switch (bits(opcode, 28, 25)) {
	case 0x0 ... 0x1:
	case 0x3:
		insn->op = ST_DO_STOP;
		break;
	case 0x8 ... 0x9:
		decode_immediate(opcode, insn);
		break;
	case 0xa ... 0xb:
		decode_control(decoder, opcode, addr, insn);
		break;
	case 0x5:
	case 0xd:
		decode_registers(opcode, insn);
		break;
	case 0x2:
	case 0x7:
	case 0xf:
		decode_vector(opcode, insn);
		break;
	default:
		decode_memory(decoder, opcode, addr, insn);
	}
}

static unsigned int classify(struct st_decoder *decoder, u32 addr)
{
	u32 opcode = st_fetch32(decoder, addr);
	bool on_stack = bits(opcode, 9, 5) == SP;

	if ((opcode & 0xff400000) == 0xa9000000) {			/* STP */
		if ((opcode & 0x7c1f) == (LR << 10 | FP) ||
		    (on_stack && ((opcode & 31) == LR || bits(opcode, 14, 10) == LR)))
			return ST_SAVES_LR | ST_COMES_FIRST;
	} else if ((opcode & 0xfec003ff) == (0xf8000000 | SP << 5 | LR)) {	/* STR */
		return ST_SAVES_LR | ST_COMES_FIRST;
	}

	if (on_stack && ((opcode & 0x3be00000) == 0x29a00000 ||		/* any push */
			 (opcode & 0x3b700c00) == 0x38100c00 ||
			 (opcode & 0xff80001f) == 0xd100001f))		/* SUB */
		return ST_MAKES_FRAME | ST_COMES_FIRST;
	/* A large frame's size is put in a register, and Go works out its end there first. */
	if ((on_stack && ((opcode & 0xff800000) == 0xd1000000 ||
			  (opcode & 0xffe00000) == 0xcb200000)) ||
	    (opcode & 0xffc00000) == 0xd2800000 || (opcode & 0xffc003e0) == 0xb24003e0)
		return ST_COMES_FIRST;
	return 0;
}

static const struct st_isa isa = {
	.decode = decode,
	.classify = classify,
	.prologue_reach = 16,
};

const struct st_abi st_abi_arm64 = {
	.word_size = 8,
	.code_align = 4,
	.nr_regs = PC + 1,
	.sp = SP,
	.lr = LR,
	.pc = PC,
	.fp = { FP, ST_NO_REG },
	.psr = ST_NO_REG,
	.goroutine = 28,
	.red_zone = 16,		/* Go keeps x29 just below SP */
	.syscall_reg = 8,
	.arg0 = 0,
	.nr_exit = 93,
	.nr_exit_group = 94,
	.nr_clone = 220,
	.call_clobbers = (BIT(19) - 1) | BIT(LR),
	.sigframes = { { .nr = 139, .offset = 312 } },
	.isa = &isa,
};
