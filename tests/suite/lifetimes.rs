//! Commands hold what they use, and no more than that.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use random_graphs::Tester;

use crate::harness::*;

#[test]
fn random_graphs_match_their_model() {
    for profile in ["", "late-streams", DISCRETE_GPU] {
        Child::new().env("PYROCLAST_PROFILE", profile).run(|_| {
            let tester = Tester::open()?;
            let faults: Vec<_> = (0..100).filter_map(|seed| Some((seed, tester.check(seed).err()?))).collect();
            assert_eq!(faults, []);
            Ok(())
        });
    }
}

#[test]
fn a_buffer_lives_until_its_unmap_has_run() -> Result {
    extern "C" fn destroyed(_: cl_mem, flag: *mut c_void) {
        // SAFETY: the flag was leaked.
        unsafe { &*flag.cast::<AtomicBool>() }.store(true, SeqCst);
    }
    let cl = Session::open()?;
    for flags in [CL_MAP_READ, CL_MAP_WRITE] {
        let (source, target, gate) = (cl.buffer(&[1_u8; 4096])?, cl.buffer(&[2_u8; 4096])?, cl.user_event()?);
        let (queue, is_gone) = (cl.queue.raw(), &*Box::leak(Box::new(AtomicBool::new(false))));
        // SAFETY: the callback expects this data, and the mapping has the size of the write.
        unsafe {
            check(clSetMemObjectDestructorCallback(source.raw(), Some(destroyed), is_gone.as_ptr().cast()))?;
            let host = create(|status| {
                clEnqueueMapBuffer(queue, source.raw(), CL_TRUE, flags, 0, 4096, 0, null(), null_mut(), status)
            })?;
            check(clEnqueueWriteBuffer(queue, target.raw(), CL_FALSE, 0, 4096, host, 1, &gate.raw(), null_mut()))?;
            check(clEnqueueUnmapMemObject(queue, source.raw(), host, 0, null(), null_mut()))?;
        }
        drop(source);
        let (was_gone, _successor) = (is_gone.load(SeqCst), cl.buffer(&[3_u8; 4096])?);
        gate.set_status(CL_COMPLETE)?;
        assert_eq!((was_gone, cl.queue.read(&target)?), (false, vec![1; 4096]));
    }
    Ok(())
}

#[test]
fn released_buffers_do_not_pile_up() {
    // A small device must manage too.
    for fault in ["", "limit-memory=64"] {
        Child::new().env("PYROCLAST_FAULT", fault).run(|_| {
            let (cl, contents) = (Session::open()?, vec![1_u8; 16 << 20]);
            let before = process_memory("VmRSS");
            // A discrete device may keep 1 GiB in flight, which is the process's own memory on lavapipe.
            let is_unified = cl.device.info::<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY)? == CL_TRUE;
            let allowed = if is_unified || !fault.is_empty() { 500 << 20 } else { 1400 << 20 };
            // Fills are recorded at once, and large writes wait for the queue's worker.
            for is_write in [false, true].into_iter().flat_map(|is_write| [is_write; 60]) {
                let (temporary, queue, host) =
                    (cl.allocate::<u8>(contents.len())?, cl.queue.raw(), contents.as_ptr().cast());
                if is_write {
                    // SAFETY: the contents have this size, and last until the queue has finished.
                    check(unsafe {
                        clEnqueueWriteBuffer(queue, temporary.raw(), CL_FALSE, 0, 16 << 20, host, 0, null(), null_mut())
                    })?;
                } else {
                    cl.queue.fill(&temporary, 2)?;
                }
                assert!(process_memory("VmRSS") < before + allowed);
            }
            cl.queue.finish()
        });
    }
}

#[test]
fn a_waiting_launch_holds_only_the_allocations_that_it_may_reach() {
    Child::new().env("PYROCLAST_FAULT", "limit-memory=16").run(|_| {
        let cl = Session::open()?;
        let source = "kernel void direct(global uint *out, global uint *in) { *out = *in + 1; }
            kernel void indirect(global uint *out, ulong in) { *out = *(global uint *)in + 1; }";
        let (program, waiting, out) = (cl.build(source, "")?, cl.queue(cl.device, 0)?, cl.buffer(&[0_u32])?);
        for name in ["direct", "indirect"] {
            let (kernel, gate) = (program.kernel(name)?, cl.user_event()?);
            let allocate = |word: u32| {
                let address = cl.allocate_pointer(Sharing::Device, 1 << 20, 0)?;
                cl.fill_pointer(address, word, 1 << 18).and_then(|()| cl.queue.finish()).map(|()| address)
            };
            let input = allocate(41)?;
            if name == "direct" { kernel.set_pointer(1, input) } else { kernel.set_arg(1, &input) }?;
            waiting.launch_after(&kernel, &[&out], 1, &[&gate])?;
            cl.free_pointer(input)?;
            (0..50).try_for_each(|_| cl.free_pointer(allocate(0)?))?;
            gate.set_status(CL_COMPLETE)?;
            assert_eq!(waiting.read(&out)?, [42]);
        }
        Ok(())
    });
}

#[test]
fn unified_memory_uses_an_aligned_host_pointer_in_place() -> Result {
    #[repr(align(4096))]
    struct Page([u32; 1024]);
    let cl = Session::open()?;
    let is_unified = cl.device.info::<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY)? == CL_TRUE;
    let kernel = cl.build("kernel void k(global uint *p) { p[1] = p[0] + 1; }", "")?.kernel("k")?;
    for skipped in [0, 32] {
        let (mut page, copy) = (Box::new(Page([5; 1024])), cl.buffer(&[0_u32; 2])?);
        let (queue, host) = (cl.queue.raw(), page.0[skipped..].as_mut_ptr());
        // SAFETY: the page outlives the buffer, and is touched only while the queue is idle.
        unsafe {
            let buffer = Memory::from_raw(create(|status| {
                clCreateBuffer(cl.raw(), CL_MEM_USE_HOST_PTR, 64, host.cast(), status)
            })?);
            host.write(41);
            cl.queue.launch(&kernel, &[&buffer], 1)?;
            check(clEnqueueWriteBuffer(queue, copy.raw(), CL_FALSE, 0, 8, host.cast(), 0, null(), null_mut()))?;
            let expected = [41, if is_unified { 42 } else { 5 }];
            assert_eq!((cl.queue.read(&copy)?, host.cast::<[u32; 2]>().read()), (expected.into(), expected));
        }
    }
    Ok(())
}
