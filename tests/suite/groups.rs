//! Sub-groups and work-group collectives.

use std::ops::Range as Span;

use crate::harness::*;

/// What a work-item can know of its place, all in terms of its index in `out` and [`INPUT`].
struct Item {
    index: usize,
    group: Span<usize>,
    sub_group: Span<usize>,
    lanes: usize,
}

impl Item {
    fn lane(&self) -> usize {
        self.index - self.sub_group.start
    }

    /// The input of another lane of the sub-group.
    fn of_lane(&self, lane: usize) -> u32 {
        INPUT[self.sub_group.start + lane]
    }
}

fn values(span: &Span<usize>) -> impl Iterator<Item = u32> + use<> {
    INPUT[span.clone()].iter().copied()
}

fn sum(values: impl Iterator<Item = u32>) -> u32 {
    values.fold(0, u32::wrapping_add)
}

type Case = (&'static str, fn(&Item) -> u32);

/// Two work-groups whose rows are no multiple of a sub-group, and whose last sub-group is partial.
const RAGGED: [usize; 3] = [7, 5, 3];
/// Two work-groups of whole sub-groups.
const WHOLE: [usize; 3] = [64, 2, 1];

/// Runs each expression, which sees the work-item's input `x`, its index `i` and its `lane`, in two work-groups, with
/// sub-groups of every size.
#[track_caller]
fn assert_cases(local: [usize; 3], cases: &[Case]) -> Result {
    let cl = Session::open()?;
    let default = cl.device.info::<usize>(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?;
    assert_cases_with(&cl, ("", default), local, cases)?;
    for lanes in cl.device.info_list::<usize>(CL_DEVICE_SUB_GROUP_SIZES_INTEL)? {
        if lanes != default {
            let attribute = format!("__attribute__((intel_reqd_sub_group_size({lanes})))");
            assert_cases_with(&cl, (&attribute, lanes), local, cases)?;
        }
    }
    Ok(())
}

#[track_caller]
fn assert_cases_with(cl: &Session, (attribute, lanes): (&str, usize), local: [usize; 3], cases: &[Case]) -> Result {
    let size = local.iter().product::<usize>();
    let store = |(row, case): (usize, &Case)| format!("out[{row} * {} + i] = {};\n", 2 * size, case.0);
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        #define ACROSS(type, name, x) ({{ \\
            type __attribute__((overloadable)) work_group_##name(type); work_group_##name(x); }})
        {attribute} kernel void run(global uint *out, global const uint *in) {{
            uint i = get_global_linear_id(), x = in[i], lane = get_sub_group_local_id();\n{}}}",
        cases.iter().enumerate().map(store).collect::<String>()
    );
    let (out, input) = (cl.buffer(&vec![0_u32; 2 * size * cases.len()])?, cl.buffer(&INPUT)?);
    let range = Range::new([local[0], local[1], 2 * local[2]], local);
    cl.queue.launch(&cl.build(source, "-cl-std=CL3.0")?.kernel("run")?, &[&out, &input], range)?;
    for (row, (expression, expected)) in cl.queue.read(&out)?.chunks(2 * size).zip(cases) {
        for (index, &got) in row.iter().enumerate() {
            let group = index / size * size..(index / size + 1) * size;
            let first = index - index % size % lanes;
            let item = Item { index, sub_group: first..group.end.min(first + lanes), group, lanes };
            assert_eq!(got, expected(&item), "{expression} in work-item {index}, with {lanes} lanes");
        }
    }
    Ok(())
}

#[test]
fn only_the_last_sub_group_is_partial() -> Result {
    assert_cases(
        RAGGED,
        &[
            ("lane", |it| it.lane() as u32),
            ("get_sub_group_size()", |it| it.sub_group.len() as u32),
            ("get_max_sub_group_size()", |it| it.lanes as u32),
            ("get_sub_group_id()", |it| ((it.index - it.group.start) / it.lanes) as u32),
            ("get_num_sub_groups()", |it| it.group.len().div_ceil(it.lanes) as u32),
            ("get_enqueued_num_sub_groups()", |it| it.group.len().div_ceil(it.lanes) as u32),
            ("get_local_id(0)", |it| it.index as u32 % 7),
            ("get_local_id(1)", |it| it.index as u32 / 7 % 5),
            ("get_local_id(2)", |it| it.index as u32 / 35 % 3),
            ("get_global_id(2)", |it| it.index as u32 / 35),
        ],
    )
}

#[test]
fn work_groups_reduce_scan_and_broadcast() -> Result {
    assert_cases(
        RAGGED,
        &[
            ("work_group_reduce_add(x)", |it| sum(values(&it.group))),
            ("work_group_scan_inclusive_max(x)", |it| values(&(it.group.start..it.index + 1)).fold(0, u32::max)),
            ("work_group_scan_exclusive_add((ulong)x << 20) >> 20", |it| sum(values(&(it.group.start..it.index)))),
            ("work_group_reduce_add((float)(x & 255))", |it| sum(values(&it.group).map(|x| x & 255))),
            ("work_group_broadcast(x, 3, 2, 1)", |it| INPUT[it.group.start + 3 + 2 * 7 + 35]),
            ("work_group_any(i == 104)", |it| it.group.contains(&104).into()),
            ("work_group_all(i != 104)", |it| (!it.group.contains(&104)).into()),
        ],
    )
}

/// SYCL emits the instructions that these functions become.
#[test]
fn work_groups_multiply_and_combine_bits() -> Result {
    assert_cases(
        RAGGED,
        &[
            ("ACROSS(uint, reduce_mul, x | 1)", |it| values(&it.group).fold(1, |all, x| all.wrapping_mul(x | 1))),
            ("ACROSS(uint, scan_exclusive_and, x)", |it| {
                values(&(it.group.start..it.index)).fold(!0, |all, x| all & x)
            }),
            ("ACROSS(uint, reduce_xor, x)", |it| values(&it.group).fold(0, |all, x| all ^ x)),
            ("ACROSS(int, scan_inclusive_logical_xor, true)", |it| (it.index - it.group.start + 1) as u32 % 2),
        ],
    )
}

#[test]
fn a_float_sum_is_rounded_alike_in_the_whole_work_group() -> Result {
    let same = "({ uint s = as_uint(work_group_reduce_add((float)x)); s == work_group_broadcast(s, 0, 0, 0); })";
    assert_cases(RAGGED, &[(same, |_| 1)])
}

#[test]
fn sub_groups_reduce_and_scan_every_width() -> Result {
    fn before(it: &Item) -> impl Iterator<Item = u32> {
        values(&(it.sub_group.start..it.index))
    }
    assert_cases(
        RAGGED,
        &[
            ("sub_group_reduce_add(x)", |it| sum(values(&it.sub_group))),
            ("sub_group_scan_exclusive_min((char)x)", |it| before(it).map(|x| x as i8).fold(i8::MAX, i8::min) as u32),
            ("sub_group_scan_exclusive_max((short)x)", |it| {
                before(it).map(|x| x as i16).fold(i16::MIN, i16::max) as u32
            }),
            ("sub_group_scan_exclusive_min((uchar)x)", |it| before(it).map(|x| x & 255).fold(255, u32::min)),
            ("sub_group_scan_exclusive_min((long)(int)x << 32) >> 32", |it| {
                before(it).map(|x| x as i32).fold(i32::MAX, i32::min) as u32
            }),
            ("sub_group_scan_exclusive_add((half)(x & 15))", |it| sum(before(it).map(|x| x & 15))),
            ("sub_group_non_uniform_scan_exclusive_mul((ulong)x)", |it| before(it).fold(1, u32::wrapping_mul)),
            ("as_uint(sub_group_scan_exclusive_max((float)x))", |it| {
                before(it).map(|x| x as f32).fold(f32::NEG_INFINITY, f32::max).to_bits()
            }),
        ],
    )
}

#[test]
fn only_active_work_items_take_part() -> Result {
    /// The odd inputs of the lanes that `counts` picks, if the work-item's own is odd.
    fn among_odd(it: &Item, counts: impl Fn(usize) -> bool, result: impl Fn(Vec<u32>) -> u32) -> u32 {
        let picked = (0..it.sub_group.len()).filter(|&lane| counts(lane)).map(|lane| it.of_lane(lane));
        if INPUT[it.index] & 1 == 1 { result(picked.filter(|x| x & 1 == 1).collect()) } else { 0 }
    }
    let cases: [Case; 6] = [
        ("x & 1 ? sub_group_non_uniform_reduce_add(x) : 0", |it| among_odd(it, |_| true, |all| sum(all.into_iter()))),
        ("x & 1 ? sub_group_clustered_reduce_add(x, 4) : 0", |it| {
            among_odd(it, |lane| lane / 4 == it.lane() / 4, |all| sum(all.into_iter()))
        }),
        ("x & 1 ? sub_group_broadcast_first(x) : 0", |it| among_odd(it, |_| true, |all| all[0])),
        ("x & 1 ? sub_group_elect() : 0", |it| among_odd(it, |lane| lane < it.lane(), |all| all.is_empty().into())),
        ("x & 1 ? sub_group_non_uniform_all_equal(x & 1) : 0", |it| INPUT[it.index] & 1),
        ("x & 1 ? sub_group_ballot_exclusive_scan(sub_group_ballot(1)) : 0", |it| {
            among_odd(it, |lane| lane < it.lane(), |all| all.len() as u32)
        }),
    ];
    assert_cases(RAGGED, &cases)
}

#[test]
fn sub_groups_go_their_own_ways() -> Result {
    let in_a_loop = "({ uint s = 0; for (uint n = 0; n <= get_sub_group_id(); n++) s += sub_group_reduce_add(x); s; })";
    let in_a_branch = "get_sub_group_id() % 2 ? sub_group_scan_inclusive_add(x) : sub_group_broadcast(x, 0)";
    fn id(it: &Item) -> u32 {
        ((it.index - it.group.start) / it.lanes) as u32
    }
    assert_cases(
        RAGGED,
        &[
            (in_a_loop, |it| sum(values(&it.sub_group)).wrapping_mul(id(it) + 1)),
            (in_a_branch, |it| match id(it) % 2 {
                0 => it.of_lane(0),
                _ => sum(values(&(it.sub_group.start..it.index + 1))),
            }),
            ("sub_group_ballot(x & 1).x", |it| {
                values(&it.sub_group).take(32).zip(0..).map(|(x, lane)| (x & 1) << lane).sum()
            }),
        ],
    )
}

/// With vectors of 512 bits lavapipe has 16 lanes, so sub-groups of 8 are halves of those. Version 26 crashes with
/// such vectors, and Mesa's cache does not tell the widths apart.
#[test]
fn sub_groups_smaller_than_the_hardwares_work_alike() -> Result {
    if lavapipe_version(Device::first()?)? != Some(25) {
        return Ok(());
    }
    Child::new().env("LP_NATIVE_VECTOR_WIDTH", "512").env("MESA_SHADER_CACHE_DISABLE", "true").run(|_| {
        assert_eq!(Device::first()?.info_list::<usize>(CL_DEVICE_SUB_GROUP_SIZES_INTEL)?, [8, 16]);
        only_the_last_sub_group_is_partial()?;
        work_groups_reduce_scan_and_broadcast()?;
        sub_groups_reduce_and_scan_every_width()?;
        only_active_work_items_take_part()?;
        sub_groups_go_their_own_ways()?;
        masks_name_lanes()?;
        shuffles_move_values_between_lanes()
    });
    Ok(())
}

#[test]
fn masks_name_lanes() -> Result {
    assert_cases(
        RAGGED,
        &[
            ("sub_group_ballot_find_lsb(get_sub_group_ge_mask())", |it| it.lane() as u32),
            ("sub_group_ballot_find_msb((uint4)-1)", |it| it.lanes as u32 - 1),
            ("sub_group_ballot_bit_count(get_sub_group_gt_mask())", |it| (it.lanes - it.lane() - 1) as u32),
            ("sub_group_ballot_bit_extract(get_sub_group_le_mask(), 2)", |it| (it.lane() >= 2).into()),
            ("sub_group_inverse_ballot(sub_group_ballot(x & 4))", |it| INPUT[it.index] >> 2 & 1),
            ("sub_group_any(x % 16 == 0)", |it| values(&it.sub_group).any(|x| x % 16 == 0).into()),
        ],
    )
}

#[test]
fn shuffles_move_values_between_lanes() -> Result {
    assert_cases(
        WHOLE,
        &[
            ("sub_group_shuffle((ulong)x << 16, x % 4) >> 16", |it| it.of_lane(INPUT[it.index] as usize % 4)),
            ("sub_group_shuffle_xor((uchar)x, 3)", |it| it.of_lane(it.lane() ^ 3) & 255),
            ("sub_group_rotate(x, -1)", |it| it.of_lane((it.lane() + it.lanes - 1) % it.lanes)),
            ("sub_group_clustered_rotate(x, 3, 4)", |it| it.of_lane(it.lane() / 4 * 4 + (it.lane() + 3) % 4)),
            ("sub_group_broadcast((uint3)(0, 0, x), 2).z", |it| it.of_lane(2)),
            ("as_uint(intel_sub_group_shuffle(as_half2(x & 0x3fff3fff), 1))", |it| it.of_lane(1) & 0x3fff_3fff),
            ("intel_sub_group_shuffle_down(x, ~x, 3)", |it| match it.lane() + 3 {
                lane if lane < it.lanes => it.of_lane(lane),
                lane => !it.of_lane(lane - it.lanes),
            }),
            ("intel_sub_group_shuffle_up(~x, x, 3)", |it| match it.lane().checked_sub(3) {
                Some(lane) => it.of_lane(lane),
                None => !it.of_lane(it.lane() + it.lanes - 3),
            }),
            ("intel_sub_group_block_read4(in + i - lane).z", |it| INPUT[it.index + 2 * it.lanes]),
        ],
    )
}

#[test]
fn sub_groups_may_meet_different_numbers_of_barriers_and_fences() {
    let steps = [
        "sub_group_barrier(CLK_GLOBAL_MEM_FENCE); out[g]++;",
        "mem_fence(CLK_GLOBAL_MEM_FENCE); out[g]++;",
        "atomic_fetch_add((global atomic_uint *)out + g, 1);",
        "((volatile global uint *)out)[g]++;",
    ];
    for step in steps {
        let body = format!(
            "uint turns = get_sub_group_id() * 9; for (uint n = 0; n < turns; n++) {{ {step} }} out[g] += 1 - turns;"
        );
        assert_kernel(&body, |_| 1);
    }
}

#[test]
fn a_block_write_undoes_a_block_read() {
    assert_kernel(
        "size_t first = 2 * (g - get_sub_group_local_id());
        if (first < 256) intel_sub_group_block_write2(out + first, intel_sub_group_block_read2(in + first));",
        |g| INPUT[g],
    );
}

#[test]
fn a_kernel_can_require_only_the_sizes_that_the_device_has() -> Result {
    let cl = Session::open()?;
    let source = "__attribute__((intel_reqd_sub_group_size(SIZE)))
        kernel void run(global uint *out, global const uint *in) { out[get_global_id(0)] = get_max_sub_group_size(); }";
    for size in cl.device.info_list::<usize>(CL_DEVICE_SUB_GROUP_SIZES_INTEL)? {
        assert_eq!(run_standard_kernel(&cl, &cl.build(source, &format!("-DSIZE={size}"))?)?, [size as u32; 256]);
    }
    let error = cl.build(source, "-DSIZE=256").unwrap_err();
    assert!(error.code == CL_BUILD_PROGRAM_FAILURE && error.detail.contains("sub-groups of 256"), "{error}");
    Ok(())
}

/// Programs take it to mean sub-groups of 8 and 16.
#[test]
fn intels_sub_group_extension_is_not_announced() -> Result {
    assert!(!Device::first()?.has_extension("cl_intel_subgroups")?);
    assert_kernel("\n#ifndef cl_intel_subgroups\n out[g] = intel_sub_group_shuffle(7u, 0u);\n#endif", |_| 7);
    Session::open()?.build("kernel void k(global uint *v) { *v = get_sub_group_id(); }", "-cl-std=CL1.2").map(drop)
}
