// SPDX-License-Identifier: GPL-2.0
/* The code that seeds.py starts the learner's corpus with.  PART chooses some.  It is never run. */
#include <asm/unistd.h>
#include "tests/fixtures/user/machine.h"

#define system_call(number)	({ asm volatile(SYSCALL : : [nr] "i"(number) : SPOILED); })
#define keep(pointer)		({ asm volatile("" : : "r"(pointer) : "memory"); })

#if PART == 0

#include "program.c"

#elif PART == 1

int (*call)(int x);

int table(int x)
{
	for (;;) {
		switch (x) {
		case 0:
			x = call(x) + 1;
			break;
		case 1:
			return call(7);
		case 2:
			x = call(call(3));
			break;
		case 3:
			return 5;
		case 4:
			x = call(9) * x;
			break;
		default:
			__builtin_unreachable();
		}
	}
}

int wrapped(int x)
{
	return x ? x + 1 : call(x) + 1;
}

void huge_and_aligned(void)
{
	char room[70000] __attribute__((__aligned__(256)));

	keep(room);
	call(0);
	keep(room);
}

void endless(int *word)
{
	for (;;)
		keep(word);
}

#else

#if defined(__aarch64__)
#define TRAMPOLINE	"mov x8, 139; svc 0"
#define NEW_STACK	"ldr x1, [x0]; mov sp, x1; ldr x30, [x0, 8]"
#elif defined(__arm__)
#define TRAMPOLINE	"mov r7, #173; svc 0"
#define NEW_STACK	"ldr r1, [r0]; mov sp, r1; ldr lr, [r0, #4]"
#elif defined(__powerpc__)
#define TRAMPOLINE	"addi 1, 1, 128; li 0, 172; sc"
#define NEW_STACK	"lwz 1, 0(3)"
#else
#define TRAMPOLINE	"movi r7, 139; trap 0"
#define NEW_STACK	"ld.w r14, (r0, 0); ld.w r15, (r0, 4)"
#endif

void trampoline(void)
{
	asm volatile(TRAMPOLINE);
}

__attribute__((__noipa__)) void set_context(void *context)
{
	asm volatile(NEW_STACK);
}

void start_context(void (*function)(void))
{
	asm volatile(NEW_STACK);
	function();
	set_context(function);
	system_call(__NR_exit_group);
}

void start_thread(void (*function)(void))
{
	system_call(__NR_clone);
	function();
	system_call(__NR_exit);
}

#endif
