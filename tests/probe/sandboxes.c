#include "tests/probe/sandboxes.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

// The test sets this limit, so the probe's descriptors start at half of it.
enum { kLimit = 128, kNobody = 65534 };

static void nothing(void) {}

// Descriptors. Each file that the program opens holds eight bytes, which must all stay there.

static int own_files[kLimit];
static size_t own_file_count;
static const uint64_t kData = 5;

static void keep(int file) { own_files[own_file_count++] = file; }

static int make_socket(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return -1;
  send(ends[1], &kData, sizeof kData, 0);
  close(ends[1]);
  return ends[0];
}

static int make_eventfd(void) { return eventfd(kData, 0); }

static int make_file(void) {
  const int file = memfd_create("own", 0);
  return pwrite(file, &kData, sizeof kData, 0) == sizeof kData ? file : -1;
}

static void refill(int (*make)(void)) {
  close_range(3, ~0U, 0);
  for (int i = 3; i < kLimit - 4; ++i) keep(make());
}

static void refill_with_sockets(void) { refill(make_socket); }
static void refill_with_eventfds(void) { refill(make_eventfd); }
static void refill_with_files(void) { refill(make_file); }
static void close_all(void) { close_range(3, ~0U, 0); }

static void replace(int offset) {
  const int file = make_socket();
  keep(dup2(file, kLimit / 2 + offset));
  close(file);
}

static void replace_first(void) { replace(0); }
static void replace_second(void) { replace(1); }
static void replace_third(void) { replace(2); }
static void replace_fourth(void) { replace(3); }
static void replace_fifth(void) { replace(4); }

static void check_files(void) {
  long intact = 0;
  for (size_t i = 0; i < own_file_count; ++i) {
    uint64_t data[2] = {0};
    fcntl(own_files[i], F_SETFL, O_NONBLOCK);
    intact += read(own_files[i], data, sizeof data) == sizeof kData && data[0] == kData;
  }
  say("files that were harmed", (long)own_file_count - intact);
  say("the next descriptor", dup(0));
}

// Limits, the user and the root.

static void limit(int resource, rlim_t value) {
  const struct rlimit both = {value, value};
  say("setrlimit", setrlimit(resource, &both));
}

static void drop_user(void) { say("setuid", setgid(kNobody) | setuid(kNobody)); }
static void no_descriptors(void) { limit(RLIMIT_NOFILE, 0); }
static void no_memory(void) { limit(RLIMIT_AS, 0); }
static void no_processes(void) { drop_user(), limit(RLIMIT_NPROC, 0); }
static void lock_memory(void) {
  limit(RLIMIT_MEMLOCK, 8 << 20), drop_user();
  say("mlockall", mlockall(MCL_CURRENT | MCL_FUTURE));
}
static void change_root(void) { say("chroot", chroot(getenv("EMPTY_FOLDER")) | chdir("/")); }

// Seccomp.

