// SPDX-License-Identifier: GPL-2.0
/*
 * Compare the rules that are learnt from a program with its compiler's call frame information.
 *
 *	user_rules PROGRAM DEBUG_FILE return|interrupted STRIDE
 *
 * It prints a line for each address where the two differ or there is no rule, and then the
 * counts.  As on a board, the addresses come in no order, and what is learnt for one serves others.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "module/unwind/text.h"

#define EPILOGUE_INSNS	24

enum outcome { SAME, ROOT, UNLIKE, NONE, WRONG, OUTCOMES };

static const char * const outcome_names[] = { "same", "root", "unlike", "none", "wrong" };

static struct st_text text = { .file = 1 };
static const u8 *bytes;
static size_t size;
static bool is_go;		/* whose tables leave the frame pointers out */
static GElf_Phdr code;
static Dwarf_CFI *tables[2];
static struct st_rule *known;	/* for each halfword */
static char *kinds;		/* likewise, by ARM's mapping symbols: a, t or d */

/* The instructions to ask about. */
static struct site {
	u32 addr;
	u32 size;
} *sites;
static size_t nr_sites;

static bool read_block(struct st_text *unused, u32 addr, u8 block[ST_TEXT_BLOCK])
{
	if (addr >= size)
		return false;
	memset(block, 0, ST_TEXT_BLOCK);
	memcpy(block, bytes + addr, size - addr < ST_TEXT_BLOCK ? size - addr : ST_TEXT_BLOCK);
	return true;
}

static void keep_range(struct st_text *unused, u32 start, u32 end, const struct st_rule *rule)
{
	for (; start < end && start < size; start += 2)
		if (!known[start / 2].kind)
			known[start / 2] = *rule;
}

static const struct st_rule *find_rule(struct st_text *unused, u32 addr)
{
	return addr < size && known[addr / 2].kind ? &known[addr / 2] : NULL;
}

static Elf *open_elf(const char *path)
{
	Elf *elf = elf_begin(open(path, O_RDONLY), ELF_C_READ_MMAP, NULL);

	if (!elf) {
		fprintf(stderr, "%s: %s\n", path, elf_errmsg(-1));
		exit(2);
	}
	return elf;
}

static u64 to_offset(u64 address)
{
	return address - code.p_vaddr + code.p_offset;
}

static void load_program(Elf *elf)
{
	GElf_Ehdr header;
	int i;

	gelf_getehdr(elf, &header);
	for (i = 0; gelf_getphdr(elf, i, &code); i++)
		if (code.p_type == PT_LOAD && code.p_flags & PF_X)
			break;
	bytes = (const u8 *)elf_rawfile(elf, &size);
	text.abi = header.e_machine == EM_ARM ? &st_abi_arm :
		   header.e_machine == EM_AARCH64 ? &st_abi_arm64 :
		   header.e_machine == EM_PPC ? &st_abi_ppc32 :
		   header.e_machine == EM_PPC64 ? &st_abi_ppc64 : &st_abi_csky;
	text.big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	text.entry = header.e_entry ? to_offset(header.e_entry) : 0;
	is_go = memmem(bytes, size, ".gopclntab", sizeof(".gopclntab"));
	text.read = read_block;
	text.found = keep_range;
	text.known = find_rule;
	known = calloc(size / 2 + 1, sizeof(*known));
	kinds = calloc(size / 2 + 1, 1);
	sites = calloc(size / 2 + 1, sizeof(*sites));
}

static bool is_in_code(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr header;

	return gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) &&
	       header.sh_flags & SHF_EXECINSTR && to_offset(symbol->st_value) < size;
}

static void load_mapping_symbols(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;
	size_t i;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_type != SHT_SYMTAB)
			continue;
		for (i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			if (name[0] == '$' && is_in_code(elf, &symbol))
				kinds[to_offset(symbol.st_value) / 2] = name[1];
		}
	}
	for (i = 1; i <= size / 2; i++)
		kinds[i] = kinds[i] ?: kinds[i - 1];
}

static Dwarf_Frame *find_frame(u32 offset)
{
	Dwarf_Addr address = offset - code.p_offset + code.p_vaddr;
	Dwarf_Frame *frame;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(tables); i++)
		if (tables[i] && !dwarf_cfi_addrframe(tables[i], address, &frame))
			return frame;
	return NULL;
}

static unsigned int dwarf_number(unsigned int reg)
{
	if (text.abi == &st_abi_csky)
		return reg == text.abi->sp ? 14 : reg - text.abi->arg0;
	return reg;
}

/* A register's distance from the CFA; or 1 if it is not on the stack, or 2 if it is undefined. */
static long saved_at(Dwarf_Frame *frame, int column)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, column, room, &ops, &count) || !count)
		return ops ? 2 : 1;
	if (ops[0].atom != DW_OP_call_frame_cfa || ops[count - 1].atom == DW_OP_stack_value)
		return 1;
	return count > 1 ? (long)ops[1].number : 0;
}

