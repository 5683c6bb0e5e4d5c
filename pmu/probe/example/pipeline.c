// A little packet pipeline of three stages with different costs.
//
//   pipeline_example [BATCHES [THREADS]]
//
// Without BATCHES, or with 0, it runs for an hour. Each batch has 256 packets: parse hashes their
// headers, lookup finds a route in a large table and drops one in four, and encrypt mixes the
// payload of the rest. Each stage takes microseconds, well above the cost of reading the counters.

#define _GNU_SOURCE
#include <pmu_probe.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { kBatch = 256, kHeaderWords = 8, kPayloadWords = 128, kRoutes = 1 << 22, kMostThreads = 64 };

struct Packet {
  uint32_t destination;
  uint32_t next_hop;
  uint64_t payload[kPayloadWords];
};

static uint32_t routes[kRoutes];
static pmu_region_t parse, lookup, encrypt_payload;
static long batches;

static uint64_t mix(uint64_t word) { return (word ^ word >> 29) * 0xbf58476d1ce4e5b9 + 1; }

static void handle_batch(struct Packet* packets) {
  pmu_region_begin(parse);
  for (int i = 0; i < kBatch; ++i) {
    uint64_t hash = i;
    for (int word = 0; word < kHeaderWords; ++word) hash = mix(hash + packets[i].payload[word]);
    packets[i].destination = hash >> 32;
  }
  pmu_region_end(parse, kBatch);

  pmu_region_begin(lookup);
  for (int i = 0; i < kBatch; ++i)
    packets[i].next_hop = i % 4 == 0 ? 0 : routes[packets[i].destination % kRoutes];
  pmu_region_end(lookup, kBatch);

  pmu_region_begin(encrypt_payload);
  int forwarded = 0;
  for (int i = 0; i < kBatch; ++i) {
    if (packets[i].next_hop == 0) continue;
    ++forwarded;
    uint64_t key = packets[i].next_hop;
    for (int word = 0; word < kPayloadWords; ++word) packets[i].payload[word] ^= key = mix(key);
  }
  pmu_region_end(encrypt_payload, forwarded);
}

static void* work(void* name) {
  pthread_setname_np(pthread_self(), name);
  struct Packet* packets = calloc(kBatch, sizeof *packets);
  for (long batch = 0; packets != NULL && (batches == 0 || batch < batches); ++batch)
    handle_batch(packets);
  free(packets);
  return NULL;
}

int main(int argc, char** argv) {
  batches = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  const long count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
  if (batches < 0 || count < 1 || count > kMostThreads) {
    fprintf(stderr, "usage: %s [BATCHES [THREADS]], with at most %d threads\n", argv[0],
            kMostThreads);
    return 1;
  }
  alarm(3600);
  for (uint32_t i = 0; i < kRoutes; ++i) routes[i] = i + 1;
  parse = pmu_region_register("parse");
  lookup = pmu_region_register("lookup");
  encrypt_payload = pmu_region_register("encrypt");

  pthread_t workers[kMostThreads];
  char names[kMostThreads][16];
  for (int i = 0; i < count; ++i) {
    snprintf(names[i], sizeof names[i], "worker-%d", i % kMostThreads);
    if (pthread_create(&workers[i], NULL, work, names[i]) != 0) return 1;
  }
  for (int i = 0; i < count; ++i) pthread_join(workers[i], NULL);
  return 0;
}
