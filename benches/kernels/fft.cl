// Each group transforms POINTS complex numbers, by Stockham's radix-4 method in local memory.
#define POINTS 1024
#define QUARTER (POINTS / 4)

float2 multiply(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

kernel void fft(global const float2 *in, global float2 *out) {
  local float2 data[POINTS];
  int l = get_local_id(0), base = get_group_id(0) * POINTS;
  float2 v[4];
  for (int j = 0; j < 4; j++) v[j] = in[base + l + j * QUARTER];

  for (int span = 1; span < POINTS; span *= 4) {
    int k = l & (span - 1);
    float cosine, sine = sincos(-M_PI_2_F * k / span, &cosine);
    float2 turn = (float2)(cosine, sine), twice = multiply(turn, turn);
    float2 b = multiply(v[1], turn), c = multiply(v[2], twice), d = multiply(v[3], multiply(twice, turn));
    float2 rotated = (float2)(b.y - d.y, d.x - b.x);
    int to = (l - k) * 4 + k;
    data[to] = v[0] + c + b + d;
    data[to + span] = v[0] - c + rotated;
    data[to + 2 * span] = v[0] + c - b - d;
    data[to + 3 * span] = v[0] - c - rotated;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 4; j++) v[j] = data[l + j * QUARTER];
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (int j = 0; j < 4; j++) out[base + l + j * QUARTER] = v[j];
}
