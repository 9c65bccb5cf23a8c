//! Kernels that check themselves: each kind of fault is stopped and named, and sound kernels give their results.

use std::process::Command;

use crate::device_enqueue::device_queue;
use crate::harness::*;

/// The line of the statement under test.
const PLACE: &str = "<source>:6:";

fn checked() -> Child {
    Child::new().env("PYROCLAST_CHECK", "1")
}

fn kernel(cl: &Session, statement: &str) -> Result<Kernel> {
    let source = format!(
        "constant int table[3] = {{1, 2, 3}}, other_table[3] = {{4, 5, 6}};
        __attribute__((noinline)) int get(const int *p, int i) {{ return p[i]; }}
        kernel void k(global int *out, global int *in, local int *shared, int one) {{
            local int tile[64], next_tile[64];
            int g = get_global_id(0), l = get_local_id(0), last = g == 127, own[4] = {{g, 1, 2, 3}};
            {statement}
        }}"
    );
    cl.build(&source, "-cl-std=CL3.0")?.kernel("k")
}

/// Runs a kernel whose arguments are set, which must fail with all of these words in its reason.
#[track_caller]
fn assert_fault(cl: &Session, kernel: &Kernel, words: &[&str]) -> Result {
    let (event, before) = (cl.queue.launch_after(kernel, &[], Range::new([128], [64]), &[])?, cl.messages().len());
    assert!(event.wait().is_err(), "there is no fault for {words:?}");
    assert_eq!(event.status()?, CL_OUT_OF_RESOURCES);
    let reason = &cl.messages()[before..];
    assert!(words.iter().all(|word| reason.contains(word)), "{words:?} are not all in\n{reason}");
    Ok(())
}

/// Each statement gets buffers of 128 words and 64 words of local memory.
fn assert_faults(cases: &[(&str, &[&str])]) -> Result {
    let cl = Session::open()?;
    let (out, input) = (cl.buffer(&[0; 128])?, cl.buffer(&[1; 128])?);
    cases.iter().try_for_each(|(statement, words)| {
        let kernel = kernel(&cl, statement)?;
        kernel.set_args(&[&out, &input, &Local(256), &1])?;
        assert_fault(&cl, &kernel, words)
    })
}

#[test]
fn an_access_past_a_buffer_is_stopped_and_printed_once() {
    let printed = checked().without_env("PYROCLAST_LOG").run(|_| {
        let cl = Session::open()?;
        let (whole, kernel) = (cl.buffer(&[7; 256])?, kernel(&cl, "out[g + one] = 1;")?);
        let half = whole.sub_buffer(0..128)?;
        kernel.set_args(&[&half, &half, &Local(4), &1])?;
        (0..3).try_for_each(|_| assert_fault(&cl, &kernel, &[PLACE]))?;
        assert_eq!(cl.queue.read(&whole)?[126..130], [1, 1, 7, 7]);
        Ok(())
    });
    let expected = "pyroclast: <source>:6:26: out of bounds in the kernel k
  work-item [127, 0, 0], local id [63, 0, 0], writes 4 bytes at offset 512 of argument 0 (out), a buffer of 512 bytes
    out[g + one] = 1;
";
    assert_eq!(printed.stderr, expected);
}

