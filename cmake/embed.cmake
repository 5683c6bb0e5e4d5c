# Run as a script. Writes OUTPUT, which defines BuiltinFiles() to hold FILES, relative to ROOT.
string(REPLACE "," ";" FILES "${FILES}")
list(SORT FILES)
list(LENGTH FILES count)
set(entries "")
foreach(path IN LISTS FILES)
  file(READ "${ROOT}/${path}" text)
  string(APPEND entries "    {\"${path}\", Text(R\"builtin_file(${text})builtin_file\")},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"exporter/config/builtin.h\"

namespace exporter {

template <std::size_t kSize>
constexpr absl::string_view Text(const char (&text)[kSize]) {
  return {text, kSize - 1};
}

std::span<const BuiltinFile> BuiltinFiles() {
  static constexpr BuiltinFile kFiles[${count}] = {
${entries}  };
  return kFiles;
}

}  // namespace exporter
")
