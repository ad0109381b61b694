// Heavy back ends live in shared libraries of their own, which are opened when a model first asks for them.
#pragma once

#include <string>
#include <string_view>

namespace oarlock {

using ModuleFunction = void (*)();

// Opens the module `name` (libNAME.so, NAME.dll) for good, and returns its function `entry`. It is looked for in
// the folder that OARLOCK_MODULE_PATH names if that is set, and otherwise beside this library.
ModuleFunction open_module(std::string_view name, const char* entry);

// Whether that module is there to be opened.
bool has_module(std::string_view name);

// The file that it is looked for as.
std::string module_file(std::string_view name);

}  // namespace oarlock
