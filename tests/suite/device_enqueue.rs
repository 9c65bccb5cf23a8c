//! Kernels that enqueue kernels.

use crate::harness::*;

const SOURCE: &str = include_str!("../ptx/device_enqueue.cl");
const OPTIONS: &str = "-cl-std=CL3.0";

pub fn device_queue(cl: &Session, flags: cl_command_queue_properties, size: u64) -> Result<Queue> {
    let flags = flags | CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let properties = [CL_QUEUE_PROPERTIES.into(), flags, CL_QUEUE_SIZE.into(), size, 0];
    // SAFETY: the handles are live, the list has its end, and the new reference passes to the wrapper.
    unsafe {
        create(|status| clCreateCommandQueueWithProperties(cl.raw(), cl.device.raw(), properties.as_ptr(), status))
            .map(|raw| Queue::from_raw(raw))
    }
}

#[test]
fn a_command_waits_for_all_descendants_of_another() -> Result {
    let cl = Session::open()?;
    // The tree's 1,023 commands do not all fit at once.
    let _default = device_queue(&cl, CL_QUEUE_ON_DEVICE_DEFAULT, 32 << 10)?;
    for program in in_every_form(&cl, SOURCE, OPTIONS)? {
        assert_eq!(
            program.info_string(CL_PROGRAM_KERNEL_NAMES)?,
            "tree;mirror;refusals;gated;images;other_images;deep"
        );
        let out = cl.buffer(&[0_u32; 1024])?;
        cl.queue.launch(&program.kernel("tree")?, &[&out, &1024_u32], 1)?;
        assert_words(&cl.queue.read(&out)?, &Vec::from_iter((1..=1024).map(|word| word * 3)));
    }
    Ok(())
}

#[test]
fn a_block_gets_its_range_captures_local_memory_and_times() -> Result {
    let cl = Session::open()?;
    let (queue, host) =
        (device_queue(&cl, CL_QUEUE_PROFILING_ENABLE, 4096)?, cl.queue(cl.device, CL_QUEUE_PROFILING_ENABLE)?);
    let (kernel, out, times) =
        (cl.build(SOURCE, OPTIONS)?.kernel("mirror")?, cl.buffer(&[0_u32; 32])?, cl.buffer(&[0_u64; 2])?);
    let event = host.launch_after(&kernel, &[&queue.raw().addr(), &out, &times], 1, &[])?;
    let expected = (0..32).map(|index| (8 + ((index % 16) ^ 7)) * 3 + (2 - index / 16) * 100 + 9);
    assert_words(&host.read(&out)?, &Vec::from_iter(expected));
    let (times, whole) =
        (host.read(&times)?, event.time(CL_PROFILING_COMMAND_COMPLETE)? - event.time(CL_PROFILING_COMMAND_END)?);
    assert!(times[0] > 0 && times[0] == times[1] && times[1] < whole, "{times:?} in {whole}");

    assert_eq!(kernel.set_arg(0, &host.raw().addr()).unwrap_err().code, CL_INVALID_DEVICE_QUEUE);
    assert_eq!(queue.read(&out).unwrap_err().code, CL_INVALID_COMMAND_QUEUE);
    Ok(())
}

#[test]
fn a_block_uses_the_images_of_whichever_kernel_it_descends_from() -> Result {
    let cl = Session::open()?;
    let (_default, program) = (device_queue(&cl, CL_QUEUE_ON_DEVICE_DEFAULT, 4096)?, cl.build(SOURCE, OPTIONS)?);
    let row = |access, first: u8| cl.rgba8_image(access, 2, &[[0; 4], [first, 2, 3, 4]]);
    let (a, b, to) = (row(CL_MEM_READ_ONLY, 10)?, row(CL_MEM_READ_ONLY, 20)?, row(CL_MEM_WRITE_ONLY, 0)?);
    for (second, first_channel) in [(0, 10), (1, 20)] {
        cl.queue.launch(&program.kernel("images")?, &[&second, &a, &b, &to], 1)?;
        assert_eq!(cl.queue.read_image::<[u8; 4]>(&to)?, [[4, 3, 2, first_channel]; 2]);
    }
    cl.queue.launch(&program.kernel("other_images")?, &[&to, &a], 1)?;
    assert_eq!(cl.queue.read_image::<[u8; 4]>(&to)?, [[4, 3, 2, 10], [0; 4]]);
    Ok(())
}

#[test]
fn a_block_may_be_deeper_than_the_devices_work_groups() -> Result {
    let cl = Session::open()?;
    let (_default, out) = (device_queue(&cl, CL_QUEUE_ON_DEVICE_DEFAULT, 4096)?, cl.buffer(&[0_u32; 600])?);
    cl.queue.launch(&cl.build(SOURCE, OPTIONS)?.kernel("deep")?, &[&out], 1)?;
    let expected = (0..600).map(|index| {
        let (y, z) = (index / 2 % 3, index / 6);
        u32::from_le_bytes([y % 2, z % 70, if y < 2 { 2 } else { 1 }, if z < 70 { 70 } else { 30 }].map(|n| n as u8))
    });
    assert_words(&cl.queue.read(&out)?, &Vec::from_iter(expected));
    Ok(())
}

