#include "core/import/unload.h"

#include <google/protobuf/message_lite.h>

#include <atomic>

// Builds with a sanitizer share the C++ runtime with their host.
#if defined(__ELF__) && defined(__GLIBCXX__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define OARLOCK_OWNS_LIBSTDCXX
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
namespace __gnu_cxx {
void __freeres();  // Frees the reserve for exceptions.
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
#endif

namespace oarlock {
namespace {

std::atomic<bool> is_exiting = false;

// exit() destroys a static that was made after main() began before it runs any finaliser. dlclose() does so after.
struct ExitWatch {
  ~ExitWatch() { is_exiting = true; }
};

#ifdef __ELF__
[[gnu::destructor]] void free_runtimes() {
  if (is_exiting) return;
  google::protobuf::ShutdownProtobufLibrary();
#ifdef OARLOCK_OWNS_LIBSTDCXX
  __gnu_cxx::__freeres();
#endif
}
#endif

}  // namespace

void watch_for_exit() { static const ExitWatch kWatch; }

}  // namespace oarlock
