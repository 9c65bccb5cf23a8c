//! Calls that stay in the device's code.

use crate::harness::*;

/// Returns from a loop and from a branch, a table, narrow and mixed types, a function of the launch, and calls in calls.
const SOURCE: &str = "constant uint table[] = {3, 1, 4, 1, 5, 9, 2, 6};
    HINT uint search(uint x, bool up) {
        for (uint i = 0; i < 8; i++) if (table[up ? i : 7 - i] == x % 10) return i;
        return get_global_size(0);
    }
    HINT char2 split(short x) { if (x < 0) return 0; return (char2)(x >> 8, search(x, x & 1)); }
    HINT float wave(float x) { return x > 3e9f ? -0.0f : sin(x) / pow(x, 0.3f); }
    kernel void k(global uint *out, global const uint *in) {
        uint g = get_global_id(0), x = in[g];
        char2 parts = split(x);
        out[g] = (x & 4 ? search(x >> 4, true) : as_uint(wave(x))) + parts.x * parts.y;
    }";

#[test]
fn calls_give_what_their_copies_give() {
    Child::new().env("PYROCLAST_PROFILE", "gpu-tuning,nvidia-defects").run(|_| {
        let cl = Session::open()?;
        let results = |hint: &str| -> Result<Vec<u32>> {
            let (out, input) = (cl.buffer(&[0_u32; 256])?, cl.buffer(&INPUT)?);
            let kernel = cl.build(SOURCE, &format!("-DHINT=__attribute__(({hint}))"))?.kernel("k")?;
            cl.queue.launch(&kernel, &[&out, &input], 256)?;
            cl.queue.read(&out)
        };
        assert_words(&results("noinline")?, &results("always_inline")?);
        Ok(())
    });
}
