#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "pmu/base/text.h"

namespace exporter {

int RunOwnFolder(const Options& options) {
  if (::chown(options.folder.c_str(), options.owner, static_cast<gid_t>(-1)) == 0) return 0;
  return Fail(absl::PermissionDeniedError(absl::StrCat(
      "cannot change the owner of ", pmu::Quoted(options.folder), " to user ", options.owner, ": ",
      pmu::ErrorText(errno), "; run this as root, with CAP_CHOWN")));
}

}  // namespace exporter
