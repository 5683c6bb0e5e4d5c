#include "pmu/probe/host.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pmu/probe/alarm.h"
#include "pmu/probe/descriptors.h"

static const char kThreadStatus[] = "/proc/thread-self/status";

static char text[16384];  // The file that was read last. A status lists all of a user's groups.
static int status_file = -1;
static int stat_file = -1;

static bool trusts_filters;
static long mode_at_load;
static long filters_at_load;

static pthread_key_t main_key;
static bool has_main_key;
static atomic_bool has_main_ended;
static bool is_last_thread;

// A pread takes nothing from a file of the program's that has come to have the number.
static bool read_text(int file) {
  const ssize_t size = pread(file, text, sizeof text - 1, 0);
  text[size > 0 ? size : 0] = '\0';
  return size > 0;
}

// -1 if the status has no such line.
static long status_field(const char* name) {
  const char* const line = strstr(text, name);
  return line != NULL ? strtol(line + strlen(name), NULL, 10) : -1;
}

// Fields are numbered as in proc(5). The name, which may hold anything, ends at the last bracket.
static const char* stat_field(int number) {
  const char* field = strrchr(text, ')');
  for (int i = 2; i < number && field != NULL; ++i) field = strchr(field + 1, ' ');
  return field != NULL ? field + 1 : "";
}

// False, with errno, if the file does not open.
static bool read_own_status(void) {
  const int file = open(kThreadStatus, O_RDONLY | O_CLOEXEC);
  text[0] = '\0';
  if (file < 0) return false;
  read_text(file);
  close(file);
  return true;
}

// Linux counts the filters from 5.9 on. Before that, and without /proc, only the first one shows.
// If /proc was there at first, the program has shut itself in, and a filter is taken to be new.
static bool status_has_new_filter(void) {
  if (trusts_filters) return false;
  if (text[0] == '\0') return prctl(PR_GET_SECCOMP) != (filters_at_load >= 0 ? 0 : mode_at_load);
  return status_field("\nSeccomp:") > mode_at_load ||
         (filters_at_load >= 0 && status_field("\nSeccomp_filters:") > filters_at_load);
}

static void end_main(void* unused) {
  (void)unused;
  atomic_store(&has_main_ended, true);
  probe_alarm_ring();
}

void probe_host_note_load(void) {
  const char* const trust = secure_getenv("PMU_PROBE_TRUST_SECCOMP");
  trusts_filters = trust != NULL && strcmp(trust, "1") == 0;
  mode_at_load = read_own_status() ? status_field("\nSeccomp:") : prctl(PR_GET_SECCOMP);
  filters_at_load = status_field("\nSeccomp_filters:");
  has_main_key = pthread_key_create(&main_key, end_main) == 0;
  if (syscall(SYS_gettid) == getpid()) probe_host_adopt_main();
}

void probe_host_adopt_main(void) {
  atomic_store(&has_main_ended, false);
  if (has_main_key) pthread_setspecific(main_key, &main_key);
}

void probe_host_unload(void) {
  if (has_main_key) pthread_key_delete(main_key);
  has_main_key = false;
}

// With no descriptor to spare, the probe could do nothing anyway.
bool probe_host_allows_start(void) {
  return (read_own_status() || errno != EMFILE) && !status_has_new_filter();
}

void probe_host_open(void) {
  status_file = probe_move_aside(open(kThreadStatus, O_RDONLY | O_CLOEXEC));
  stat_file = probe_move_aside(open("/proc/self/stat", O_RDONLY | O_CLOEXEC));
  probe_alarm_set_witness(status_file);
}

void probe_host_close(void) {
  probe_close_if_owned(status_file);
  probe_close_if_owned(stat_file);
  status_file = stat_file = -1;
}

enum ProbeHostState probe_host_check(void) {
  text[0] = '\0';
  is_last_thread = false;
  if (status_file >= 0 && !(read_text(status_file) && strncmp(text, "Name:", 5) == 0))
    return kHostClosedFiles;
  const bool has_filter = status_has_new_filter();
  // A main thread that has ended is counted until the process ends.
  if (status_field("\nThreads:") == 2 && stat_file >= 0) {
    if (!read_text(stat_file) || *stat_field(52) == '\0') return kHostClosedFiles;
    is_last_thread = *stat_field(3) == 'Z';
  }
  return has_filter ? kHostHasFilter : kHostUnchanged;
}

void probe_host_name(char name[16]) {
  const char* const start = stat_file >= 0 && read_text(stat_file) ? strchr(text, '(') : NULL;
  const char* const end = start != NULL ? strrchr(start, ')') : NULL;
  memset(name, 0, 16);
  if (end != NULL && end - start <= 16) memcpy(name, start + 1, end - start - 1);
}

bool probe_main_has_ended(void) { return is_last_thread || atomic_load(&has_main_ended); }

bool probe_is_last_thread(void) { return is_last_thread; }

// The kernel gives a process the status of its last thread, and this one's would be 0.
void probe_end_as_main_did(void) {
  const int status = read_text(stat_file) ? (int)strtol(stat_field(52), NULL, 10) : 0;
  if (WIFSIGNALED(status)) {
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    (void)signal(WTERMSIG(status), SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &fatal, NULL);
    (void)raise(WTERMSIG(status));
  }
  if (status != 0) _exit(WEXITSTATUS(status));
}
