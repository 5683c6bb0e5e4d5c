#pragma once

#include <libdeflate.h>

#include <memory>
#include <string>

namespace exporter {

// For one thread at a time.
class Gzip {
 public:
  Gzip();
  std::string Compress(const std::string& text);

 private:
  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_;
};

// Whether an Accept-Encoding header allows gzip.
bool AcceptsGzip(const std::string& header);

}  // namespace exporter
