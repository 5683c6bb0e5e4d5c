// Does what it is told on standard input, one line at a time, and answers each with a line:
//   spawn T NAME    starts thread T, from 1, with that name. Thread 0 is the main one
//   end T           ends it
//   touch T PAGES   has it take that many page faults
//   fork T PAGES    has a child of it take them, and waits for that
//   begin T REGION  has it begin a region, and
//   finish T REGION end one, with three packets
//   exec T          has it run this program anew

#include <pmu_probe.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kMostThreads = 16 };

static struct Thread {
  pthread_t handle;
  sem_t has_order;
} threads[kMostThreads];
static sem_t is_done;
static char verb[16];
static char word[32];
static char** arguments;

static void touch(size_t pages) {
  const size_t page = getpagesize();
  char* memory = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, pages * page, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < pages; ++i) ((volatile char*)memory)[i * page] = 1;
  munmap(memory, pages * page);
}

static void touch_in_child(size_t pages) {
  if (fork() != 0) return (void)wait(NULL);
  prctl(PR_SET_NAME, "child");
  touch(pages);
  _exit(0);
}

static void obey(void) {
  if (strcmp(verb, "fork") == 0) touch_in_child(strtoul(word, NULL, 10));
  if (strcmp(verb, "touch") == 0) touch(strtoul(word, NULL, 10));
  if (strcmp(verb, "begin") == 0) pmu_region_begin(pmu_region_register(word));
  if (strcmp(verb, "finish") == 0) pmu_region_end(pmu_region_register(word), 3);
  if (strcmp(verb, "exec") == 0) execv(arguments[0], arguments);
}

static void* serve(void* own) {
  struct Thread* const thread = own;
  usleep(15 * 1000);  // Discovery gets to see the name that the thread was born with.
  prctl(PR_SET_NAME, word);
  pmu_region_begin(0);
  while (sem_post(&is_done) == 0 && sem_wait(&thread->has_order) == 0 && strcmp(verb, "end") != 0)
    obey();
  return NULL;
}

int main(int argc, char** argv) {
  (void)argc;
  arguments = argv;
  sem_init(&is_done, 0, 0);
  const char* const known[] = {"first", "x", "y"};
  for (size_t i = 0; i < 3; ++i) pmu_region_register(known[i]);
  char line[64];
  while (write(1, "ok\n", 3) == 3 && fgets(line, sizeof line, stdin) != NULL) {
    char number[4] = "";
    if (sscanf(line, "%15s %3s %31s", verb, number, word) < 2) return 1;
    struct Thread* const thread = &threads[strtoul(number, NULL, 10) % kMostThreads];
    if (thread == threads) {
      obey();
    } else if (strcmp(verb, "spawn") == 0) {
      sem_init(&thread->has_order, 0, 0);
      pthread_create(&thread->handle, NULL, serve, thread);
      sem_wait(&is_done);
    } else {
      sem_post(&thread->has_order);
      strcmp(verb, "end") == 0 ? pthread_join(thread->handle, NULL) : sem_wait(&is_done);
    }
  }
  return 0;
}
