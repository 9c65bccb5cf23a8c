//! Small kernels whose work-groups run in pairs.

use crate::harness::*;

const GLOBAL: [usize; 2] = [20, 23];
const OFFSET: [usize; 2] = [3, 1];

/// What a work-item sees, where `i` counts the work-items and `x`, `y` and `group` are its ids.
type Expected = fn(usize, [usize; 2], usize) -> u32;

/// Whether each runs in pairs, its statements, and what they make of an `out[i]` that starts as 5.
const KERNELS: [(bool, &str, Expected); 9] = [
    (true, "out[i] += in[i] ^ get_group_id(1);", |i, _, group| (INPUT[i] ^ group as u32).wrapping_add(5)),
    (true, "if (y < 6 || x + y > 30) return; out[i] += in[i];", |i, [x, y], _| {
        if y < 6 || x + y > 30 { 5 } else { INPUT[i].wrapping_add(5) }
    }),
    (
        true,
        "if ((long)y >= 9) return; out[i] += in[i];",
        |i, [_, y], _| if y >= 9 { 5 } else { INPUT[i].wrapping_add(5) },
    ),
    (true, "for (uint k = 0; k < in[0] % 4 + 2; k++) out[i] += in[k] ^ in[y + k];", |_, [_, y], _| {
        (0..INPUT[0] as usize % 4 + 2).fold(5, |sum, k| sum.wrapping_add(INPUT[k] ^ INPUT[y + k]))
    }),
    (true, "uint v = y; if (in[x] & 1) v = in[i]; out[i] += v;", |i, [x, y], _| {
        if INPUT[x] & 1 == 1 { INPUT[i].wrapping_add(5) } else { y as u32 + 5 }
    }),
    (
        false,
        "out[i] += 1; if (y > 6) out[i] += in[i];",
        |i, [_, y], _| if y > 6 { INPUT[i].wrapping_add(6) } else { 6 },
    ),
    (false, "if (in[i] & 1) out[i] += 1;", |i, _, _| 5 + (INPUT[i] & 1)),
    (false, "out[i] = y;", |_, [_, y], _| y as u32),
    (false, "atomic_add(&out[i], y);", |_, [_, y], _| 5 + y as u32),
];

#[test]
fn pairs_give_the_results_of_single_groups() -> Result {
    let printed = Child::new().env("PYROCLAST_PROFILE", "gpu-tuning").env("PYROCLAST_LOG", "debug").run(|_| {
        let cl = Session::open()?;
        for (index, (_, body, expected)) in KERNELS.iter().enumerate() {
            let source = format!(
                "kernel void case{index}(global uint *out, global const uint *in) {{
                    size_t x = get_global_id(0), y = get_global_id(1), i = (y - 1) * 20 + x - 3; {body} }}"
            );
            let kernel = cl.build(source, "-cl-std=CL3.0")?.kernel(&format!("case{index}"))?;
            // An odd and an even number of whole groups, and in the first two a smaller one after them.
            for local in [[8, 3], [4, 5], [20, 1]] {
                let (out, input) = (cl.buffer(&[5_u32; GLOBAL[0] * GLOBAL[1]])?, cl.buffer(&INPUT)?);
                cl.queue.launch(&kernel, &[&out, &input], Range::new(GLOBAL, local).offset(OFFSET))?;
                let of_item = |i| {
                    let (column, row) = (i % GLOBAL[0], i / GLOBAL[0]);
                    expected(i, [OFFSET[0] + column, OFFSET[1] + row], row / local[1])
                };
                assert_words(&cl.queue.read(&out)?, &Vec::from_iter((0..out.count()).map(of_item)));
            }
        }
        Ok(())
    });
    // The workarounds for the other versions of lavapipe rule pairs out.
    let device_pairs = lavapipe_version(Session::open()?.device)?.is_none_or(|version| version == 25);
    for (index, (paired, body, _)) in KERNELS.iter().enumerate() {
        let mut pipelines = printed.stderr.lines().filter(|line| line.contains(&format!("pipeline of case{index} ")));
        assert_eq!(pipelines.any(|line| line.contains("paired: true")), *paired && device_pairs, "{body}");
    }
    Ok(())
}
