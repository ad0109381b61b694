/* trap_floats MODEL OUTPUT: makes each call that folds constants, in a host that traps division by zero. */
#define _GNU_SOURCE
#include <fenv.h>
#include <paddle/capi.h>
#include <stddef.h>

int main(int argc, char** argv) {
  paddle_graph* graph;
  paddle_text* json;
  if (argc != 3 || feenableexcept(FE_DIVBYZERO) < 0) return 1;
  if (paddle_model_merge(argv[1], NULL, argv[2]) != NULL) return 2;
  if (paddle_graph_load(argv[1], NULL, NULL, &graph) != NULL) return 3;
  if (paddle_graph_describe(graph, PADDLE_GRAPH_STAGE_FUSED, NULL, 0, &json) != NULL) return 4;
  paddle_text_destroy(json);
  paddle_graph_destroy(graph);
  return fegetexcept() == FE_DIVBYZERO ? 0 : 5;
}
