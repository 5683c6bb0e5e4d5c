#include "exporter/http/gzip.h"

#include <isa-l/igzip_lib.h>

#include <array>

#include "re2/re2.h"

namespace exporter {

struct Gzip::Scratch {
  isal_zstream stream;
  std::array<std::uint8_t, ISAL_DEF_LVL1_SMALL> for_level;
};

Gzip::Gzip() : scratch_(std::make_unique_for_overwrite<Scratch>()) {}
Gzip::~Gzip() = default;

// ISA-L's level 1 compresses our text as well as libdeflate's does, in 40% of the time.
std::string Gzip::Compress(const std::string& text) {
  // At worst the text is stored, with 5 bytes for each 64 KB and 18 for gzip. So it always fits.
  if (const std::size_t bound = text.size() + text.size() / 4096 + 64; output_size_ < bound) {
    output_size_ = 2 * bound;
    output_ = std::make_unique_for_overwrite<char[]>(output_size_);  // NOLINT(*-avoid-c-arrays)
  }
  isal_zstream& stream = scratch_->stream;
  ::isal_deflate_stateless_init(&stream);
  stream.level = 1;
  stream.level_buf = scratch_->for_level.data();
  stream.level_buf_size = scratch_->for_level.size();
  stream.gzip_flag = IGZIP_GZIP;
  stream.end_of_stream = 1;
  stream.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<std::uint8_t*>(output_.get());
  stream.avail_out = output_size_;
  ::isal_deflate_stateless(&stream);
  return {output_.get(), stream.total_out};
}

bool AcceptsGzip(const std::string& header) {
  static const RE2 kGzip(R"((?i)(?:^|,)\s*gzip\s*(?:;\s*q=(?:1[.0]*|0\.0*[1-9]\d*)\s*)?(?:,|$))");
  return RE2::PartialMatch(header, kGzip);
}

}  // namespace exporter
