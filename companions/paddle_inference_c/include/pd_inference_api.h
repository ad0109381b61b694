// Paddle Inference's C API, on Oarlock. A program that was built with Paddle's own headers runs with it unchanged.
//
// A call that fails returns NULL or FALSE if it returns anything, and never throws or aborts. PD_GetLastError gives the
// cause; with GLOG_v=1 in the environment it is also written to standard error. Arrays are returned empty rather than
// NULL. The caller passes whatever a call makes to its Destroy function, in any order and on any thread; those accept
// NULL. Paths are in the ANSI code page on Windows.
#ifndef PADDLE_INFERENCE_PD_INFERENCE_API_H
#define PADDLE_INFERENCE_PD_INFERENCE_API_H

#include "pd_common.h"
#include "pd_config.h"
#include "pd_predictor.h"
#include "pd_tensor.h"
#include "pd_types.h"
#include "pd_utils.h"

#endif
