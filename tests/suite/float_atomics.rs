//! Atomic additions of floats: the built-in, and the loops that programs write in its place.

use crate::harness::*;

/// Each adds `term` to `*sum`, and returns what that was.
const ADDITIONS: [&str; 6] = [
    "return atomic_fetch_add_explicit((global atomic_float *)sum, term, memory_order_relaxed);",
    "union { uint bits; float number; } next, guess, found;
     found.number = *sum;
     do {
         guess = found;
         next.number = guess.number + term;
         found.bits = atomic_cmpxchg(WORD, guess.bits, next.bits);
     } while (found.bits != guess.bits);
     return found.number;",
    "float guess;
     do guess = *sum; while (atomic_cmpxchg(WORD, as_uint(guess), as_uint(term + guess)) != as_uint(guess));
     return guess;",
    "float guess = *sum;
     while (!atomic_compare_exchange_weak_explicit(
         (global atomic_float *)sum, &guess, guess + term, memory_order_relaxed, memory_order_relaxed));
     return guess;",
    "for (uint guess = 0, found;; guess = found)
         if ((found = atomic_cmpxchg(WORD, guess, as_uint(as_float(guess) - -term))) == guess) return as_float(found);",
    // Its term depends on the guess, so it has to stay a loop.
    "for (uint guess = 0, found;; guess = found) {
         float next = as_float(guess) + (guess == 0x7fc00001 ? 1 : term);
         if ((found = atomic_cmpxchg(WORD, guess, as_uint(next))) == guess) return as_float(found);
     }",
];

fn with_addition(cl: &Session, addition: &str, kernel: &str) -> Result<Kernel> {
    let source = format!(
        "#define WORD ((volatile global uint *)sum)
        float add(volatile global float *sum, float term) {{ {addition} }}
        {kernel}"
    );
    cl.build(source, "-cl-std=CL3.0")?.kernel("k")
}

#[test]
fn additions_keep_denormals_and_the_signs_of_zeros() -> Result {
    let cl = Session::open()?;
    if cl.device.info::<u64>(CL_DEVICE_SINGLE_FP_CONFIG)? & CL_FP_DENORM == 0 {
        return Ok(());
    }
    let source = "kernel void k(global float *sums, global float *terms) {
        size_t i = get_global_id(0);
        terms[i] = add(sums + i, terms[i]);
    }";
    let magnitudes = [0, 1, 0x7f_ffff, 0x80_0000, 0x80_0001, 0x0d7f_ffff, 0x0d80_0000, 0x0d80_0001, 0x3f80_0000];
    let values = Vec::from_iter(magnitudes.into_iter().flat_map(|bits: u32| [bits, bits | 1 << 31]));
    let (starts, terms): (Vec<u32>, Vec<u32>) =
        values.iter().flat_map(|&start| values.iter().map(move |&term| (start, term))).unzip();
    let sum = |(&start, &term)| (f32::from_bits(start) + f32::from_bits(term)).to_bits();
    for addition in ADDITIONS {
        let (sums, fetched) = (cl.buffer(&starts)?, cl.buffer(&terms)?);
        cl.queue.launch(&with_addition(&cl, addition, source)?, &[&sums, &fetched], starts.len())?;
        assert_words(&cl.queue.read(&sums)?, &Vec::from_iter(starts.iter().zip(&terms).map(sum)));
        assert_words(&cl.queue.read(&fetched)?, &starts);
    }
    Ok(())
}

#[test]
fn work_items_that_contend_each_see_another_sum() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(global float *sum, global float *seen) { seen[get_global_id(0)] = add(sum, 3); }";
    for addition in ADDITIONS {
        let (sum, seen) = (cl.buffer(&[0_f32])?, cl.allocate::<f32>(1024)?);
        cl.queue.launch(&with_addition(&cl, addition, source)?, &[&sum, &seen], 1024)?;
        let mut seen = [cl.queue.read(&seen)?, cl.queue.read(&sum)?].concat();
        seen.sort_by(f32::total_cmp);
        assert_eq!(seen, Vec::from_iter((0..=1024_u16).map(|count| f32::from(3 * count))), "{addition}");
    }
    Ok(())
}

/// The specification promises no such thing, but programs rely on it for NVIDIA's GPUs.
#[test]
fn the_lanes_of_a_warp_stay_in_step_after_an_addition() -> Result {
    let cl = Session::open()?;
    if cl.device.info::<u32>(CL_DEVICE_VENDOR_ID)? != 0x10de {
        return Ok(());
    }
    let source = "kernel void k(global float *sums, local float *row, int rounds) {
        int lane = get_local_id(0);
        for (int round = 0; round < rounds; round++) {
            row[lane] = round % 5 + lane % 8;
            if (lane % 8 < 3) {
                float total = 0;
                for (int other = lane & ~7; other < (lane | 7) + 1; other++) total += row[other];
                add(sums + round % 5, total);
            }
        }
    }";
    for addition in ADDITIONS {
        let (sums, kernel) = (cl.buffer(&[0_f32; 5])?, with_addition(&cl, addition, source)?);
        cl.queue.launch(&kernel, &[&sums, &Local(256), &50], Range::new([1024], [64]))?;
        let expected = [0.0, 1.0, 2.0, 3.0, 4.0].map(|round| (8.0 * round + 28.0) * 384.0 * 10.0);
        assert_eq!(cl.queue.read(&sums)?, expected, "{addition}");
    }
    Ok(())
}
