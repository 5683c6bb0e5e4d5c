#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/series/report.h"
#include "exporter/series/series_store.h"
#include "pmu/base/text.h"

// What the attribution of packets and that of events share.
namespace exporter {

// A target's series, by the keys of one report.
class KeyOwners {
 public:
  KeyOwners(const Report& report, const SeriesStore& store) : report_(report) {
    for (const auto& [text, series] : store.by_labels()) {
      if (series.instances == 0) continue;
      Owners& owners = by_key_[report.KeyOf(series.key)];
      ++owners.series;
      owners.instances += series.instances;
    }
  }

  // Null if the sheet has none, or if several go by the series' key.
  const Report::Row* RowOf(const Report::Sheet& sheet, const Series& series) const {
    const std::string key = report_.KeyOf(series.key);
    const auto row = sheet.by_key.find(key);
    if (series.instances == 0 || row == sheet.by_key.end() || IsShared(sheet, key)) return nullptr;
    return &row->second;
  }

  bool IsShared(const Report::Sheet& sheet, const std::string& key) const {
    const bool may_add_up = &sheet == &report_.packets && !report_.keys_are_single_threads;
    return (may_add_up ? by_key_.at(key).series : by_key_.at(key).instances) > 1;
  }

  bool IsLone(const Series& series) const {
    return by_key_.size() == 1 && series.instances == 1 && by_key_.begin()->second.instances == 1;
  }
  bool Has(const std::string& key) const { return by_key_.contains(key); }
  std::vector<std::string> Keys() const {
    return pmu::Mapped(by_key_, [](const auto& entry) { return entry.first; });
  }

 private:
  struct Owners {
    int series = 0;
    int instances = 0;
  };

  const Report& report_;
  std::map<std::string, Owners> by_key_;
};

inline std::string SharedNameAdvice(const std::vector<std::string>& names) {
  return absl::StrCat("several threads are named ", pmu::FirstFew(names),
                      "; select one process, for example by its pidfile");
}

inline Reason SourceDown(absl::string_view message) { return {Cause::kSourceDown, message}; }

inline Reason NoteOf(const std::vector<std::string>& notes) {
  return notes.empty() ? Reason()
                       : Reason(Cause::kPacketsUnknown, absl::StrJoin(notes, ". Also, "));
}

}  // namespace exporter
