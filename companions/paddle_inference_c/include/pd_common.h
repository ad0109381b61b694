// Scalar types and enumerations.
#ifndef PADDLE_INFERENCE_PD_COMMON_H
#define PADDLE_INFERENCE_PD_COMMON_H

#include <paddle/config.h>
#include <stdio.h>  // Programs count on it.

#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif

typedef int8_t PD_Bool;

typedef int32_t PD_PrecisionType;
enum PD_PrecisionType_values { PD_PRECISION_FLOAT32 = 0, PD_PRECISION_INT8 = 1, PD_PRECISION_HALF = 2 };

typedef int32_t PD_PlaceType;
enum PD_PlaceType_values {
  PD_PLACE_UNK = -1,
  PD_PLACE_CPU = 0,
  PD_PLACE_GPU = 1,
  PD_PLACE_XPU = 2,
  PD_PLACE_CUSTOM = 3
};

typedef int32_t PD_DataType;
enum PD_DataType_values {
  PD_DATA_UNK = -1,
  PD_DATA_FLOAT32 = 0,
  PD_DATA_INT32 = 1,
  PD_DATA_INT64 = 2,
  PD_DATA_UINT8 = 3,
  PD_DATA_INT8 = 4
};

#endif