#[test]
fn an_access_outside_any_kind_of_memory_is_named() {
    checked().run(|_| {
        assert_faults(&[
            ("out[g] = in[g - one];", &[PLACE, "[0, 0, 0], reads 4 bytes at offset -4 of argument 1 (in)"]),
            ("out[g] = vload4(0, in + 124 + last).w;", &[PLACE, "reads 16 bytes at offset 500 of argument 1"]),
            ("out[(long)last << 40] = 1;", &[PLACE, "offset 4398046511104 of argument 0"]),
            ("atomic_inc(&(g & 1 ? in : out)[g + last]);", &[PLACE, "writes 4 bytes at offset 512 of argument 1"]),
            ("out[g] = get(in, g + last);", &["<source>:2:", "offset 512 of argument 1"]),
            ("shared[l + last] = 1;", &[PLACE, "offset 256 of argument 2 (shared), 256 bytes of local memory"]),
            ("tile[l + last] = next_tile[l] = 1;", &[PLACE, "offset 256 of the local variable k.tile, of 256 bytes"]),
            ("out[g] = own[3 + last];", &[PLACE, "[127, 0, 0]", "offset 16 of a private variable of 16 bytes"]),
            ("for (int i = 0; i <= 4; i++) out[g] += own[i];", &[PLACE, "offset 16 of a private variable"]),
            ("out[g] = table[2 + last] + other_table[one];", &[PLACE, "offset 12 of the variable table, of 12 bytes"]),
            ("global int *p = last ? 0 : out; p[g] = 1;", &[PLACE, "null pointer", "offset 508"]),
            ("int *p[] = {own, tile, out}; p[l % 3][last * 64] = 1;", &[PLACE, "[127, 0, 0]", "of a private variable"]),
            (
                "int *p[] = {own, shared, out}; p[g % 3][last * 999] = 1;",
                &[PLACE, "[127, 0, 0]", "of a local variable"],
            ),
            (
                "*(global int4 *)(out + last) = 1;",
                &[PLACE, "misaligned access", "multiple of 16 at offset 4 of argument 0"],
            ),
            ("*(local long *)(tile + last) = 1;", &[PLACE, "multiple of 8 at offset 4 of the local variable k.tile"]),
            ("async_work_group_copy_2D2D(shared, 0, in, 101, 4, 4, 4, 8, 4, 0);", &[PLACE, "offset 512 of argument 1"]),
            ("*(global int *)(ulong)(one * 64) = 1;", &[PLACE, "wild pointer", "0x40, which is in no allocation"]),
        ])
    });
}

#[test]
fn kernels_that_enqueue_and_their_blocks_are_checked() {
    checked().run(|_| {
        let cl = Session::open()?;
        let _default = device_queue(&cl, CL_QUEUE_ON_DEVICE_DEFAULT, 4096)?;
        let enqueue = |block| format!("if (last) enqueue_kernel(get_default_queue(), 0, ndrange_1D(8, 8), {block});");
        let ([out, next], id) = ([cl.buffer(&[0; 128])?, cl.buffer(&[0; 128])?], "get_global_id(0)");
        for (statement, words) in [
            (enqueue("^{ *out = 1; }".into()) + "in[g + one] = 1;", &[PLACE, "offset 512 of argument 1 (in)"]),
            (enqueue(format!("^{{ out[121 + {id}] = 1; }}")), &[PLACE, "offset 512 of a buffer of 512 bytes"]),
            (
                enqueue(format!("^(local void *p) {{ ((local int *)p)[{id}] = 1; }}, 28u")),
                &[PLACE, "28 bytes of local"],
            ),
        ] {
            let kernel = kernel(&cl, &statement)?;
            kernel.set_args(&[&out, &next, &Local(4), &1])?;
            assert_fault(&cl, &kernel, words)?;
        }
        Ok(())
    });
}

#[test]
fn a_search_that_runs_off_the_end_comes_to_an_end() {
    checked().run(|_| {
        assert_faults(&[
            ("global int *p = in; while (*p != 5) p++; out[g] = p - in;", &[PLACE, "offset 512 of argument 1"]),
            ("for (int i = 0; in[i] != 5; i++) barrier(CLK_LOCAL_MEM_FENCE);", &[PLACE, "offset 512 of argument 1"]),
        ])
    });
}

#[test]
fn a_missed_barrier_is_named() {
    checked().run(|_| {
        let barrier = "barrier(CLK_LOCAL_MEM_FENCE)";
        assert_faults(&[
            (&format!("if (last) return; {barrier};"), &[PLACE, "missed barrier", "[127, 0, 0]", "returns, while"]),
            (&format!("if (last) {barrier};"), &[PLACE, "[127, 0, 0]", "first work-item has returned"]),
            (&format!("if (last) {barrier};\nelse {barrier};"), &[PLACE, "waits at <source>:7:"]),
            (&format!("for (int i = 0; i < in[g] + last; i++) {barrier};"), &[PLACE, "[127, 0, 0]"]),
            ("if (!last) out[g] = work_group_reduce_add(g);", &[PLACE, "missed barrier"]),
        ])
    });
}

