// spin ROUNDS: runs two instructions for each round, for perf to count.

#include <stdint.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc != 2) return 1;
  uint64_t rounds = strtoull(argv[1], NULL, 10);
#ifdef __x86_64__
  __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(rounds) : : "cc");
#else
  __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(rounds) : : "cc");
#endif
  return 0;
}
