// fma, exact whether or not the device fuses. In the next wider type a product is exact.

half pyro_fma_f16(half a, half b, half c) {
    if (__pyro_has_fused_fma_f16()) return __pyro_fma_f16(a, b, c);
    return nearest_half(sum_rounded_to_odd((float)a * (float)b, (float)c));
}

float pyro_fma_f32(float a, float b, float c) {
    if (__pyro_has_fused_fma_f32()) return __pyro_fma_f32(a, b, c);
    if (__pyro_has_type_f64()) return sum_rounded_to_odd((double)a * (double)b, (double)c);
    return software_fma(a, b, c);
}

double pyro_fma_f64(double a, double b, double c) {
    return __pyro_has_fused_fma_f64() ? __pyro_fma_f64(a, b, c) : software_fma(a, b, c);
}
