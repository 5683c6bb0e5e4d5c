#include <gmock/gmock.h>

#include "pmu/base/cpu_list.h"
#include "pmu/base/text.h"
#include "pmu/encoding/event_spec.h"
#include "pmu/encoding/format.h"
#include "pmu/machine/cpu_id.h"

namespace pmu {
namespace {

using testing::HasSubstr;

TEST(CpuList, ReadsAndWritesTheKernelsForm) {
  EXPECT_EQ(ParseCpuList("0,2-3,8").value(), (CpuList{0, 2, 3, 8}));
  EXPECT_EQ(ParseCpuList("0 - 1, 4").value(), (CpuList{0, 1, 4}));
  EXPECT_EQ(FormatCpuList({0, 2, 3, 4, 8}), "0,2-4,8");
}

// The first is the example in taskset(1), and the third the one in the kernel's lib/bitmap.c.
TEST(CpuList, TakesTheStridesOfTasksetAndOfTheKernelsCommandLine) {
  EXPECT_EQ(ParseCpuList("0-10:2").value(), (CpuList{0, 2, 4, 6, 8, 10}));
  EXPECT_EQ(ParseCpuList("1-8:3,9").value(), (CpuList{1, 4, 7, 9}));
  EXPECT_EQ(FormatCpuList(ParseCpuList("0-1023:2/256").value()), "0-1,256-257,512-513,768-769");
  const CpuRange odd = ParseCpuRanges("5-N:1/2").value().at(0);
  EXPECT_TRUE(odd.Contains(7, 8));
  for (const int cpu : {3, 8, 9}) EXPECT_FALSE(odd.Contains(cpu, 8));
}

TEST(CpuList, RefusesWhatIsNoList) {
  for (const char* text : {"3-1", "-1", "a", "1-", "0-99999999999", "0-8192", "1.5", "0-4:0",
                           "0-4:3/2", "0-4:", "4-N"}) {
    EXPECT_FALSE(ParseCpuList(text).ok()) << text;
  }
}

TEST(CpuId, HasADecimalFamilyAndAHexModel) {
  const CpuId id = ParseCpuId("authenticamd-25-11").value();
  EXPECT_EQ(id.family, 25);
  EXPECT_EQ(id.model, 17);
  EXPECT_EQ(id.ToString(), "AuthenticAMD-25-11-0");
  EXPECT_EQ(ParseCpuId("0x41-0xD0C")->ToString(), "0x41-0xd0c");
  EXPECT_FALSE(ParseCpuId("skylake"));
}

TEST(CpuId, MatchesWholeModelsOnly) {
  const CpuId id = ParseCpuId("GenuineIntel-6-55-7").value();
  EXPECT_TRUE(id.Matches("GenuineIntel-6-55"));
  EXPECT_TRUE(id.Matches("GenuineIntel-6-55-[56789ABCDEF]"));
  EXPECT_FALSE(id.Matches("GenuineIntel-6-55-[01234]"));
  EXPECT_FALSE(id.Matches("GenuineIntel-6-5"));
}

TEST(EventSpec, TellsTheDialectsApart) {
  using Form = EventSpec::Form;
  EXPECT_EQ(ParseEventSpec("cycles:u")->form, Form::kName);
  EXPECT_EQ(ParseEventSpec("cycles:u")->modes, Modes::kUser);
  EXPECT_EQ(ParseEventSpec("sched:sched_switch")->form, Form::kTracepoint);
  EXPECT_EQ(ParseEventSpec("sched:sched_switch:k")->modes, Modes::kKernel);
  EXPECT_EQ(ParseEventSpec("pfm:INST_RETIRED:ANY_P")->form, Form::kPfm);
  EXPECT_EQ(ParseEventSpec("pfm:UOPS:PUSH:c=1:u")->name, "UOPS:PUSH:c=1");
  EXPECT_TRUE(ParseEventSpec("r0728")->IsRawCoreCode());
  EXPECT_TRUE(ParseEventSpec("cpu/event=0x28,inv/u")->IsRawCoreCode());
  EXPECT_FALSE(ParseEventSpec("msr/event=0/")->IsRawCoreCode());
  for (const char* text :
       {"", "cpu/event=0x28", "cpu//", "cpu/umask=zz/", "cycles,instructions", "cycles:D",
        "cycles:h", "A.B:percore", "A.B:x", "sched:sched_switch:c1"}) {
    EXPECT_FALSE(ParseEventSpec(text).ok()) << text;
  }
}

TEST(Format, FillsASplitRangeFromItsLowBits) {
  const Format amd = {{"event", ParseFormatField("config:0-7,32-35").value()},
                      {"umask", ParseFormatField("config:8-15").value()}};
  EXPECT_EQ(EncodeTerms(amd, "event=0x1a0,umask=0x1e").value()[0], 0x100001ea0);
  EXPECT_EQ(DescribeCode(amd, {0x100001ea0}), "event=0x1a0, umask=0x1e");
  EXPECT_FALSE(EncodeTerms(amd, "event=0x1000").ok());
  EXPECT_THAT(std::string(EncodeTerms(amd, "umsak=1").status().message()), HasSubstr("umask"));
  EXPECT_EQ(ParseFormatField("config1:0-63")->mask, ~std::uint64_t{0});
  EXPECT_FALSE(ParseFormatField("config:0-64").ok());
}

TEST(Text, SpellsOutWhatWouldBreakAScrapeOrATerminal) {
  EXPECT_EQ(ValidUtf8("caf\xc3\xa9 \xe2\x82"), "caf\xc3\xa9 \\xe2\\x82");
  EXPECT_EQ(ValidUtf8("\xed\xa0\x80\xc0\xaf"), "\\xed\\xa0\\x80\\xc0\\xaf");
  EXPECT_EQ(Printable("\x1b[2J\n\xc2\x9b"), "\\x1b[2J\\x0a\\xc2\\x9b");
}

TEST(Text, SuggestsOnlyNearNames) {
  EXPECT_EQ(DidYouMean("cylces", {"instructions", "cycles"}), "; did you mean \"cycles\"?");
  EXPECT_EQ(DidYouMean("banana", {"instructions", "cycles"}), "");
}

}  // namespace
}  // namespace pmu
