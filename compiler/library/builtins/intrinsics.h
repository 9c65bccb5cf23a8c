float __pyro_fabs_f32(float);
float pyro_fabs_f32(float x) { return __pyro_fabs_f32(x); }
