// What to load, and where to run it. A getter returns what was set; text is borrowed from the config.
#ifndef PADDLE_INFERENCE_PD_CONFIG_H
#define PADDLE_INFERENCE_PD_CONFIG_H

#include "pd_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct PD_Config PD_Config;

PD_API PD_Config* PD_CALL PD_ConfigCreate(void);
PD_API void PD_CALL PD_ConfigDestroy(PD_Config* config);

// A graph and its weights, or a folder and the name that both have in it without their extensions.
PD_API void PD_CALL PD_ConfigSetModel(PD_Config* config, const char* prog_file_path, const char* params_file_path);
PD_API void PD_CALL PD_ConfigSetProgFile(PD_Config* config, const char* prog_file_path);
PD_API void PD_CALL PD_ConfigSetParamsFile(PD_Config* config, const char* params_file_path);
PD_API const char* PD_CALL PD_ConfigGetProgFile(PD_Config* config);
PD_API const char* PD_CALL PD_ConfigGetParamsFile(PD_Config* config);

// A folder that holds one model. It takes precedence over the files.
PD_API void PD_CALL PD_ConfigSetModelDir(PD_Config* config, const char* model_dir);
PD_API const char* PD_CALL PD_ConfigGetModelDir(PD_Config* config);

// It copies both buffers.
PD_API void PD_CALL PD_ConfigSetModelBuffer(PD_Config* config, const char* prog_buffer, size_t prog_buffer_size,
                                            const char* params_buffer, size_t params_buffer_size);
PD_API PD_Bool PD_CALL PD_ConfigModelFromMemory(PD_Config* config);

// Forgets the files or buffers.
PD_API void PD_CALL PD_ConfigPartiallyRelease(PD_Config* config);

