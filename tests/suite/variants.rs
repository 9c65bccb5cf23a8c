//! The pipelines of a kernel: how few there are, and that each gives the same results.

use crate::harness::*;

fn pipelines<'a>(log: &'a str, kernel: &str) -> Vec<&'a str> {
    log.lines().filter(|line| line.contains(&format!("pipeline of {kernel} "))).collect()
}

fn logged() -> Child {
    Child::new().env("PYROCLAST_LOG", "debug").env("PYROCLAST_BACKEND", "vulkan").without_env("PYROCLAST_PROFILE")
}

const IDS: &str = "kernel void ids(global uint *out) {
    uint seen = get_local_linear_id();
    for (int d = 0; d < 3; d++)
        seen = (((seen * 31 + get_global_id(d)) * 31 + get_group_id(d)) * 31 + get_local_id(d)) * 31 + get_local_size(d);
    out[get_global_linear_id()] += seen;
}";

/// What `IDS` gives the work-item of this linear id.
fn ids_of(linear: usize, global: [usize; 3], local: [usize; 3], offset: [usize; 3]) -> u32 {
    let at = [linear % global[0], linear / global[0] % global[1], linear / global[0] / global[1]];
    let size = |d: usize| local[d].min(global[d] - at[d] / local[d] * local[d]);
    let index = (0..3).rev().fold(0, |index, d| index * size(d) + at[d] % local[d]);
    let values = (0..3).flat_map(|d| [offset[d] + at[d], at[d] / local[d], at[d] % local[d], size(d)]);
    values.fold(index as u32, |seen, value| seen.wrapping_mul(31).wrapping_add(value as u32))
}

#[test]
fn one_pipeline_gives_the_ids_of_every_local_size() {
    let printed = logged().run(|_| {
        let cl = Session::open()?;
        let kernel = cl.build(IDS, "-cl-std=CL3.0")?.kernel("ids")?;
        let ranges = [
            ([1, 1, 1], [1, 1, 1]),
            ([1000, 1, 1], [7, 1, 1]),
            ([2100, 3, 1], [1024, 1, 1]),
            ([70, 67, 1], [32, 32, 1]),
            ([13, 11, 29], [3, 5, 7]),
            ([40, 40, 40], [1, 1, 1]),
            // These take several dispatches.
            ([1, 70_001, 1], [1, 3, 1]),
            ([2, 1, 9001], [1, 1, 50]),
            ([17_000_003, 1, 1], [101, 1, 1]),
        ];
        for (global, local) in ranges {
            let (items, offset) = (global.iter().product(), [5, 0, 1 << 20]);
            let out = cl.buffer(&vec![0_u32; items])?;
            cl.queue.launch(&kernel, &[&out], Range::new(global, local).offset(offset))?;
            let expected = Vec::from_iter((0..items).map(|linear| ids_of(linear, global, local, offset)));
            assert_words(&cl.queue.read(&out)?, &expected);
        }
        Ok(())
    });
    assert_eq!(pipelines(&printed.stderr, "ids").len(), 1, "{}", printed.stderr);
}

#[test]
fn ranges_of_many_sizes_share_their_pipelines() {
    let printed = logged().run(|_| {
        let cl = Session::open()?;
        let source = "kernel void count(global uint *out) { out[get_global_id(1) * 512 + get_global_id(0)]++; }";
        let (kernel, mut expected) = (cl.build(source, "")?.kernel("count")?, vec![0_u32; 512 * 512]);
        let out = cl.buffer(&expected)?;
        for pair in INPUT[..400].chunks(2) {
            let [width, height] = [0, 1].map(|axis| pair[axis] as usize % 512 + 1);
            cl.queue.launch(&kernel, &[&out], [width, height])?;
            expected.chunks_mut(512).take(height).flat_map(|row| &mut row[..width]).for_each(|count| *count += 1);
        }
        assert_words(&cl.queue.read(&out)?, &expected);
        Ok(())
    });
    assert!((1..=3).contains(&pipelines(&printed.stderr, "count").len()), "{}", printed.stderr);
}

#[test]
fn local_arguments_of_many_sizes_share_their_pipelines() {
    let printed = logged().run(|_| {
        let cl = Session::open()?;
        let source = "kernel void last(global uint *out, local uint *words, uint count) {
            for (uint i = get_local_id(0); i < count; i += get_local_size(0)) words[i] = i * 3;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = words[count - 1 - get_local_id(0)];
        }";
        let (kernel, out) = (cl.build(source, "")?.kernel("last")?, cl.buffer(&[0_u32; 32])?);
        for count in (0..200_u32).map(|step| 32 + step * 77 % 200 * 40) {
            cl.queue.launch(&kernel, &[&out, &Local(count as usize * 4), &count], Range::new([32], [32]))?;
            assert_words(&cl.queue.read(&out)?, &Vec::from_iter((0..32).map(|item| (count - 1 - item) * 3)));
        }
        Ok(())
    });
    assert!((1..=7).contains(&pipelines(&printed.stderr, "last").len()), "{}", printed.stderr);
}

#[test]
fn a_busy_local_size_gets_its_own_pipeline_with_the_same_results() {
    const LAUNCHES: u32 = 2000;
    let printed = logged().run(|_| {
        let cl = Session::open()?;
        let (kernel, out) = (cl.build(IDS, "-cl-std=CL3.0")?.kernel("ids")?, cl.buffer(&[0_u32; 256])?);
        let (global, local) = ([32, 8, 1], [16, 4, 1]);
        for _ in 0..LAUNCHES {
            cl.queue.launch(&kernel, &[&out], Range::new(global, local))?;
            cl.queue.finish()?;
        }
        let expected = (0..256).map(|linear| ids_of(linear, global, local, [0; 3]).wrapping_mul(LAUNCHES));
        assert_words(&cl.queue.read(&out)?, &Vec::from_iter(expected));
        Ok(())
    });
    let made = pipelines(&printed.stderr, "ids");
    // One of the kernel as it was built, and one of it tailored.
    let are_exact = made[1..].iter().all(|later| later.contains("[16, 4, 1]"));
    assert!(made[0].contains("tiled: true") && (2..=3).contains(&made.len()) && are_exact, "{made:?}");
}

#[test]
fn on_a_gpu_a_kernel_is_compiled_before_its_first_launch() {
    let printed = logged().env("PYROCLAST_PROFILE", "gpu-tuning").run(|_| {
        let source = "kernel void any_size(global uint *out) { out[get_global_id(0)] = 1; }
            __attribute__((reqd_work_group_size(8, 2, 1))) kernel void one_size() { barrier(CLK_LOCAL_MEM_FENCE); }";
        let program = Session::open()?.build(source, "")?;
        program.kernel("any_size").and(program.kernel("one_size")).map(drop)
    });
    for (kernel, form) in [("any_size", "tiled: true"), ("one_size", "[8, 2, 1]")] {
        assert!(matches!(pipelines(&printed.stderr, kernel)[..], [only] if only.contains(form)), "{}", printed.stderr);
    }
}
