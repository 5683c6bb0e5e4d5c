#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

ExitStatus RunOwnFolder(const Options& options) {
  if (::chown(options.folder.c_str(), options.owner, static_cast<gid_t>(-1)) == 0) return 0;
  return absl::PermissionDeniedError(absl::StrCat(
      "cannot change the owner of ", pmu::Quoted(options.folder), " to user ", options.owner, ": ",
      pmu::ErrorText(errno), "; run this as root, with CAP_CHOWN"));
}

}  // namespace

void AddOwnFolder(Parser& parser) {
  CLI::App& own =
      parser.AddCommand(parser.program, "own-folder",
                        "Change the owner of a folder. The Helm chart's init container uses\n"
                        "this, because the image has no chown",
                        RunOwnFolder);
  own.group("");  // This hides the command, which only the chart needs.
  own.add_option("UID", parser.options.owner, "The numeric user ID of the new owner")
      ->type_name("")
      ->required();
  own.add_option("DIR", parser.options.folder, "The folder to change")->type_name("")->required();
}

}  // namespace exporter
