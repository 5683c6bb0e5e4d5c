#pragma once

#include <set>
#include <unordered_map>

#include "exporter/bpf/charging/charge_program.h"
#include "exporter/bpf/loading/tallies.h"

namespace exporter {

// One target's part of the program's maps. Any thread may call it, but only one ReadPairs.
class ChargeAccount {
 public:
  ChargeAccount(std::shared_ptr<ChargeProgram> program, std::size_t index);

  bool AddRow(RowKey row);  // False if the map is full.
  void ReadRows(absl::FunctionRef<void(RowKey, Words)> visit) const;
  // Returns its last words, or none if there was no such row.
  std::vector<std::uint64_t> RemoveRow(RowKey row);
  // Visits what each row has waited for each other one since the last call.
  void ReadPairs(absl::FunctionRef<void(RowKey victim, RowKey culprit, std::uint64_t)> visit);

  bool SetMember(std::uint64_t id, std::uint64_t value);  // False if the map is full.
  void RemoveMember(std::uint64_t id);

  struct Processes {
    std::unordered_map<int, RowKey> members;
    std::set<RowKey> undecided;  // The rows of execs that are still among the members.
  };
  Processes ReadProcesses() const;
  // From now on, an exec of a program with this name gets no row.
  void IgnoreName(const std::string& name);

  std::vector<ChargeSlice> ReadSlices() const { return program_->ReadSlices(index_); }
  std::uint64_t SumOverSlices(__u64 ChargeSlice::*field) const;
  std::vector<Note> TakeNotes() { return program_->TakeNotes(index_); }

  const std::shared_ptr<ChargeProgram>& program() const { return program_; }
  std::size_t index() const { return index_; }
  const AccountSpec& spec() const { return program_->spec(index_); }
  Reason failure() const { return object_.failure(); }

 private:
  std::uint64_t KeyOf(std::uint64_t id) const { return index_ << kChargeAccountShift | id; }
  bool IsOwn(std::uint64_t key) const { return key >> kChargeAccountShift == index_; }
  std::uint64_t IdIn(std::uint64_t key) const { return key ^ KeyOf(0); }

  const std::shared_ptr<ChargeProgram> program_;
  const BpfObject& object_;
  const std::size_t index_;
  const int rows_;
  const int members_;
  Tallies<ChargePair> pairs_;
};

}  // namespace exporter