#[test]
fn a_block_gets_local_memory_that_is_aligned_and_fits_beside_its_own() -> Result {
    let source = "kernel void own(global uint *out) {
            local volatile uchar bytes[1000];
            bytes[*out] = 1;
        }
        kernel void k(global uint *out, uint size) {
            out[1] = enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^(local void *a, local void *b) {
                own(out);
                out[2] = 128 + ((size_t)a | (size_t)b) % 128;
            }, 4u, size);
        }";
    let cl = Session::open()?;
    let _default = device_queue(&cl, CL_QUEUE_ON_DEVICE_DEFAULT, 4096)?;
    let (kernel, room) =
        (cl.build(source, "-cl-std=CL3.0 -g")?.kernel("k")?, cl.device.info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE)?);
    for (size, expected) in [(room - 1152, [0, 0, 128]), (room - 1151, [0, CL_OUT_OF_RESOURCES, 0])] {
        let out = cl.buffer(&[0; 3])?;
        cl.queue.launch(&kernel, &[&out, &(size as u32)], 1)?;
        assert_eq!(cl.queue.read(&out)?, expected);
    }
    Ok(())
}

#[test]
fn a_block_can_use_a_captured_pipe() -> Result {
    let source = "kernel void k(write_only pipe uint to, read_only pipe uint from, global uint *out) {
        uint value = 5;
        write_pipe(to, &value);
        enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ read_pipe(from, out); });
    }";
    let cl = Session::open()?;
    let (_default, pipe) = (device_queue(&cl, CL_QUEUE_ON_DEVICE_DEFAULT, 4096)?, crate::pipes::pipe(&cl, 4, 1)?);
    let out = cl.buffer(&[0_u32])?;
    cl.queue.launch(&cl.build(source, OPTIONS)?.kernel("k")?, &[&pipe, &pipe, &out], 1)?;
    assert_eq!(cl.queue.read(&out)?, [5]);
    Ok(())
}

#[test]
fn each_block_has_its_row_in_the_summary() {
    let printed = Child::new().env("PYROCLAST_SUMMARY", "1").run(|_| {
        let cl = Session::open()?;
        let (_default, out) = (device_queue(&cl, CL_QUEUE_ON_DEVICE_DEFAULT, 4096)?, cl.buffer(&[0_u32; 8])?);
        cl.queue.launch(&cl.build(SOURCE, OPTIONS)?.kernel("tree")?, &[&out, &8_u32], 1)?;
        cl.queue.finish()
    });
    let row = printed.stderr.lines().find(|line| line.contains("divide_block"));
    assert_eq!(row.and_then(|row| row.split_whitespace().next()), Some("7"), "{}", printed.stderr);
}

#[test]
fn refusals_have_their_reasons_when_debugging() -> Result {
    let cl = Session::open()?;
    let _default = device_queue(&cl, CL_QUEUE_ON_DEVICE_DEFAULT, 16 << 10)?;
    for (options, codes) in [("", [-101; 5]), ("-g", [-102, -160, -57, -51, -161])] {
        let results = cl.buffer(&[0_i32; 7])?;
        cl.queue.launch(&cl.build(SOURCE, &format!("{OPTIONS} {options}"))?.kernel("refusals")?, &[&results], 1)?;
        let results = cl.queue.read(&results)?;
        assert_eq!(results[1..6], codes);
        assert!(results[0] > 100 && results[0] == results[6], "{results:?}");
    }
    Ok(())
}

#[test]
fn an_event_that_fails_or_is_never_set_fails_the_launch() -> Result {
    let cl = Session::open()?;
    let _default = device_queue(&cl, CL_QUEUE_ON_DEVICE_DEFAULT, 4096)?;
    let (kernel, out) = (cl.build(SOURCE, OPTIONS)?.kernel("gated")?, cl.buffer(&[0_u32])?);
    for (status, reason) in [(-7, "failed with -7"), (CL_SUBMITTED, "nothing will complete")] {
        assert!(cl.queue.launch_after(&kernel, &[&out, &status], 1, &[])?.wait().is_err());
        assert!(cl.messages().contains(reason), "{}", cl.messages());
        // The queue may have yet to report the fault.
        let _ = cl.queue.finish();
        assert_eq!(cl.queue.read(&out)?, [0]);
    }
    cl.queue.launch(&kernel, &[&out, &CL_COMPLETE], 1)?;
    assert_eq!(cl.queue.read(&out)?, [1]);
    Ok(())
}

#[test]
fn a_device_has_one_default_queue_for_as_long_as_that_lives() -> Result {
    let cl = Session::open()?;
    let default = |size| device_queue(&cl, CL_QUEUE_ON_DEVICE_DEFAULT, size);
    let (first, second) = (default(4096)?, default(8192)?);
    assert_eq!(first, second);
    assert_eq!(cl.queue.info::<usize>(CL_QUEUE_DEVICE_DEFAULT)?, first.raw().addr());
    drop((first, second));
    assert_eq!(cl.queue.info::<usize>(CL_QUEUE_DEVICE_DEFAULT)?, 0);
    Ok(())
}
