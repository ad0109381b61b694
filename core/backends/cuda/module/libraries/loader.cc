#include "core/backends/cuda/module/libraries/loader.h"

#include <filesystem>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace oarlock::cuda {
namespace {

namespace fs = std::filesystem;

struct Files {
  const char* file;
  const char* front;  // What other programs link. It opens `file`, from its own folder, on first use.
  const char* wheel_folder;
};

constexpr char kInThisModule = 0;

// cuDNN's front only forwards calls, and ends the process if it cannot, so the library behind it is opened instead.
// That finds its engines in its own folder.
#ifdef _WIN32

constexpr Files kCublasLt = {"cublasLt64_13.dll", "cublas64_13.dll", "nvidia/cu13/bin/x86_64"};
constexpr Files kCudnn = {"cudnn_graph64_9.dll", "cudnn64_9.dll", "nvidia/cudnn/bin"};

void* find_loaded(const char* file) { return GetModuleHandleA(file); }
void* load(const fs::path& path) {
  return LoadLibraryExW(path.c_str(), nullptr, path.is_absolute() ? LOAD_WITH_ALTERED_SEARCH_PATH : 0);
}
void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}
std::string last_failure() { return "Windows error " + std::to_string(GetLastError()); }

fs::path folder_of(const void* address) {
  HMODULE library = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, static_cast<const wchar_t*>(address), &library);
  std::wstring path(32768, 0);
  path.resize(GetModuleFileNameW(library, path.data(), static_cast<DWORD>(path.size())));
  return fs::path(path).parent_path();
}

#else

constexpr Files kCublasLt = {"libcublasLt.so.13", "libcublas.so.13", "nvidia/cu13/lib"};
constexpr Files kCudnn = {"libcudnn_graph.so.9", "libcudnn.so.9", "nvidia/cudnn/lib"};

void* find_loaded(const char* file) { return dlopen(file, RTLD_LAZY | RTLD_NOLOAD); }
void* load(const fs::path& path) { return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); }
void* find_symbol(void* library, const char* name) { return dlsym(library, name); }
std::string last_failure() {
  const char* cause = dlerror();
  return cause == nullptr ? "unknown cause" : cause;
}

fs::path folder_of(const void* address) {
  Dl_info library = {};
  return dladdr(address, &library) == 0 ? fs::path() : fs::path(library.dli_fname).parent_path();
}

#endif

// A process holds one library of each name, so the copy that PyTorch or the like has chosen comes first.
fs::path path_of(const Files& files, const char* function_of_front) {
  if (find_loaded(files.file) != nullptr) return files.file;
  void* front = find_loaded(files.front);
  // In a wheel, this module is in site-packages/oarlock/lib.
  const fs::path folder = front != nullptr ? folder_of(find_symbol(front, function_of_front))
                                           : folder_of(&kInThisModule) / ".." / ".." / files.wheel_folder;
  std::error_code error;
  return fs::exists(folder / files.file, error) ? folder / files.file : files.file;
}

}  // namespace

Symbols open_library(Library library) {
  const bool is_cudnn = library == Library::kCudnn;
  void* handle = load(is_cudnn ? path_of(kCudnn, "cudnnCreate") : path_of(kCublasLt, "cublasCreate_v2"));
  if (handle != nullptr) return [handle](const char* name) { return find_symbol(handle, name); };
  const std::string cause = last_failure();
  throw ModuleError((is_cudnn ? "cannot load cuDNN 9; install nvidia-cudnn-cu13 ("
                              : "cannot load cuBLASLt 13; install nvidia-cublas (") +
                    cause + ')');
}

}  // namespace oarlock::cuda