PD_API void PD_CALL PD_ConfigSetInvalid(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigIsValid(PD_Config* config);
PD_API PD_Cstr* PD_CALL PD_ConfigSummary(PD_Config* config);

// The most threads that one run uses. The default, and anything less, is 1.
PD_API void PD_CALL PD_ConfigSetCpuMathLibraryNumThreads(PD_Config* config, int32_t threads);
PD_API int32_t PD_CALL PD_ConfigGetCpuMathLibraryNumThreads(PD_Config* config);

// The precision "bf16" on the CPU. With a list of operators to confine it to, the model stays in fp32.
PD_API void PD_CALL PD_ConfigEnableMkldnnBfloat16(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigMkldnnBfloat16Enabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigSetBfloat16Op(PD_Config* config, size_t count, const char** operators);

// The device "cuda:N". PD_PRECISION_HALF, here or for TensorRT, is the precision "fp16". Any other is fp32.
PD_API void PD_CALL PD_ConfigEnableUseGpu(PD_Config* config, uint64_t memory_pool_init_size_mb, int32_t device_id,
                                          PD_PrecisionType precision);
PD_API void PD_CALL PD_ConfigDisableGpu(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigUseGpu(PD_Config* config);
PD_API int32_t PD_CALL PD_ConfigGpuDeviceId(PD_Config* config);
PD_API void PD_CALL PD_ConfigEnableTensorRtEngine(PD_Config* config, int64_t workspace_size, int32_t max_batch_size,
                                                  int32_t min_subgraph_size, PD_PrecisionType precision,
                                                  PD_Bool use_static, PD_Bool use_calib_mode);
PD_API PD_Bool PD_CALL PD_ConfigTensorRtEngineEnabled(PD_Config* config);

// Oarlock has no back end for this hardware, so asking for it makes PD_PredictorCreate fail.
PD_API void PD_CALL PD_ConfigEnableXpu(PD_Config* config, int32_t l3_workspace_size, PD_Bool locked, PD_Bool autotune,
                                       const char* autotune_file, const char* precision, PD_Bool adaptive_seqlen,
                                       PD_Bool enable_multi_stream);
PD_API PD_Bool PD_CALL PD_ConfigUseXpu(PD_Config* config);
PD_API int32_t PD_CALL PD_ConfigXpuDeviceId(PD_Config* config);
PD_API void PD_CALL PD_ConfigEnableTensorRtDla(PD_Config* config, int32_t dla_core);
PD_API PD_Bool PD_CALL PD_ConfigTensorRtDlaEnabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigEnableCustomDevice(PD_Config* config, char* device_type, int32_t device_id,
                                                PD_PrecisionType precision);
PD_API PD_Bool PD_CALL PD_ConfigUseCustomDevice(PD_Config* config);
PD_API int32_t PD_CALL PD_ConfigCustomDeviceId(PD_Config* config);

// The caller frees it with free().
PD_API char* PD_CALL PD_ConfigCustomDeviceType(PD_Config* config);

// These steer Paddle's optimiser and its CPU libraries. They are accepted, and have no effect.
PD_API void PD_CALL PD_ConfigEnableMemoryOptim(PD_Config* config, PD_Bool on);
PD_API PD_Bool PD_CALL PD_ConfigMemoryOptimEnabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigSwitchIrOptim(PD_Config* config, PD_Bool on);
PD_API PD_Bool PD_CALL PD_ConfigIrOptim(PD_Config* config);
PD_API void PD_CALL PD_ConfigSwitchIrDebug(PD_Config* config, PD_Bool on);
PD_API void PD_CALL PD_ConfigEnableNewExecutor(PD_Config* config, PD_Bool on);
PD_API PD_Bool PD_CALL PD_ConfigNewExecutorEnabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigEnableNewIR(PD_Config* config, PD_Bool on);
PD_API PD_Bool PD_CALL PD_ConfigNewIREnabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigUseOptimizedModel(PD_Config* config, PD_Bool on);
PD_API void PD_CALL PD_ConfigSetOptimCacheDir(PD_Config* config, const char* folder);
PD_API void PD_CALL PD_ConfigDisableFCPadding(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigUseFcPadding(PD_Config* config);
PD_API void PD_CALL PD_ConfigEnableONNXRuntime(PD_Config* config);
PD_API void PD_CALL PD_ConfigDisableONNXRuntime(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigONNXRuntimeEnabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigEnableORTOptimization(PD_Config* config);
PD_API void PD_CALL PD_ConfigEnableMKLDNN(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigMkldnnEnabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigSetMkldnnCacheCapacity(PD_Config* config, int32_t capacity);
PD_API void PD_CALL PD_ConfigSetMkldnnOp(PD_Config* config, size_t count, const char** operators);
PD_API void PD_CALL PD_ConfigEnableMkldnnQuantizer(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigMkldnnQuantizerEnabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigEnableMkldnnInt8(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigMkldnnInt8Enabled(PD_Config* config);

// The list starts empty, and has no effect either.
PD_API void PD_CALL PD_ConfigAppendPass(PD_Config* config, const char* pass);
PD_API void PD_CALL PD_ConfigInsertPass(PD_Config* config, size_t index, const char* pass);
PD_API void PD_CALL PD_ConfigDeletePass(PD_Config* config, const char* pass);
PD_API PD_OneDimArrayCstr* PD_CALL PD_ConfigAllPasses(PD_Config* config);

// These steer Paddle's GPU libraries, and have no effect. A run has finished when PD_PredictorRun returns.
PD_API int32_t PD_CALL PD_ConfigMemoryPoolInitSizeMb(PD_Config* config);
PD_API float PD_CALL PD_ConfigFractionOfGpuMemoryForPool(PD_Config* config);
PD_API void PD_CALL PD_ConfigEnableCudnn(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigCudnnEnabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigEnableGpuMultiStream(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigThreadLocalStreamEnabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigSetExecStream(PD_Config* config, void* stream);
PD_API void PD_CALL PD_ConfigSetTrtDynamicShapeInfo(PD_Config* config, size_t count, const char** names, size_t* ranks,
                                                    int32_t** min_shapes, int32_t** max_shapes, int32_t** optim_shapes,
                                                    PD_Bool disable_trt_plugin_fp16);
PD_API PD_Bool PD_CALL PD_ConfigTensorRtDynamicShapeEnabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigEnableTunedTensorRtDynamicShape(PD_Config* config, const char* shape_range_info_path,
                                                             PD_Bool allow_build_at_runtime);
PD_API PD_Bool PD_CALL PD_ConfigTunedTensorRtDynamicShape(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigTrtAllowBuildAtRuntime(PD_Config* config);
PD_API void PD_CALL PD_ConfigDisableTensorRtOPs(PD_Config* config, size_t count, const char** operators);
PD_API void PD_CALL PD_ConfigEnableVarseqlen(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigTensorRtOssEnabled(PD_Config* config);

// No profile, log or file of shapes is written, whatever these say.
PD_API void PD_CALL PD_ConfigEnableProfile(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigProfileEnabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigDisableGlogInfo(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigGlogInfoDisabled(PD_Config* config);
PD_API void PD_CALL PD_ConfigCollectShapeRangeInfo(PD_Config* config, const char* shape_range_info_path);
PD_API const char* PD_CALL PD_ConfigShapeRangeInfoPath(PD_Config* config);
PD_API PD_Bool PD_CALL PD_ConfigShapeRangeInfoCollected(PD_Config* config);

#ifdef __cplusplus
}
#endif

#endif
