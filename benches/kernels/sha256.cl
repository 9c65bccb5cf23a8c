#define ROTR(x, n) rotate(x, 32u - (n))

// Replaces a 32-byte message with its SHA-256 digest. `k` holds the 64 round constants, then the 8 initial words.
void hash(uint *message, constant uint *k) {
  uint w[64], s[8];
  for (int i = 0; i < 16; i++) w[i] = i < 8 ? message[i] : 0;
  w[8] = 0x80000000;
  w[15] = 256;
  for (int i = 16; i < 64; i++) {
    uint early = w[i - 15], late = w[i - 2];
    w[i] = w[i - 16] + (ROTR(early, 7) ^ ROTR(early, 18) ^ early >> 3) + w[i - 7] +
           (ROTR(late, 17) ^ ROTR(late, 19) ^ late >> 10);
  }
  for (int i = 0; i < 8; i++) s[i] = k[64 + i];
  for (int i = 0; i < 64; i++) {
    uint first = s[7] + (ROTR(s[4], 6) ^ ROTR(s[4], 11) ^ ROTR(s[4], 25)) + bitselect(s[6], s[5], s[4]) + k[i] + w[i];
    uint second = (ROTR(s[0], 2) ^ ROTR(s[0], 13) ^ ROTR(s[0], 22)) + bitselect(s[0], s[1], s[0] ^ s[2]);
    for (int j = 7; j > 0; j--) s[j] = s[j - 1];
    s[4] += first;
    s[0] = first + second;
  }
  for (int i = 0; i < 8; i++) message[i] = k[64 + i] + s[i];
}

// Hashes each work-item's number over and over.
kernel void hash_chain(global uint *out, constant uint *k, int rounds) {
  uint message[8] = {get_global_id(0)};
  for (int round = 0; round < rounds; round++) hash(message, k);
  out[get_global_id(0)] = message[0];
}
