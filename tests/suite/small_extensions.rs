//! Clocks, copies of boxes, immutable objects, native kernels and the hints of queues.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use crate::harness::*;

#[test]
fn clocks_advance_during_a_loop() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(global ulong *out, volatile global uint *work) {
        out[0] = CLOCK();
        for (int i = 0; i < 5000; i++) *work += i;
        out[1] = as_ulong(HALVES());
    }";
    for scope in ["device", "work_group", "sub_group"] {
        let program = cl.build(source, &format!("-DCLOCK=clock_read_{scope} -DHALVES=clock_read_hilo_{scope}"))?;
        let times = cl.buffer(&[0_u64; 2])?;
        cl.queue.launch(&program.kernel("k")?, &[&times, &cl.buffer(&[0_u32])?], 1)?;
        let times = cl.queue.read(&times)?;
        assert!((1..1 << 32).contains(&times[1].wrapping_sub(times[0])), "{scope}: {times:?}");
    }
    Ok(())
}

#[test]
fn a_box_is_copied_at_any_alignment() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(global uchar *out, global const uchar *in, uint size) {
        local uint tile[64];
        event_t event = async_work_group_copy_3D3D(tile, 0, in, 1, size, 3, 2, 4, 5, 11, 3, 6, 0);
        async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE * cl_khr_async_work_group_copy_fence);
        event = async_work_group_copy_2D2D(out, 0, tile, 0, size, 6, 4, 6, 7, event);
        wait_group_events(1, &event);
    }";
    let (kernel, bytes) = (cl.build(source, "")?.kernel("k")?, Vec::from_iter(1..=255_u8));
    for size in [1, 3, 4] {
        let out = cl.buffer(&vec![0_u8; 28 * size])?;
        cl.queue.launch(&kernel, &[&out, &cl.buffer(&bytes)?, &(size as u32)], Range::new([5, 2], [5, 2]))?;
        let expected = (0..28 * size).map(|at| match (at / size / 7, at / size % 7) {
            (_, 6) => 0,
            (plane, index) => bytes[(1 + plane * 11 + index / 3 * 5 + index % 3) * size + at % size],
        });
        assert_eq!(cl.queue.read(&out)?, Vec::from_iter(expected));
    }
    Ok(())
}

#[test]
fn an_immutable_buffer_can_lie_in_read_only_memory_and_refuses_writes() -> Result {
    static CONSTANT: [u32; 4] = [1, 2, 3, 4];
    let cl = Session::open()?;
    let (flags, host) = (CL_MEM_IMMUTABLE_EXT | CL_MEM_USE_HOST_PTR, CONSTANT.as_ptr().cast_mut().cast());
    // SAFETY: the memory lasts, and an immutable buffer never writes it. The mapping is only compared.
    let constant: Buffer<u32> = unsafe {
        let raw = create(|status| clCreateBuffer(cl.raw(), flags, 16, host, status))?;
        let (queue, none) = (cl.queue.raw(), null_mut());
        let mapped = create(|status| clEnqueueMapBuffer(queue, raw, CL_TRUE, 0, 0, 16, 0, null(), none, status))?;
        assert_eq!(mapped, host);
        check(clEnqueueUnmapMemObject(queue, raw, mapped, 0, null(), none))?;
        Buffer::new(Memory::from_raw(raw), 4)
    };
    let source = "kernel void k(global uint *to, global uint *from) { to[get_global_id(0)] = from[get_global_id(0)]; }";
    let (kernel, copy) = (cl.build(source, "")?.kernel("k")?, cl.allocate::<u32>(4)?);
    cl.queue.launch(&kernel, &[&copy, &constant], 4)?;
    assert_eq!(cl.queue.read(&copy)?, CONSTANT);
    assert_eq!(kernel.set_arg(0, &constant).unwrap_err().code, CL_INVALID_ARG_VALUE);
    let either = "kernel void k(global uint *to, global uint *from) { to[0] = (to[1] ? from : to)[2]; }";
    cl.queue.launch(&cl.build(either, "")?.kernel("k")?, &[&copy, &constant], 1)?;
    assert_eq!(cl.queue.read(&copy)?, [3, 2, 3, 4]);
    for write in [cl.queue.write(&constant, 0, &[0]), cl.queue.fill(&constant, 0), cl.queue.copy(&copy, &constant)] {
        assert_eq!(write.unwrap_err().code, CL_INVALID_OPERATION);
    }
    Ok(())
}

#[test]
fn a_native_kernel_runs_between_two_kernels() {
    #[repr(C)]
    struct Arguments {
        step: u32,
        data: *mut c_void,
    }
    unsafe extern "C" fn add(arguments: *mut c_void) {
        // SAFETY: the driver passes a copy of the arguments, with the address of the buffer's three words.
        unsafe {
            let Arguments { step, data } = arguments.cast::<Arguments>().read();
            (*data.cast::<[u32; 3]>()).iter_mut().for_each(|word| *word += step);
        }
    }
    for profile in PROFILES {
        Child::new().env("PYROCLAST_PROFILE", profile).run(|_| {
            let cl = Session::open()?;
            let kernel =
                cl.build("kernel void k(global uint *data) { data[get_global_id(0)] *= 2; }", "")?.kernel("k")?;
            let data = cl.buffer(&[1_u32, 2, 3])?;
            cl.queue.launch(&kernel, &[&data], 3)?;
            let mut arguments = Arguments { step: 10, data: data.raw() };
            let (queue, size, start) = (cl.queue.raw(), size_of::<Arguments>(), &raw mut arguments);
            // SAFETY: the driver copies the arguments during the call, and the place lies within them.
            check(unsafe {
                let place = (&raw const (*start).data).cast();
                clEnqueueNativeKernel(
                    queue,
                    Some(add),
                    start.cast(),
                    size,
                    1,
                    &data.raw(),
                    &place,
                    0,
                    null(),
                    null_mut(),
                )
            })?;
            cl.queue.launch(&kernel, &[&data], 3)?;
            assert_eq!(cl.queue.read(&data)?, [24, 28, 32]);
            Ok(())
        });
    }
}

#[test]
fn a_queue_takes_hints_and_refuses_unknown_ones() -> Result {
    let cl = Session::open()?;
    let queue = |priority: u64, throttle: u64| {
        let properties = [CL_QUEUE_PRIORITY_KHR, priority, CL_QUEUE_THROTTLE_KHR, throttle, 0];
        let (context, device) = (cl.raw(), cl.device.raw());
        // SAFETY: the list ends with 0, and on success the call gives a new reference.
        unsafe {
            create(|status| clCreateCommandQueueWithProperties(context, device, properties.as_ptr(), status))
                .map(|raw| Queue::from_raw(raw))
        }
    };
    let data = cl.buffer(&[0_u64])?;
    for level in [1, 2, 4] {
        let hinted = queue(level, level)?;
        hinted.fill(&data, level)?;
        assert_eq!(hinted.read(&data)?, [level]);
    }
    assert_eq!([queue(3, 1), queue(1, 8)].map(|refused| refused.unwrap_err().code), [CL_INVALID_VALUE; 2]);
    Ok(())
}