// Gives `action` for all system calls but the listed ones, or with `is_denylist` for those.
static void filter(const int* calls, size_t count, int is_denylist, uint32_t action, int flags) {
  struct sock_filter code[64] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
  unsigned short size = 1;
  for (size_t i = 0; i < count; ++i) {
    code[size++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
    code[size++] = (struct sock_filter)BPF_STMT(BPF_RET, is_denylist ? action : SECCOMP_RET_ALLOW);
  }
  code[size++] = (struct sock_filter)BPF_STMT(BPF_RET, is_denylist ? SECCOMP_RET_ALLOW : action);
  const struct sock_fprog program = {size, code};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  say("seccomp", syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

enum { kAllThreads = SECCOMP_FILTER_FLAG_TSYNC, kRefuse = SECCOMP_RET_ERRNO | EPERM };

// The program's own needs come first. The rest is what docs/probe.md asks of a filter that kills.
static const int kBare[] = {SYS_read, SYS_write, SYS_exit, SYS_exit_group};
static const int kDocumented[] = {SYS_read,    SYS_write,         SYS_exit,    SYS_exit_group,
                                  SYS_openat,  SYS_close,         SYS_pread64, SYS_futex,
                                  SYS_madvise, SYS_rt_sigprocmask};
static const int kNetwork[] = {SYS_socket, SYS_connect, SYS_sendto, SYS_recvmsg, SYS_clone,
                               SYS_clone3, SYS_ioctl,   SYS_fcntl,  SYS_eventfd2};
static const int kWaits[] = {
#ifdef SYS_poll
    SYS_poll,
#endif
    SYS_ppoll, SYS_nanosleep, SYS_clock_nanosleep, SYS_futex};

static void refuse_most(void) { filter(kBare, COUNT(kBare), 0, kRefuse, kAllThreads); }
static void refuse_network(void) { filter(kNetwork, COUNT(kNetwork), 1, kRefuse, kAllThreads); }
static void refuse_waits(void) { filter(kWaits, COUNT(kWaits), 1, kRefuse, kAllThreads); }
static void trap_network(void) { filter(kNetwork, COUNT(kNetwork), 1, SECCOMP_RET_TRAP, 0); }
static void kill_network(void) {
  filter(kNetwork, COUNT(kNetwork), 1, SECCOMP_RET_KILL_PROCESS, kAllThreads);
}
static void kill_most(void) {
  filter(kDocumented, COUNT(kDocumented), 0, SECCOMP_RET_KILL_PROCESS, kAllThreads);
}
static void kill_thread(void) { filter(kNetwork, COUNT(kNetwork), 1, SECCOMP_RET_KILL_THREAD, 0); }
static void break_the_rule(void) { say("socket", socket(AF_UNIX, SOCK_STREAM, 0)); }
static void strict_mode(void) { say("strict", prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)); }
static void exit_thread(void) { syscall(SYS_exit, 7); }

// All at once, as in the unprivileged child of OpenSSH.
static void separate_privileges(void) {
  close_all(), change_root(), drop_user(), no_descriptors(), limit(RLIMIT_NPROC, 0);
  filter(kDocumented, COUNT(kDocumented), 0, SECCOMP_RET_KILL_PROCESS, 0);
}

// Ways to end, and to go on in another process.

static void say_goodbye(void) { puts("this is buffered, and only exit() prints it"); }

static void* work_late(void* unused) {
  usleep(600 * 1000);
  work();
  return unused;
}

// pthread_exit loads a library, which a new root would not have.
static void prepare_unwinding(void) { dlopen("libgcc_s.so.1", RTLD_NOW); }
static void unwind_in_new_root(void) { prepare_unwinding(), change_root(); }

static void end_main_first(void) {
  pthread_t worker;
  say("atexit", atexit(say_goodbye));
  pthread_create(&worker, NULL, work_late, NULL);
  pthread_exit(NULL);
}

static void work_in_child(pid_t child) {
  int status = 0;
  if (child == 0) work(), usleep(50 * 1000), work(), exit(5);
  waitpid(child, &status, 0);
  say("the child's status", status);
}

static void forks(void) { work_in_child(fork()), work_in_child(_Fork()); }

static void block_signals(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  kill(getpid(), SIGUSR1);
}

static void take_signal(void) {
  sigset_t all;
  sigfillset(&all);
  say("the signal", sigwaitinfo(&all, NULL));
}

static void* run_plugin(void* function) {
  say("calls of the plugin", ((int (*)(void))function)());
  return NULL;
}

// A plugin that is loaded again must start anew, and no thread may end in code that is gone.
static void load_and_unload(void) {
  for (int round = 0; round < 3; ++round) {
    void* const plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
    pthread_t worker;
    pthread_create(&worker, NULL, run_plugin, dlsym(plugin, "plugin_work"));
    pthread_join(worker, NULL);
    run_plugin(dlsym(plugin, "plugin_work"));
    say("dlclose", dlclose(plugin));
  }
}

static void unload_in_bare_child(void) {
  void* const plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
  run_plugin(dlsym(plugin, "plugin_work"));
  const pid_t child = _Fork();
  if (child == 0) say("dlclose", dlclose(plugin));
  work_in_child(child);
}

const struct Sandbox kSandboxes[] = {{"none", nothing, check_files},
                                     {"closefrom", close_all, check_files},
                                     {"reuse-sockets", refill_with_sockets, check_files},
                                     {"reuse-eventfds", refill_with_eventfds, check_files},
                                     {"reuse-files", refill_with_files, check_files},
                                     {"replace-1st", replace_first, check_files},
                                     {"replace-2nd", replace_second, check_files},
                                     {"replace-3rd", replace_third, check_files},
                                     {"replace-4th", replace_fourth, check_files},
                                     {"replace-5th", replace_fifth, check_files},
                                     {"no-descriptors", no_descriptors, NULL},
                                     {"no-memory", no_memory, NULL},
                                     {"mlockall", lock_memory, NULL},
                                     {"no-processes", no_processes, NULL},
                                     {"setuid", drop_user, NULL},
                                     {"chroot", unwind_in_new_root, end_main_first},
                                     {"main-ends", nothing, end_main_first},
                                     {"close-and-end", close_all, end_main_first},
                                     {"refuse-most", refuse_most, NULL},
                                     {"refuse-network", refuse_network, NULL},
                                     {"refuse-waits", refuse_waits, NULL},
                                     {"trap-network", trap_network, NULL},
                                     {"kill-network", kill_network, NULL},
                                     {"kill-most", kill_most, NULL},
                                     {"kill-thread", kill_thread, break_the_rule},
                                     {"strict", strict_mode, exit_thread},
                                     {"privsep", separate_privileges, NULL},
                                     {"forks", nothing, forks},
                                     {"signals", block_signals, take_signal},
                                     {"dlclose", load_and_unload, end_main_first},
                                     {"fork-dlclose", nothing, unload_in_bare_child},
                                     {NULL, NULL, NULL}};
