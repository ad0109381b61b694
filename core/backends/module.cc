#include "core/backends/module.h"

#include <cstdlib>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include "core/base/error.h"
#include "core/base/files.h"

namespace oarlock {
namespace {

namespace fs = std::filesystem;

constexpr char kInThisLibrary = 0;

#ifdef _WIN32

fs::path module_path(std::string_view name) {
  const fs::path file = native_path(concat(name, ".dll"));
  const wchar_t* folder = _wgetenv(L"OARLOCK_MODULE_PATH");
  if (folder != nullptr && *folder != 0) return folder / file;
  HMODULE library = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                     reinterpret_cast<const wchar_t*>(&kInThisLibrary), &library);
  std::wstring path(32768, 0);
  path.resize(GetModuleFileNameW(library, path.data(), static_cast<DWORD>(path.size())));
  return fs::path(path).parent_path() / file;
}

ModuleFunction find_function(const fs::path& path, const char* entry) {
  const HMODULE library = LoadLibraryExW(path.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  return library == nullptr ? nullptr : reinterpret_cast<ModuleFunction>(GetProcAddress(library, entry));
}

std::string last_failure() { return concat("Windows error ", GetLastError()); }

#else

fs::path module_path(std::string_view name) {
  const std::string file = concat("lib", name, ".so");
  const char* folder = std::getenv("OARLOCK_MODULE_PATH");
  if (folder != nullptr && *folder != 0) return fs::path(folder) / file;
  Dl_info library = {};
  if (dladdr(&kInThisLibrary, &library) == 0) fail(ErrorCode::kDevice, "cannot find the library's own folder");
  return fs::path(library.dli_fname).parent_path() / file;
}

ModuleFunction find_function(const fs::path& path, const char* entry) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : reinterpret_cast<ModuleFunction>(dlsym(library, entry));
}

std::string last_failure() {
  const char* cause = dlerror();
  return cause == nullptr ? "unknown cause" : cause;
}

#endif

}  // namespace

bool has_module(std::string_view name) {
  std::error_code error;
  return fs::exists(module_path(name), error);
}

std::string module_file(std::string_view name) { return utf8_path(module_path(name).lexically_normal()); }

ModuleFunction open_module(std::string_view name, const char* entry) {
  std::error_code error;
  const fs::path path = fs::absolute(module_path(name), error);
  if (!fs::exists(path, error)) {
    fail(ErrorCode::kDevice, "the module ", quote(utf8_path(path)), " is missing; install the ", name,
         " package, or set OARLOCK_MODULE_PATH to its folder");
  }
  const ModuleFunction function = find_function(path, entry);
  if (function != nullptr) return function;
  const std::string cause = last_failure();
  fail(ErrorCode::kDevice, "cannot load the module ", quote(utf8_path(path)), ": ", cause);
}

}  // namespace oarlock
