// One D2Q9 step on a periodic square: stream, then collide or bounce back. Each direction has its own plane.
constant int EAST[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
constant int NORTH[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constant int OPPOSITE[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
constant float WEIGHT[9] = {4.0f / 9, 1.0f / 9, 1.0f / 9, 1.0f / 9, 1.0f / 9, 1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};

kernel void flow(global const float *in, global float *out, global const uchar *solid, int n, float omega) {
  int x = get_global_id(0), y = get_global_id(1), cell = y * n + x;
  float f[9], density = 0;
  float2 velocity = 0;
  for (int d = 0; d < 9; d++) {
    f[d] = in[(d * n + (y - NORTH[d] + n) % n) * n + (x - EAST[d] + n) % n];
    density += f[d];
    velocity += f[d] * (float2)(EAST[d], NORTH[d]);
  }
  if (solid[cell]) {
    for (int d = 0; d < 9; d++) out[d * n * n + cell] = f[OPPOSITE[d]];
    return;
  }
  velocity /= density;
  for (int d = 0; d < 9; d++) {
    float along = EAST[d] * velocity.x + NORTH[d] * velocity.y;
    float equilibrium = WEIGHT[d] * density * (1 + 3 * along + 4.5f * along * along - 1.5f * dot(velocity, velocity));
    out[d * n * n + cell] = f[d] + omega * (equilibrium - f[d]);
  }
}