/* Between a save and a restore a value may be in both places, but not once it has been called. */
static enum outcome compare_column(const struct st_rule *rule, enum st_column column, long theirs,
				   bool interrupted)
{
	bool we_save = rule->where[column] == ST_ON_STACK, they_save = theirs != 1 && theirs != 2;

	if (we_save && they_save)
		return rule->offset[column] - rule->offset[ST_COL_SP] == theirs ? SAME : WRONG;
	if (rule->where[column] == ST_LOST)
		return UNLIKE;
	if (we_save == they_save)
		return SAME;
	return interrupted ? UNLIKE : WRONG;
}

static enum outcome compare(const struct st_rule *rule, Dwarf_Frame *frame, bool interrupted)
{
	long ra = saved_at(frame, dwarf_frame_info(frame, NULL, NULL, NULL));
	enum outcome worst = SAME, each;
	size_t count, i;
	Dwarf_Op *cfa;

	if (rule->kind == ST_RULE_ROOT)
		return ra == 1 || ra == 2 ? ROOT : WRONG;
	if (rule->kind == ST_RULE_NONE || rule->kind == ST_RULE_NO_CALL)
		return NONE;
	if (rule->kind != ST_RULE_FRAME || dwarf_frame_cfa(frame, &cfa, &count) || count != 1 ||
	    rule->where[ST_COL_SP] != ST_IS_ADDRESS)
		return UNLIKE;
	if (!rule->indirect && cfa->number == dwarf_number(rule->reg) &&
	    (long)cfa->number2 != rule->offset[ST_COL_SP])
		return WRONG;
	if (rule->indirect || cfa->number != dwarf_number(rule->reg))
		worst = UNLIKE;

	for (i = ST_COL_PC; i < ST_COLUMNS; i++) {
		unsigned int reg = i == ST_COL_PC ? text.abi->lr : text.abi->fp[i - ST_COL_FP0];

		if (reg == ST_NO_REG || (is_go && i != ST_COL_PC))
			continue;
		each = compare_column(rule, i, i == ST_COL_PC ? ra :
					       saved_at(frame, dwarf_number(reg)), interrupted);
		worst = each > worst ? each : worst;
	}
	return worst;
}

static void show(enum outcome outcome, u32 offset, const struct st_rule *rule, Dwarf_Frame *frame)
{
	Dwarf_Op *cfa;
	size_t count;
	int i;

	printf("%s %llx kind %u r%u%s", outcome_names[outcome],
	       (u64)offset - code.p_offset + code.p_vaddr, rule->kind, rule->reg,
	       rule->indirect ? "*" : "");
	for (i = 0; i < ST_COLUMNS; i++)
		printf(" %c%d", "?=r@+"[rule->where[i]], rule->offset[i]);
	if (!dwarf_frame_cfa(frame, &cfa, &count) && count == 1)
		printf(", against r%d +%ld, LR at %ld", (int)cfa->number, (long)cfa->number2,
		       saved_at(frame, dwarf_frame_info(frame, NULL, NULL, NULL)));
	putchar('\n');
}

/* Compilers often leave an epilogue out of their tables, or its first steps. */
static bool is_in_epilogue(u32 addr)
{
	static struct st_decoder decoder;
	struct st_user_insn insn;
	int i;

	st_decoder_init(&decoder, &text);
	for (i = 0; i < EPILOGUE_INSNS; i++) {
		addr = st_decode_before(&decoder, addr, &insn);
		if (!addr || st_ends_block(text.abi, &insn))
			break;
		if (st_insn_writes(&insn, text.abi->sp))
			return insn.op == ST_DO_LOAD || (insn.op == ST_DO_ADD && insn.imm >= 0);
	}
	return false;
}

/* Whether the straight code before @addr has a call, and has not set LR since. */
static bool follows_call(u32 addr)
{
	static struct st_decoder decoder;
	struct st_user_insn insn;

	st_decoder_init(&decoder, &text);
	do
		addr = st_decode_before(&decoder, addr, &insn);
	while (addr && !st_ends_block(text.abi, &insn) && !st_insn_writes(&insn, text.abi->lr));
	return addr && insn.op == ST_DO_CALL;
}

/* The table has the return address on the stack, and the rule takes what a call has left in LR. */
static bool takes_stale_lr(u32 addr, const struct st_rule *rule, Dwarf_Frame *frame)
{
	long ra = saved_at(frame, dwarf_frame_info(frame, NULL, NULL, NULL));

	return rule->kind == ST_RULE_FRAME && rule->where[ST_COL_PC] == ST_IN_REGISTER &&
	       rule->offset[ST_COL_PC] == text.abi->lr && ra != 1 && ra != 2 && follows_call(addr);
}

