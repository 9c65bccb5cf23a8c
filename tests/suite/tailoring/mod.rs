//! Kernels that are compiled again for their launches give the same results, and are not used where their facts fail.

mod loops;

use loops::{Kernel, SLICE};

use crate::harness::*;

const ITEMS: usize = 8;

fn forced() -> Child {
    Child::new().env("PYROCLAST_PROFILE", "gpu-tuning").env("PYROCLAST_LOG", "debug")
}

/// Each kernel runs with its buffers apart, then with other numbers, and then with some of them the same.
fn check_loops(seeds: std::ops::Range<u64>) -> Result {
    let cl = Session::open()?;
    for seed in seeds {
        let (random, mut rng) = (Kernel::new(seed), fastrand::Rng::with_seed(!seed));
        let kernel = cl.build(random.source(), "")?.kernel("k")?;
        for shares in [[0, 1, 2], [0, 1, 2], [rng.usize(..2), rng.usize(..2), rng.usize(..2)]] {
            let (n, mut memory) =
                (rng.u32(..40), [(); 3].map(|()| Vec::from_iter((0..ITEMS * SLICE).map(|_| rng.u32(..)))));
            let buffers = memory.iter().map(|words| cl.buffer(words)).collect::<std::result::Result<Vec<_>, _>>()?;
            let [a, b, c] = shares.map(|index| &buffers[index]);
            cl.queue.launch(&kernel, &[a, b, c, &n], Range::new([ITEMS], [ITEMS / 2]))?;
            (0..ITEMS).for_each(|item| random.run(&mut memory, shares, item, n));
            for (buffer, expected) in buffers.iter().zip(&memory) {
                assert!(cl.queue.read(buffer)? == *expected, "seed {seed}, {shares:?}, n = {n}\n{}", random.source());
            }
        }
    }
    Ok(())
}

#[test]
fn loops_over_buffers_that_may_be_the_same() {
    assert!(forced().run(|_| check_loops(0..16)).stderr.contains("tailored k to"));
}

#[test]
#[ignore = "takes minutes"]
fn many_more_loops() -> Result {
    check_loops(16..400)
}

#[test]
fn tiles_that_are_loaded_ahead_give_the_same_sums_for_any_number_of_rounds() {
    forced().run(|_| {
        let cl = Session::open()?;
        let source = "kernel void k(global uint *out, global const uint *in, int n) {
            local uint tile[64];
            uint l = get_local_id(0), sum = 0;
            for (int pass = 0; pass < n % 3; pass++) {
                global const uint *second = in + 1024 + pass;
                for (int start = 0, swap = 1; start < n; start += 64, second += 3, swap ^= 6) {
                    uint extra = in[start / 64];
                    tile[l] = in[start + (l ^ swap)];
                    barrier(CLK_LOCAL_MEM_FENCE);
                    for (int k = 0; k < 40; k++) sum = sum * 3 + tile[(l + k) % 64];
                    barrier(CLK_LOCAL_MEM_FENCE);
                    tile[l] = second[l] + in[sum % 64];
                    barrier(CLK_LOCAL_MEM_FENCE);
                    sum += tile[63 - l] + extra;
                    barrier(CLK_LOCAL_MEM_FENCE);
                }
            }
            out[l] = sum;
        }";
        let (kernel, out, input) =
            (cl.build(source, "")?.kernel("k")?, cl.buffer(&[0_u32; 64])?, cl.buffer(&INPUT[..])?);
        for n in [200, 0, 1, 64, 65, -4, 128, 1022, 200] {
            cl.queue.launch(&kernel, &[&out, &input, &n], Range::new([64], [64]))?;
            let (n, mut sums) = (usize::try_from(n).unwrap_or(0), [0_u32; 64]);
            for (pass, round) in (0..n % 3).flat_map(|pass| (0..n.div_ceil(64)).map(move |round| (pass, round))) {
                let tile = |at: usize| INPUT[round * 64 + ((at % 64) ^ [1, 7][round % 2])];
                let mixed: [u32; 64] = std::array::from_fn(|l| {
                    (l..l + 40).fold(sums[l], |sum, at| sum.wrapping_mul(3).wrapping_add(tile(at)))
                });
                let second = |l: usize| INPUT[1024 + pass + 3 * round + l].wrapping_add(INPUT[mixed[l] as usize % 64]);
                sums = std::array::from_fn(|l| mixed[l].wrapping_add(second(63 - l)).wrapping_add(INPUT[round]));
            }
            assert_words(&cl.queue.read(&out)?, &sums);
        }
        Ok(())
    });
}

