#include "exporter/http/web_settings.h"

#include "absl/strings/str_cat.h"
#include "exporter/base/log.h"
#include "exporter/http/weakening.h"
#include "pmu/base/files.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/base/user_paths.h"

namespace exporter {
namespace {

constexpr std::size_t kMaxWebFileBytes =
    1 << 20;  // Debian's bundle of authorities is a fifth of this.

absl::Status CheckSameProtocol(const std::string& path, bool had_tls, bool has_tls) {
  if (had_tls == has_tls) return absl::OkStatus();
  return pmu::Invalid(pmu::Printable(path), " turns TLS ", has_tls ? "on" : "off",
                      "; if the file is whole and that is meant, restart the exporter");
}

}  // namespace

absl::StatusOr<std::unique_ptr<WebSettingsWatch>> WebSettingsWatch::Load(const std::string& path) {
  auto watch = std::make_unique<WebSettingsWatch>(path);
  const absl::MutexLock lock(&watch->mutex_);
  if (path.empty()) {
    watch->settings_ = std::make_shared<const WebSettings>();
  } else {
    PMU_RETURN_IF_ERROR(watch->Read(Weaker::kTake));
  }
  return watch;
}

std::shared_ptr<const WebSettings> WebSettingsWatch::Current(bool is_new_connection) {
  const std::chrono::seconds max_age(is_new_connection ? 0 : 1);
  const auto asked_at = std::chrono::steady_clock::now();
  const absl::MutexLock lock(&mutex_);
  // A reading that began while this caller waited its turn is new enough.
  if (path_.empty() || asked_at - read_at_ < max_age) return settings_;
  read_at_ = std::chrono::steady_clock::now();
  if (HaveFilesChanged()) ReadAndLog(Weaker::kRefuse);
  return settings_;
}

absl::Status WebSettingsWatch::CheckFiles() const {
  PMU_ASSIGN_OR_RETURN(const auto fresh, Load(path_));
  const bool has_tls = fresh->Current()->tls != nullptr;
  const absl::MutexLock lock(&mutex_);
  return CheckSameProtocol(path_, config_.tls.has_value(), has_tls);
}

absl::Status WebSettingsWatch::Reload() {
  const absl::MutexLock lock(&mutex_);
  if (!path_.empty() && (!fault_.ok() || HaveFilesChanged())) ReadAndLog(Weaker::kTake);
  return fault_;
}

void WebSettingsWatch::ReadAndLog(Weaker weaker) {
  fault_ = Read(weaker);
  if (fault_.ok()) {
    Log(Level::kInfo, "read the web configuration again",
        {{"file", path_}, {"passwords", settings_->passwords != nullptr ? "on" : "off"}});
  } else {
    // A fault in the file must not hold up a renewed certificate or the removal of an authority.
    Use(config_).IgnoreError();
    Log(Level::kError, "the web configuration was not taken; the old one stays in force",
        {{"error", fault_.message()}});
  }
}

absl::Status WebSettingsWatch::fault() const {
  const absl::MutexLock lock(&mutex_);
  return fault_;
}

// Compares the texts, because a file can change within one tick of its modification time. Files
// that do not answer count as unchanged.
bool WebSettingsWatch::HaveFilesChanged() const {
  const auto compare = [texts = texts_]() -> absl::StatusOr<bool> {
    return std::ranges::any_of(texts, [](const auto& known) {
      const absl::StatusOr<std::string> text = pmu::ReadFile(known.first, kMaxWebFileBytes);
      return text.ok() ? text != known.second : known.second.ok();
    });
  };
  return pmu::CallWithTimeout(path_, pmu::kDiscoveryTimeout, compare).value_or(false);
}

absl::StatusOr<std::string> WebSettingsWatch::ReadText(const std::string& origin,
                                                       const std::string& path) {
  // Each file is read once, so that a change during a reading is noticed at the next.
  if (!texts_.contains(path)) texts_[path] = pmu::ReadUserFile(path, kMaxWebFileBytes);
  const absl::StatusOr<std::string>& text = texts_[path];
  if (text.ok()) return text;
  return pmu::Invalid(origin, ": cannot read ", pmu::Printable(path), ": ", text.status().message(),
                      "; check its path, permissions and size");
}

absl::Status WebSettingsWatch::Read(Weaker weaker) {
  texts_.clear();
  PMU_ASSIGN_OR_RETURN(const std::string text, ReadText("--web.config.file", path_));
  PMU_ASSIGN_OR_RETURN(WebConfig config, ParseWebConfig(path_, text));
  if (settings_ != nullptr)
    PMU_RETURN_IF_ERROR(CheckSameProtocol(path_, config_.tls.has_value(), config.tls.has_value()));
  if (const auto how = Weakening(config_, config); how && weaker == Weaker::kRefuse) {
    return pmu::Invalid(pmu::Printable(path_), " ", *how,
                        "; if the file is whole and that is meant, run: pmu_exporter reload");
  }
  return Use(std::move(config));
}

absl::Status WebSettingsWatch::Use(WebConfig config) {
  WebSettings next{.headers = config.headers};
  if (std::optional<TlsConfig>& tls = config.tls) {
    for (Pem* pem : {&tls->certificate, &tls->key, &tls->client_ca}) {
      if (pem->path.empty()) continue;
      PMU_ASSIGN_OR_RETURN(pem->text, ReadText(pem->origin, pem->path));
    }
    PMU_ASSIGN_OR_RETURN(const auto context, MakeTlsContext(*tls));
    next.tls = context;
  }
  if (!config.password_hashes.empty()) {
    // The old object knows the passwords that it has checked.
    if (settings_ != nullptr) next.passwords = settings_->passwords;
    if (next.passwords == nullptr) next.passwords = std::make_shared<Passwords>();
    next.passwords->SetHashes(config.password_hashes);
  }
  if (config.rate.interval.count() > 0) next.limiter = std::make_shared<RateLimiter>(config.rate);
  config_ = std::move(config);
  settings_ = std::make_shared<const WebSettings>(std::move(next));
  return absl::OkStatus();
}

}  // namespace exporter
