#pragma once

#include <map>

#include "exporter/bpf/bpf_source.h"
#include "exporter/bpf/charging/charge_account.h"

namespace exporter {

// A program's maps are laid out for its accounts, so it is replaced when any of them changes.
class ChargeLoader final : public BpfLoader {
 public:
  explicit ChargeLoader(pmu::DescriptorBudget& kernel) : descriptors_(kernel) {}

  void Plan(std::span<const Round* const> rounds) override;
  Reason RefusalOf(const std::string& target) const override;

  // Null if it was refused. It is another object whenever the program is.
  std::shared_ptr<ChargeAccount> AccountOf(const std::string& target) const;

 private:
  struct Planned {
    SpecAndLayout target;
    std::optional<AccountSpec> spec;  // None if the target by itself rules BPF out.
    Reason refusal;
    std::shared_ptr<ChargeAccount> account;
  };
  using ByTarget = std::map<std::string, Planned>;

  static Planned Describe(const Round& round, std::size_t earlier_accounts);
  static bool CanKeepAccount(const Planned& old, const Planned& next);
  void Load(std::span<const Round* const> rounds);

  BpfDescriptors descriptors_;
  ByTarget planned_;
  std::shared_ptr<ChargeProgram> program_;
};

}  // namespace exporter