#[test]
fn sizes_and_alignment_may_change_after_any_number_of_launches() {
    forced().run(|_| {
        let cl = Session::open()?;
        let source = "kernel void k(global uint *out, global const uint *in, uint divisor) {
            size_t i = get_global_id(0) - get_global_offset(0);
            uint sizes = get_local_size(0) * 7 + get_global_size(0) * 11 + get_num_groups(0) * 13 + get_global_id(0) / divisor;
            vstore4(vload4(i, in) + sizes, i, out);
        }";
        let kernel = cl.build(source, "")?.kernel("k")?;
        let [out, input] = [(); 2].map(|()| cl.allocate_pointer(Sharing::Device, 4096, 0));
        let (out, input) = (out?, input?);
        cl.write_pointer(input, &INPUT[..1024])?;
        let first = (64, 16, 0, 3_u32, 0);
        let changes = [(64, 16, 0, 3, 1), (64, 16, 0, 5, 0), (64, 32, 0, 3, 0), (96, 16, 0, 3, 0), (64, 16, 1 << 33, 3, 0)];
        for (global, local, offset, divisor, skipped) in changes.into_iter().flat_map(|change| [first, change]) {
            kernel.set_pointer(0, out + skipped * 4)?;
            kernel.set_pointer(1, input + skipped * 8)?;
            kernel.set_arg(2, &divisor)?;
            cl.queue.launch(&kernel, &[], Range::new([global], [local]).offset([offset]))?;
            let sizes = |item: usize| local * 7 + global * 11 + global / local * 13 + (offset + item) / divisor as usize;
            let expected = (0..global * 4).map(|word| INPUT[word + skipped * 2].wrapping_add(sizes(word / 4) as u32));
            assert_words(&cl.read_pointer(out + skipped * 4, global * 4)?, &Vec::from_iter(expected));
        }
        Ok(())
    });
}

#[test]
fn a_busy_kernel_is_tailored_to_the_arguments_that_stay_the_same() {
    let printed = forced().without_env("PYROCLAST_PROFILE").run(|_| {
        let cl = Session::open()?;
        let source =
            "kernel void k(global uint *out, uint step, uint divisor) { out[get_global_id(0)] += step / divisor; }";
        let (kernel, out) = (cl.build(source, "")?.kernel("k")?, cl.buffer(&[0_u32; 64])?);
        for step in 0..4000_u32 {
            cl.queue.launch(&kernel, &[&out, &step, &77_u32], Range::new([64], [32]))?;
            cl.queue.finish()?;
        }
        assert_words(&cl.queue.read(&out)?, &[(0..4000).map(|step| step / 77).sum(); 64]);
        Ok(())
    });
    let made: Vec<_> = printed.stderr.lines().filter(|line| line.contains("tailored k to")).collect();
    assert!(matches!(made[..], [only] if only.contains("words: [(12, 77)]")), "{made:?}");
}

#[test]
fn approximate_functions_of_an_argument_keep_their_last_bits() {
    let results = |child: Child| {
        let printed = child.run(|_| {
            let cl = Session::open()?;
            let source = "kernel void k(global float4 *out, int n) {
                for (int i = 0; i < n % 8; i++)
                    out[get_global_id(0)] += (float4)(get_global_id(0) / (float)n, rsqrt((float)n), native_sin(0.1f * i), exp(1.0f / n));
            }";
            for n in [3, 7, 41, 1237] {
                let (kernel, out) = (cl.build(source, "")?.kernel("k")?, cl.buffer(&[0_u32; 256])?);
                cl.queue.launch(&kernel, &[&out, &n], Range::new([64], [64]))?;
                println!("{:x?}", cl.queue.read(&out)?);
            }
            Ok(())
        });
        printed.stdout
    };
    assert_eq!(results(forced()), results(forced().without_env("PYROCLAST_PROFILE")));
}

#[test]
fn a_root_keeps_its_denormals_once_the_softening_is_gone() {
    let printed = forced().run(|_| {
        let cl = Session::open()?;
        let source = "kernel void k(global float *v, float softening) { *v = rsqrt(*v * *v + softening); }";
        let kernel = cl.build(source, "")?.kernel("k")?;
        let keeps_denormals = cl.device.info::<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG)? & CL_FP_DENORM != 0;
        let [tiny, least] = [-70, -126].map(|power| 2_f32.powi(power));
        for (x, softening) in [(3.0, 16.0), (tiny, 16.0), (tiny, 0.0), (0.0, least), (0.0, least / 4.0)] {
            let value = cl.buffer(&[x])?;
            cl.queue.launch(&kernel, &[&value, &softening], 1)?;
            let (found, operand) = (cl.queue.read(&value)?[0], x * x + softening);
            let is_flushed = !keeps_denormals && operand.is_subnormal() && found.is_infinite();
            assert!(
                is_flushed || (found * operand.sqrt() - 1.0).abs() < 1e-6,
                "{x:e} and {softening:e} give {found:e}"
            );
        }
        Ok(())
    });
    assert!(printed.stderr.contains("tailored k to"));
}

#[test]
fn a_launch_that_differs_only_in_its_local_memory_gets_all_of_that() {
    forced().run(|_| {
        let cl = Session::open()?;
        let source = "kernel void k(global uint *count, local uint *tile) {
            for (uint i = get_local_id(0); i < *count; i += 4) tile[i] = i;
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            uint sum = 0;
            for (uint i = 0; i < *count; i++) sum += tile[i];
            count[1 + get_global_id(0)] = sum;
        }";
        let (kernel, words) = (cl.build(source, "")?.kernel("k")?, cl.buffer(&[0_u32; 65])?);
        for count in [16, 16, 4096, 16, 4096_u32] {
            cl.queue.write(&words, 0, &[count; 65])?;
            cl.queue.launch(&kernel, &[&words, &Local(count as usize * 4)], Range::new([64], [4]))?;
            assert_words(&cl.queue.read(&words)?[1..], &[(0..count).sum(); 64]);
        }
        Ok(())
    });
}
