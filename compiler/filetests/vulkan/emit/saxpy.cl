// Multiplying and adding stay apart unless the options allow more.
// emit:
#pragma OPENCL FP_CONTRACT OFF
kernel void saxpy(global float *y, global const float *x, float a) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
// check: OpEntryPoint GLCompute
// check: NoContraction
// check: OpFMul
// check: OpFAdd
