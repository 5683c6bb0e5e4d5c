#include "exporter/recording/estimates.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <span>

namespace exporter {
namespace {

Estimate Trimmed(const std::vector<double>& samples, bool trims) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (std::isfinite(samples[i])) order.push_back(i);
  }
  if (order.empty()) return {};
  std::ranges::sort(order, {}, [&](std::size_t i) { return samples[i]; });
  // Of fewer than seven, too few would be left.
  const std::size_t cut = trims && order.size() > 2 ? (order.size() - 2) / 5 : 0;
  const std::span kept = std::span(order).subspan(cut, order.size() - 2 * cut);
  const auto count = static_cast<double>(kept.size());
  Estimate estimate{.value = 0,
                    .largest = samples[order.back()],
                    .samples = order.size(),
                    .used = {kept.begin(), kept.end()}};
  for (const std::size_t i : kept) estimate.value += samples[i];
  estimate.value /= count;
  if (count == 1) return estimate;
  std::vector<double> all;
  std::vector<double> winsorized;  // Here those left out equal the nearest kept one.
  for (const std::size_t i : order) {
    all.push_back(samples[i]);
    winsorized.push_back(std::clamp(samples[i], samples[kept.front()], samples[kept.back()]));
  }
  using boost::math::statistics::sample_variance;
  const auto degrees = static_cast<double>(all.size() - 1);
  estimate.error = std::sqrt(degrees * sample_variance(winsorized) / (count * (count - 1)));
  estimate.deviation = std::sqrt(sample_variance(all)) / std::abs(estimate.value);
  return estimate;
}

}  // namespace

Estimate MeanOf(const std::vector<double>& samples) { return Trimmed(samples, /*trims=*/false); }

Estimate TrimmedMeanOf(const std::vector<double>& samples) {
  return Trimmed(samples, /*trims=*/true);
}

Rise RiseBetween(const Estimate& before, const Estimate& after, double risk) {
  // Any rise from zero is without bound, and no rise is none.
  const auto as_share = [&](double rise) { return rise == 0 ? 0 : rise / std::abs(before.value); };
  const double rise = after.value - before.value;
  const double error = std::hypot(before.error, after.error);
  if (!std::isfinite(error) || std::isnan(before.error + after.error)) return {as_share(rise)};
  double margin = 0;
  if (error > 0) {
    const auto weight = [&](const Estimate& side) {
      return std::pow(side.error / error, 4) / static_cast<double>(side.used.size() - 1);
    };
    const boost::math::students_t distribution(1 / (weight(before) + weight(after)));
    margin = error * boost::math::quantile(boost::math::complement(distribution, risk));
  }
  return {as_share(rise), as_share(rise - margin), as_share(rise + margin)};
}

}  // namespace exporter