#[test]
fn barriers_that_only_seem_to_differ_work() {
    checked().run(|_| {
        let cl = Session::open()?;
        let rotate = "int v = g;
            if (g >= 64 * in[g]) return;
            for (int i = 0; i < 5 * in[g]; i++) {
                if (i == 2 * one) continue;
                tile[l] = v;
                barrier(CLK_LOCAL_MEM_FENCE);
                v = tile[(l + 1) % 64] + own[i & 3];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            out[g] = v;";
        let (out, input) = (cl.buffer(&[0; 128])?, cl.buffer(&[1; 128])?);
        cl.queue.launch(&kernel(&cl, rotate)?, &[&out, &input, &Local(4), &1], Range::new([128], [64]))?;
        let expected = |g: i32| if g < 64 { (g + 4) % 64 + (g + 3) % 64 + 1 + 3 + g } else { 0 };
        assert_eq!(cl.queue.read(&out)?, Vec::from_iter((0..128).map(expected)));
        Ok(())
    });
}

#[test]
fn a_write_to_a_read_only_buffer_is_stopped() {
    checked().run(|_| {
        let cl = Session::open()?;
        let (flags, mut words) = (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, [3; 128]);
        // SAFETY: the context is live, the array has this size, and the call gives a new buffer.
        let input = unsafe {
            let raw = create(|status| clCreateBuffer(cl.raw(), flags, 512, words.as_mut_ptr().cast(), status))?;
            Buffer::<i32>::new(Memory::from_raw(raw), 128)
        };
        let (out, kernel) = (cl.buffer(&[0; 128])?, kernel(&cl, "out[g] = in[g]; if (last) in[g] = 0;")?);
        kernel.set_args(&[&out, &input, &Local(4), &1])?;
        assert_fault(&cl, &kernel, &[PLACE, "read-only memory", "offset 508 of argument 1 (in)"])?;
        assert_eq!([cl.queue.read(&out)?, cl.queue.read(&input)?], [words; 2]);
        Ok(())
    });
}

#[test]
fn shared_allocations_are_checked_by_argument_and_through_stored_pointers() {
    checked().run(|_| {
        let cl = Session::open()?;
        let (direct, stored) =
            (kernel(&cl, "in[g + last * one] = 1;")?, kernel(&cl, "(*(global int **)in)[g + last * one] = 1;")?);
        for sharing in [Sharing::CoarseSvm, Sharing::Device, Sharing::Host] {
            let all = [(); 7].map(|()| cl.allocate_pointer(sharing, 516, 0)).into_iter().collect::<Result<Vec<_>>>()?;
            let (holder, target, out) = (all[0], all[4], cl.buffer(&[0])?);
            cl.write_pointer(holder, &[target + 4])?;
            let with = |kernel: &Kernel, pointer, one: i32| {
                kernel.set_args(&[&out, &out, &Local(4), &one]).and_then(|()| kernel.set_pointer(1, pointer))
            };
            for (kernel, pointer) in [(&direct, target + 4), (&stored, holder)] {
                with(kernel, pointer, 0)?;
                cl.queue.launch(kernel, &[], Range::new([128], [64])).and_then(|()| cl.queue.finish())?;
                with(kernel, pointer, 1)?;
                assert_fault(
                    &cl,
                    kernel,
                    &[PLACE, "out of bounds", "offset 516 of", &format!("allocated at {target:#x}")],
                )?;
            }
            cl.free_pointer(target)?;
            assert_ne!(cl.allocate_pointer(sharing, 516, 0)?, target);
            for kernel in [&direct, &stored] {
                assert_fault(&cl, kernel, &[PLACE, "use after free", &format!("allocated at {target:#x}")])?;
            }
        }
        Ok(())
    });
}

#[test]
fn sound_kernels_give_the_same_results() {
    let topics = [
        "::source",
        "kernel_memory::a",
        "random_kernels::with_generic",
        "sycl_modules::",
        "device_enqueue::a_block",
        "pipes::",
    ];
    let mut suite = Command::new(std::env::current_exe().expect("the test executable has a path"));
    let driver = std::env::var_os("OCL_ICD_VENDORS").expect("the harness has chosen the driver");
    let output = succeed(suite.args(topics).env("PYROCLAST_CHECK", "1").env("PYROCLAST_TEST_DRIVER", driver));
    assert!(!String::from_utf8_lossy(&output.stdout).contains(" 0 passed"));
}
