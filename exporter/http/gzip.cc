#include "exporter/http/gzip.h"

#include "re2/re2.h"

namespace exporter {

// The fastest level takes a tenth of the time of zlib's default, for a body a sixth larger.
Gzip::Gzip() : compressor_(libdeflate_alloc_compressor(1), libdeflate_free_compressor) {}

std::string Gzip::Compress(const std::string& text) {
  const std::size_t bound = libdeflate_gzip_compress_bound(compressor_.get(), text.size());
  // Left uninitialised, so that the pages which the result does not reach are never touched.
  const auto buffer = std::make_unique_for_overwrite<char[]>(bound);  // NOLINT(*-avoid-c-arrays)
  return {buffer.get(), libdeflate_gzip_compress(compressor_.get(), text.data(), text.size(),
                                                 buffer.get(), bound)};
}

bool AcceptsGzip(const std::string& header) {
  static const RE2 kGzip(R"((?i)(?:^|,)\s*gzip\s*(?:;\s*q=(?:1[.0]*|0\.0*[1-9]\d*)\s*)?(?:,|$))");
  return RE2::PartialMatch(header, kGzip);
}

}  // namespace exporter
