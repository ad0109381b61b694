// Everything that the audit must catch: a C++ export, the shared C++ runtime, and a call that new glibcs version anew.
#include <pthread.h>

#include <string>

std::string leaked(pthread_t thread) { return std::to_string(pthread_join(thread, nullptr)); }

extern "C" const char* paddle_version() { return ""; }
