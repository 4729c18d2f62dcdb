// Lets a process leave the folder that it started in, while relative paths keep their meaning.
#pragma once

#include <optional>
#include <string>

namespace partload {

// Makes / the current folder, for good. AbsolutePath(), FindProgram() and child processes still go
// by the folder that was left; a relative path that is opened as it stands does not. Any thread may
// call it, any number of times.
void MoveToRootFolder();

// The folder that MoveToRootFolder() has left, if it has.
std::optional<std::string> FolderLeft();

}  // namespace partload