static enum outcome check(const struct site *site, bool interrupted)
{
	static struct st_learner *learner;
	u32 addr = site->addr;
	Dwarf_Frame *frame = find_frame(addr & ~ST_THUMB);
	struct st_rule rule = known[addr / 2];
	enum outcome outcome;

	if (!frame)
		return OUTCOMES;
	learner = learner ?: calloc(1, st_learner_size);
	if (!rule.kind && (interrupted || random() % 4 == 0))
		st_learn_interrupted(learner, &text, addr, 0, &rule);
	if (!interrupted)
		st_learn_return(learner, &text, addr + site->size, &rule);
	outcome = compare(&rule, frame, interrupted);
	if (outcome == WRONG && interrupted && is_in_epilogue(addr))
		outcome = UNLIKE;
	else if (outcome == UNLIKE && takes_stale_lr(addr, &rule, frame))
		outcome = WRONG;
	if (outcome != SAME)
		show(outcome, addr & ~ST_THUMB, &rule, frame);
	free(frame);
	return outcome;
}

/* No CPU runs the padding or the data that follows a jump. */
static bool falls_through(const struct st_user_insn *insn)
{
	return insn->cond != ST_COND_ALWAYS ||
	       (insn->op != ST_DO_BRANCH && insn->op != ST_DO_STOP &&
		!st_insn_writes(insn, text.abi->pc));
}

/*
 * A sample may stand just after the system call that ends a thread, but no further on.  That
 * holds at least as far as the table's row goes.  This must see every instruction, in order.
 */
static bool follows_exit(u32 addr, const struct st_user_insn *insn)
{
	const struct st_abi *abi = text.abi;
	static u32 after, end;
	Dwarf_Frame *frame;
	Dwarf_Addr row_end;
	static s32 nr;

	if (addr > after && addr < end)
		return true;
	if (st_insn_writes(insn, abi->syscall_reg) && insn->op != ST_DO_SYSCALL)
		nr = insn->op == ST_DO_ADD && insn->rn == ST_NO_REG ? insn->imm : 0;
	if (insn->op != ST_DO_SYSCALL || (nr != abi->nr_exit && nr != abi->nr_exit_group))
		return false;
	nr = 0;
	frame = find_frame(addr);
	if (frame) {
		dwarf_frame_info(frame, NULL, &row_end, NULL);
		after = addr + insn->size;
		end = to_offset(row_end);
	}
	free(frame);
	return false;
}

static void add_site(u32 addr, u32 insn_size)
{
	size_t place = random() % ++nr_sites;

	sites[nr_sites - 1] = sites[place];
	sites[place] = (struct site){ addr, insn_size };
}

static void find_sites(bool interrupted, unsigned int stride)
{
	static struct st_decoder decoder;
	struct st_user_insn insn;
	unsigned long seen = 0;
	bool runs = true;
	u32 addr;

	st_decoder_init(&decoder, &text);
	for (addr = code.p_offset; addr < code.p_offset + code.p_filesz; addr += insn.size) {
		u32 thumb = text.abi == &st_abi_arm && kinds[addr / 2] == 't';

		st_decode(&decoder, addr | thumb, &insn);
		if (kinds[addr / 2] == 'd') {
			insn.size = text.abi->code_align;
			continue;
		}
		if (interrupted && follows_exit(addr, &insn))
			continue;
		if (interrupted ? runs && !insn.is_nop && insn.op != ST_DO_STOP :
				  insn.op == ST_DO_CALL)
			if (seen++ % stride == 0)
				add_site(addr | thumb, insn.size);
		runs = falls_through(&insn) && (runs || !insn.is_nop);
	}
}

int main(int argc, char **argv)
{
	unsigned long counts[OUTCOMES + 1] = {};
	Elf *program, *debug;
	bool interrupted;
	Dwarf *dwarf;
	size_t i;

	if (argc != 5)
		return 2;
	interrupted = !strcmp(argv[3], "interrupted");
	elf_version(EV_CURRENT);
	program = open_elf(argv[1]);
	debug = open_elf(argv[2]);
	load_program(program);
	load_mapping_symbols(debug);
	tables[0] = dwarf_getcfi_elf(program);
	dwarf = dwarf_begin_elf(debug, DWARF_C_READ, NULL);
	tables[1] = dwarf_getcfi(dwarf);

	find_sites(interrupted, atoi(argv[4]));
	for (i = 0; i < nr_sites; i++)
		counts[check(&sites[i], interrupted)]++;
	for (i = 0; i < OUTCOMES; i++)
		printf("%s=%lu%c", outcome_names[i], counts[i], i == WRONG ? '\n' : ' ');
	dwarf_cfi_end(tables[0]);
	dwarf_end(dwarf);
	elf_end(debug);
	elf_end(program);
	return 0;
}
