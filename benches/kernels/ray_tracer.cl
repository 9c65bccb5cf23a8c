// Shiny spheres under one light, with shadows and reflections.
typedef struct {
  float4 shape;    // centre, radius
  float4 surface;  // colour, share reflected
} Sphere;

typedef struct {
  float3 origin, direction;
} Ray;

#define BOUNCES 4

// The index of the first sphere that the ray meets, or -1.
int first_hit(Ray ray, constant Sphere *spheres, int count, float *distance) {
  int nearest = -1;
  *distance = INFINITY;
  for (int i = 0; i < count; i++) {
    float3 to_centre = spheres[i].shape.xyz - ray.origin;
    float along = dot(to_centre, ray.direction), radius = spheres[i].shape.w;
    float inside = along * along - dot(to_centre, to_centre) + radius * radius;
    if (inside < 0) continue;
    float entry = along - sqrt(inside);
    if (entry > 0.001f && entry < *distance) {
      *distance = entry;
      nearest = i;
    }
  }
  return nearest;
}

kernel void render(global uchar4 *pixels, constant Sphere *spheres, int count) {
  int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
  const float3 light = (float3)(0.48f, 0.6f, -0.64f);
  Ray ray = {(float3)(0), normalize((float3)((x + 0.5f) / side - 0.5f, 0.5f - (y + 0.5f) / side, 1))};
  float3 colour = 0;
  float share = 1, distance;
  for (int bounce = 0; bounce < BOUNCES; bounce++) {
    int hit = first_hit(ray, spheres, count, &distance);
    if (hit < 0) {
      colour += share * (0.5f + 0.5f * ray.direction.y);
      break;
    }
    Sphere sphere = spheres[hit];
    ray.origin += distance * ray.direction;
    float3 normal = normalize(ray.origin - sphere.shape.xyz);
    Ray to_light = {ray.origin, light};
    float lit = fmax(dot(normal, light), 0.0f);
    if (lit > 0 && first_hit(to_light, spheres, count, &distance) >= 0) lit = 0;
    colour += share * (1 - sphere.surface.w) * (0.1f + 0.9f * lit) * sphere.surface.xyz;
    share *= sphere.surface.w;
    ray.direction -= 2 * dot(ray.direction, normal) * normal;
  }
  pixels[y * side + x] = convert_uchar4_sat_rte((float4)(colour, 1) * 255);
}
