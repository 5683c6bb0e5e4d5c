#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace exporter {

// What some samples say of a figure. NaN means that they are too few to say.
struct Estimate {
  double value = NAN;
  double error = NAN;      // The standard error of `value`.
  double deviation = NAN;  // The standard deviation of all samples, as a share of `value`.
  double largest = NAN;
  std::size_t samples = 0;        // How many have the figure.
  std::vector<std::size_t> used;  // The samples that `value` is the mean of.
};

Estimate MeanOf(const std::vector<double>& samples);

// Leaves out nearly a fifth at each end, and each NaN. A busy machine makes a few runs far
// slower, and those would hide a change from a plain mean.
Estimate TrimmedMeanOf(const std::vector<double>& samples);

// As shares of the earlier figure.
struct Rise {
  double value = NAN;
  double least = NAN;
  double most = NAN;
};

// By Yuen's test, which is Welch's for trimmed means. `risk` is the chance that the true rise lies
// below the range, and also that it lies above.
Rise RiseBetween(const Estimate& before, const Estimate& after, double risk);

}  // namespace exporter
