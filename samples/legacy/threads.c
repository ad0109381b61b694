// Four threads share one copy of the parameters, for classifier.config. Each prints the same line.
#include <stddef.h>

#include "network.h"

#ifdef _WIN32
#include <windows.h>
typedef HANDLE thread;
#define THREAD_RESULT DWORD WINAPI
#define START(handle, function, argument) ((*(handle) = CreateThread(NULL, 0, function, argument, 0, NULL)) != NULL)
#define JOIN(handle) (WaitForSingleObject(handle, INFINITE), CloseHandle(handle))
#else
#include <pthread.h>
typedef pthread_t thread;
#define THREAD_RESULT void*
#define START(handle, function, argument) (pthread_create(handle, NULL, function, argument) == 0)
#define JOIN(handle) pthread_join(handle, NULL)
#endif

enum { kThreads = 4, kForwards = 1000 };

typedef struct {
  thread handle;
  paddle_gradient_machine network;  // One thread at a time may use a network.
  paddle_arguments inputs;
} worker;

static THREAD_RESULT work(void* argument) {
  worker* self = argument;
  paddle_real sample[] = {1, 0, 0, 2};
  paddle_matrix batch = paddle_matrix_create(1, 4, false);
  paddle_arguments outputs = paddle_arguments_create_none();
  check(paddle_arguments_set_value(self->inputs, 0, batch));
  for (int i = 0; i < kForwards; ++i) {
    check(paddle_matrix_set_row(batch, 0, sample));
    check(paddle_gradient_machine_forward(self->network, self->inputs, outputs, false));
  }
  check(paddle_matrix_destroy(batch));
  check(paddle_arguments_destroy(outputs));
  return 0;
}

int main(int argc, char** argv) {
  paddle_gradient_machine origin = open_network(argc, argv);
  worker workers[kThreads];
  for (worker* next = workers; next < workers + kThreads; ++next) {
    next->inputs = one_slot();
    check(paddle_gradient_machine_create_shared_param(origin, NULL, 0, &next->network));
    if (!START(&next->handle, work, next)) return 1;
  }
  check(paddle_gradient_machine_destroy(origin));

  for (worker* next = workers; next < workers + kThreads; ++next) {
    JOIN(next->handle);
    print_forward(next->network, next->inputs);
    check(paddle_arguments_destroy(next->inputs));
    check(paddle_gradient_machine_destroy(next->network));
  }
  return 0;
}
