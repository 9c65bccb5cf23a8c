//! Shapes of control flow that are hard to structure.

use std::fmt::Write;

use crate::harness::*;

fn repeated(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).fold(String::new(), |mut text, index| {
        writeln!(text, "{}", line(index)).unwrap();
        text
    })
}

#[test]
fn many_early_returns() {
    let returns = repeated(150, |i| format!("if (in[g] % 151 == {i}) {{ out[g] = in[{i}]; return; }}"));
    assert_kernel(&format!("{returns} out[g] = 7;"), |g| match INPUT[g] % 151 {
        150 => 7,
        i => INPUT[i as usize],
    });
}

#[test]
fn deeply_nested_ifs() {
    let opening = repeated(120, |i| format!("if (in[g] % 128 > {i}) {{ out[g] += in[{i}];"));
    let closing = repeated(120, |_| "out[g] *= 3; }".into());
    assert_kernel(&format!("{opening}{closing}"), |g| {
        let depth = (INPUT[g] % 128).min(120);
        let sum = INPUT[..depth as usize].iter().fold(0_u32, |sum, &word| sum.wrapping_add(word));
        sum.wrapping_mul(3_u32.wrapping_pow(depth))
    });
}

#[test]
fn a_switch_that_falls_through() {
    let cases = repeated(40, |i| format!("case {i}: x = x * 5 + in[{i}]; {}", if i % 7 == 6 { "break;" } else { "" }));
    assert_kernel(&format!("uint x = 1; switch (in[g] % 44) {{ {cases} default: x ^= 9; }} out[g] = x;"), |g| {
        let mut x = 1_u32;
        for (i, &word) in INPUT[..40].iter().enumerate().skip(INPUT[g] as usize % 44) {
            x = x.wrapping_mul(5).wrapping_add(word);
            if i % 7 == 6 {
                return x;
            }
        }
        x ^ 9
    });
}

#[test]
fn one_goto_leaves_three_loops() {
    let body = "uint x = in[g], n = 0;
        for (uint i = 0; i < 3 + in[0] % 2; i++) {
            for (uint j = 0; j <= x % 4; j++)
                for (uint k = 0; k < 5; k++) {
                    n += in[n % 64] % 9 + 1;
                    if ((x + n) % 31 == 0) goto found;
                    if ((x + n) % 17 == 0) goto next;
                }
            n += 100;
            next:;
        }
        n += 10000;
        found: out[g] = n;";
    assert_kernel(body, |g| {
        let (x, mut n) = (INPUT[g], 0);
        'outer: for _ in 0..3 + INPUT[0] % 2 {
            for _ in 0..(x % 4 + 1) * 5 {
                n += INPUT[n as usize % 64] % 9 + 1;
                if x.wrapping_add(n).is_multiple_of(31) {
                    return n;
                }
                if x.wrapping_add(n).is_multiple_of(17) {
                    continue 'outer;
                }
            }
            n += 100;
        }
        n + 10000
    });
}

#[test]
fn work_items_meet_at_a_barrier_after_loops_of_different_lengths() {
    let body = "local uint seen[64];
        uint x = 0;
        for (uint round = 0; round < 2 + (in[0] == 0); round++) {
            for (uint i = 0; i < l % 5; i++) x += in[i + round];
            seen[l] = x;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[g] += seen[63 - l];
            barrier(CLK_LOCAL_MEM_FENCE);
        }";
    assert_kernel(body, |g| {
        let sum = |from: usize| INPUT[from..from + (63 - g % 64) % 5].iter().fold(0_u32, |sum, &x| sum.wrapping_add(x));
        sum(0).wrapping_mul(2).wrapping_add(sum(1))
    });
}

#[test]
fn an_unrolled_loop_can_end_early() {
    let body = "uint a[8], i;
        for (i = 0; i < 8; i++) a[i] = in[g + i];
        for (i = 0; i < 8 && a[i] % 4 != 0; i++) a[i] = 0;
        out[g] = i + a[7];";
    assert_kernel(body, |g| match INPUT[g..g + 8].iter().position(|word| word % 4 == 0) {
        Some(i) => INPUT[g + 7].wrapping_add(i as u32),
        None => 8,
    });
}

#[test]
fn a_loop_that_continues_before_its_barrier_is_two_loops() {
    let body = "local uint seen[2][64];
        uint x = l, round = 0;
        while (round < 2 + (in[0] == 0)) {
            if (++x % 5 != 0) continue;
            seen[round % 2][l] = x;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[g] += seen[round++ % 2][63 - l];
        }";
    assert_kernel(body, |g| (63 - g as u32 % 64) / 5 * 10 + 15);
}

#[test]
fn a_long_chain_of_else_if() {
    let picked = |g: usize| INPUT[g] as usize % 110;
    for test in ["==", "<="] {
        let arms = repeated(100, |i| format!("if (y {test} {i}) x = x * {i} + in[{i}]; else"));
        assert_kernel(&format!("uint x = g, y = in[g] % 110; {arms} x = 5; out[g] = x;"), |g| match picked(g) {
            100.. => 5,
            i => INPUT[i].wrapping_add((g * i) as u32),
        });
    }
}

#[test]
fn runs_of_cases_that_fall_through() {
    // The cases count down, with the default among them, and every seventh breaks.
    let label = |i| if i == 30 { "default".into() } else { format!("case {}", 70 - i) };
    let cases =
        repeated(60, |i| format!("{}: x = x * 5 + in[{i}]; {}", label(i), if i % 7 == 6 { "break;" } else { "" }));
    assert_kernel(&format!("uint x = g; switch (in[g] % 80) {{ {cases} }} out[g] = x;"), |g| {
        let first = 70_usize.checked_sub(INPUT[g] as usize % 80).filter(|&i| i < 60).unwrap_or(30);
        INPUT[first..60.min(first / 7 * 7 + 7)].iter().fold(g as u32, |x, &word| x.wrapping_mul(5).wrapping_add(word))
    });
}

#[test]
fn cases_that_jump_to_one_another() {
    let jump =
        |i| if i < 38 { format!("if (x & 1) goto l{}; if (x & 2) goto l{};", i + 1, i + 2) } else { String::new() };
    let cases = repeated(40, |i| format!("case {i}: l{i}: x = x * 5 + in[{i}]; {} break;", jump(i)));
    assert_kernel(&format!("uint x = g; switch (in[g] % 40) {{ {cases} }} out[g] = x;"), |g| {
        let (mut x, mut i) = (g as u32, INPUT[g] as usize % 40);
        loop {
            x = x.wrapping_mul(5).wrapping_add(INPUT[i]);
            if i >= 38 || x & 3 == 0 {
                return x;
            }
            i += 2 - (x as usize & 1);
        }
    });
}
