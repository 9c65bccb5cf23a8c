// The standard normal distribution, by Abramowitz and Stegun's formula 26.2.17.
float normal_below(float d) {
  float k = 1 / (1 + 0.2316419f * fabs(d));
  float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

// The prices of a European call and put.
kernel void price(global const float *spots, global const float *strikes, global const float *years,
                  global float2 *prices, float rate, float volatility) {
  size_t i = get_global_id(0);
  float spot = spots[i], strike = strikes[i], time = years[i];
  float spread = volatility * sqrt(time);
  float d = (log(spot / strike) + (rate + 0.5f * volatility * volatility) * time) / spread;
  float discounted = strike * exp(-rate * time), first = normal_below(d), second = normal_below(d - spread);
  prices[i] = (float2)(spot * first - discounted * second, discounted * (1 - second) - spot * (1 - first));
}
