#include <gmock/gmock.h>

#include "pmu/events/event_tables.h"
#include "pmu/events/resolver.h"
#include "re2/re2.h"
#include "tests/support/rig.h"
#include "tests/support/shipped.h"

// The shipped uncore bundles on hosts of two sockets, against the vendors' tables.
namespace exporter {
namespace {

using testing_support::Rig;

// By counter, a pattern over the vendor's names. A counter of all ports has the bits of each.
std::string VendorsEventFor(std::string counter, const std::string& cpu) {
  static const std::vector<std::pair<std::string, std::string>> kIntels = {
      {"memory_read_bytes", "UNC_M_CAS_COUNT.RD"},
      {"memory_write_bytes", "UNC_M_CAS_COUNT.WR"},
      {"memory_read_sch(.)_bytes", "UNC_M_CAS_COUNT_SCH\\1.RD"},
      {"memory_write_sch(.)_bytes", "UNC_M_CAS_COUNT_SCH\\1.WR"},
      {"device_(.*)_bytes", "UNC_IIO_DATA_REQ_OF_CPU.MEM_\\1.PART."},
      {"mmio_(.*)_bytes", "UNC_IIO_DATA_REQ_BY_CPU.MEM_\\1.PART."},
      {"link_transmit_bytes", "UNC_UPI_TxL_FLITS.ALL_DATA"},
      {"link_receive_bytes", "UNC_UPI_RxL_FLITS.ALL_DATA"},
      {"(.*)_memory_reads", "UNC_CHA_REQUESTS.READS_\\1"},
      {"ddio_reads", "UNC_CHA_TOR_INSERTS.IO_PCIRDCUR"},
      {"ddio_read_(misses|hits)", "UNC_CHA_TOR_INSERTS.IO_MISS_(PCI)?RDCUR"},
      {"ddio_full_writes", "UNC_CHA_TOR_INSERTS.IO_ITOM"},
      {"ddio_full_write_(misses|hits)", "UNC_CHA_TOR_INSERTS.IO_MISS_ITOM"},
      {"ddio_partial_writes", "UNC_CHA_TOR_INSERTS.IO_ITOMCACHENEAR"},
      {"ddio_partial_write_misses", "UNC_CHA_TOR_INSERTS.IO_MISS_ITOMCACHENEAR"},
      {"ddio_ownership_requests", "UNC_CHA_TOR_INSERTS.IO_RFO"},
      {"ddio_ownership_(misses|hits)", "UNC_CHA_TOR_INSERTS.IO_MISS_RFO"}};
  static const std::vector<std::pair<std::string, std::string>> kAmds = {
      {"memory_read_bytes", "umc_cas_cmd.rd"},
      {"memory_write_bytes", "umc_cas_cmd.wr"},
      {"stack(.)_(.*)_(.*)_bytes", R"(\2_socket_upstream_\3_beats_iom\1)"},
      {"link(.)_transmit_bytes", "local_socket_outbound_data_beats_link\\1"},
      {"channel(.*)_(.*)_reads", "\\2_processor_read_data_beats_cs\\1"},
      {"sampled_(.*)_misses", "l3_xi_sampled_latency_requests.dram_\\1"}};
  for (const auto& [ours, theirs] : cpu.starts_with("zen") ? kAmds : kIntels) {
    if (RE2::Replace(&counter, "^" + ours + "$", theirs)) return counter;
  }
  return "(none)";
}

pmu::Code VendorsCodeFor(const std::string& counter, const pmu::Machine& machine) {
  const auto resolve = [&](const std::string& name) {
    return pmu::Resolver(machine, machine.cores[0]).Resolve({.name = name}).value().code;
  };
  const RE2 pattern("(?i)" + VendorsEventFor(counter, machine.cores[0].name.model));
  pmu::Code code{};
  for (const pmu::UncoreEvent& listed : machine.uncore_events) {
    if (!RE2::FullMatch(listed.name, pattern)) continue;
    code = {code[0] | resolve(listed.name)[0], resolve(listed.name)[1]};
  }
  // Skylake's table gives each request's filter only for misses.
  if (counter.ends_with("_hits")) code[0] = resolve("UNC_CHA_TOR_INSERTS.IO_HIT")[0];
  return code;
}

struct TwoSockets {
  const char* name;
  const char* tree;
  const char* tables;
  std::size_t counters;
};

class UncoreBundles : public testing::TestWithParam<TwoSockets> {};

TEST_P(UncoreBundles, CountOnBothSocketsWithTheVendorsCodes) {
  SKIP_WITHOUT_TEST_DATA("events/vendor-tables");
  Rig rig(absl::StrCat("include ", GetParam().tree, "\ninclude second-socket\n"));
  pmu::Machine machine = rig.Machine();
  ASSERT_EQ(pmu::LoadEventTables({testing_support::TestData(GetParam().tables)}, machine),
            absl::OkStatus());
  std::set<std::string> checked;
  for (const auto& bundle : testing_support::ShippedBundles()) {
    if (bundle->scopes[0] != Scope::kUncore) continue;
    SCOPED_TRACE(bundle->name);
    const testing_support::Scrape scrape = testing_support::CountAlone(rig, *bundle);
    if (scrape.Status("t", bundle->name) == "wrong_cpu") continue;
    EXPECT_EQ(scrape.Status("t", bundle->name), "ok") << rig.Message("t", bundle->name);
    const auto snapshot = rig.collector.Read();
    for (const Table& table : snapshot->targets[0].bundles[0].tables) {
      for (const PlannedMetric& planned : table.plan->metrics) {
        for (const char* socket : {"0", "1"})
          EXPECT_TRUE(scrape.Has("pmu_uncore_" + planned.metric->name, {{"socket", socket}}));
      }
      for (const PlannedCounter& counter : table.plan->counters) {
        // The kernel defines the codes of energy and of idle states.
        if (!counter.event.source.starts_with("uncore_") &&
            !counter.event.source.starts_with("amd_"))
          continue;
        const std::string& name = table.plan->Definition(counter).name;
        if (checked.insert(name).second) {
          EXPECT_EQ(counter.event.code, VendorsCodeFor(name, machine)) << name;
        }
      }
    }
  }
  EXPECT_EQ(checked.size(), GetParam().counters);
}

INSTANTIATE_TEST_SUITE_P(
    Cpus, UncoreBundles,
    testing::Values(TwoSockets{"skylake", "skylake-sp", "metrics/intel-perfmon", 16},
                    TwoSockets{"icelake", "icelake-sp", "metrics/intel-perfmon", 18},
                    TwoSockets{"sapphire", "sapphirerapids", "metrics/intel-perfmon", 18},
                    TwoSockets{"granite", "graniterapids", "metrics/intel-perfmon", 20},
                    TwoSockets{"zen4", "zen4", "metrics/linux-pmu-events", 50},
                    TwoSockets{"zen5", "zen5", "metrics/linux-pmu-events", 4}),
    [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace exporter
