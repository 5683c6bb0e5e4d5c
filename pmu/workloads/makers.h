#pragma once

#include <cstddef>
#include <memory>

#include "pmu/workloads/workload.h"

// The workloads that need more than a loop. workload.cc says what a step of each is.
namespace pmu {

// Private memory of small pages, which reads as zeros and is unmapped with its last owner.
using Memory = std::shared_ptr<std::byte>;
absl::StatusOr<Memory> MapMemory(std::size_t bytes);
std::size_t PageSize();

// memory_workloads.cc
absl::StatusOr<Memory> MapManyPages(
    std::size_t pages);  // Fails if they would take too much memory.
absl::StatusOr<Workload> MakeNearLoads(const CpuList& cpus);
absl::StatusOr<Workload> MakeMidLoads(const CpuList& cpus);
absl::StatusOr<Workload> MakeColdLoads(const CpuList& cpus);
absl::StatusOr<Workload> MakePageLoads(const CpuList& cpus);
absl::StatusOr<Workload> MakeFewPageLoads(const CpuList& cpus);
absl::StatusOr<Workload> MakePageStores(const CpuList& cpus);

// code_workloads.cc
absl::StatusOr<Workload> MakeFarJumps(const CpuList& cpus);
absl::StatusOr<Workload> MakeNearJumps(const CpuList& cpus);
absl::StatusOr<Workload> MakePageJumps(const CpuList& cpus);
absl::StatusOr<Workload> MakeStraightCode(const CpuList& cpus);

// kernel_workloads.cc
absl::StatusOr<Workload> MakeNewPages(const CpuList& cpus);
absl::StatusOr<Workload> MakeFilePages(const CpuList& cpus);
absl::StatusOr<Workload> MakeSleeps(const CpuList& cpus);
absl::StatusOr<Workload> MakeMigrations(const CpuList& cpus);

}  // namespace pmu
