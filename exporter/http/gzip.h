#pragma once

#include <memory>
#include <string>

namespace exporter {

// For one thread at a time.
class Gzip {
 public:
  Gzip();
  ~Gzip();
  std::string Compress(const std::string& text);

 private:
  struct Scratch;

  // Both are left uninitialised, so that only the pages which are used become resident.
  std::unique_ptr<Scratch> scratch_;
  std::unique_ptr<char[]> output_;  // NOLINT(*-avoid-c-arrays)
  std::size_t output_size_ = 0;
};

// Whether an Accept-Encoding header allows gzip.
bool AcceptsGzip(const std::string& header);

}  // namespace exporter
