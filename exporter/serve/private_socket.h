#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"

// The control socket of a daemon that cannot make the default one. It lies in /tmp, since a user
// may have neither a home nor a runtime folder. Its name is random, so that nobody can take the
// name first, and commands find it by its owner.
namespace exporter {

// Each call gives another path. Others can see a path once it is in use, so none is used twice.
std::string NewPrivateSocketPath();

// This user's, live or stale. Other users' files of such a name are passed over.
std::vector<std::string> ListPrivateSockets();

// Removes the stale ones. Fails if another daemon of this user still listens on one.
absl::Status RemoveStalePrivateSockets();

}  // namespace exporter
