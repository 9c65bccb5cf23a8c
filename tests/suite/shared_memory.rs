//! Memory that is named by pointers: SVM, unified shared memory, and buffers with fixed addresses.

use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::harness::*;

const SOURCE: &str = "
    typedef struct Node { global struct Node *next; ulong value; } Node;
    kernel void walk(global Node *node) {
        ulong sum = 0;
        for (; node; node = node->next) node->value = sum += node->value;
    }
    kernel void twice(global uint *data) { data[get_global_id(0)] *= 2; }
    typedef struct { int step; ulong data; } Captured;
    kernel void add(Captured captured) { ((global uint *)captured.data)[get_global_id(0)] += captured.step; }";

const PRIVATE_ADDRESS: cl_ulong = 0x5000;
const DEVICE_ADDRESS: cl_uint = 0x5001;

fn kernel(cl: &Session, name: &str) -> Result<Kernel> {
    cl.build(SOURCE, "-cl-std=CL3.0")?.kernel(name)
}

fn code<T>(result: Result<T>) -> Option<cl_int> {
    result.err().map(|error| error.code)
}

/// Runs the body as the device is, and again on the paths of a discrete GPU.
fn in_both_processes(body: impl Fn() -> Result) {
    for profile in PROFILES {
        Child::new().env("PYROCLAST_PROFILE", profile).run(|_| body());
    }
}

/// The same, and each again with pointers that are not the device's addresses.
fn on_every_path(body: fn(&Session) -> Result) {
    for profile in PROFILES.into_iter().chain(["high-addresses,uncached-memory", "high-addresses,discrete"]) {
        Child::new().env("PYROCLAST_PROFILE", profile).run(|_| body(&Session::open()?));
    }
}

#[test]
fn a_list_built_on_the_host_is_walked_through_every_kind() {
    on_every_path(|cl| {
        let mut nodes = vec![0];
        for sharing in Sharing::ALL.repeat(20) {
            let (node, contents) = (cl.allocate_pointer(sharing, 16, 0)?, [nodes[nodes.len() - 1], 3]);
            match sharing {
                Sharing::Device => cl.write_pointer(node, &contents)?,
                Sharing::CoarseSvm => cl.with_mapped(node, 2, |mapped| mapped.copy_from_slice(&contents))?,
                // SAFETY: the host may write these kinds directly.
                _ => unsafe { (node as *mut [usize; 2]).write(contents) },
            }
            nodes.push(node);
        }
        let walk = kernel(cl, "walk")?;
        walk.set_pointer(0, nodes[100])?;
        cl.queue.launch(&walk, &[], 1)?;
        assert_eq!(cl.with_mapped(nodes[1], 2, |mapped: &mut [usize]| mapped[1])?, 300);
        for (position, &node) in (1..).zip(nodes[1..].iter().rev()) {
            assert_eq!(cl.read_pointer::<u64>(node + 8, 1)?, [3 * position]);
            cl.free_pointer(node)?;
        }
        Ok(())
    });
}

#[test]
fn copies_fills_and_kernels_keep_their_order_between_all_kinds() {
    on_every_path(|cl| {
        let (twice, add) = (kernel(cl, "twice")?, kernel(cl, "add")?);
        let input: Vec<u32> = (0..1000).collect();
        for (first, second) in Sharing::ALL.into_iter().flat_map(|first| Sharing::ALL.map(|second| (first, second))) {
            let (from, to) = (cl.allocate_pointer(first, 4000, 0)?, cl.allocate_pointer(second, 4004, 0)?);
            cl.write_pointer(from, &input)?;
            twice.set_pointer(0, from)?;
            cl.queue.launch(&twice, &[], 1000)?;
            // SAFETY: both are allocations.
            unsafe { cl.copy_pointer(to + 4, from, 4000, CL_FALSE) }?;
            cl.fill_pointer(to, 9u32, 2)?;
            cl.queue.launch(&add, &[&[5, to]], 1001)?;
            let wanted: Vec<_> = [14, 14].into_iter().chain((1..1000).map(|value| value * 2 + 5)).collect();
            assert_eq!(cl.read_pointer::<u32>(to, 1001)?, wanted, "from {first:?} to {second:?}");
        }
        Ok(())
    });
}

#[test]
fn a_buffer_is_written_from_what_an_unfinished_kernel_makes() {
    on_every_path(|cl| {
        let (twice, buffer) = (kernel(cl, "twice")?, cl.allocate::<u32>(4)?);
        for sharing in [Sharing::Host, Sharing::Device] {
            let address = cl.allocate_pointer(sharing, 16, 0)?;
            cl.write_pointer(address, &[1u32, 2, 3, 4])?;
            twice.set_pointer(0, address)?;
            cl.queue.launch(&twice, &[], 4)?;
            // SAFETY: the pointer is to an allocation of 16 bytes.
            check(unsafe {
                clEnqueueWriteBuffer(cl.queue.raw(), buffer.raw(), CL_FALSE, 0, 16, address as _, 0, null(), null_mut())
            })?;
            assert_eq!(cl.queue.read(&buffer)?, [2, 4, 6, 8]);
        }
        Ok(())
    });
}

#[test]
fn a_buffer_over_svm_is_the_same_memory() {
    on_every_path(|cl| {
        for sharing in [Sharing::CoarseSvm, Sharing::FineSvm] {
            let address = cl.allocate_pointer(sharing, 1024, 0)?;
            cl.fill_pointer(address, 1u32, 256)?;
            let over = |size| {
                // SAFETY: the pointer is to an allocation that outlives the buffer.
                create(|status| unsafe {
                    clCreateBuffer(cl.context.raw(), CL_MEM_USE_HOST_PTR, size, (address + 256) as _, status)
                })
            };
            assert_eq!(code(over(1024)), Some(CL_INVALID_BUFFER_SIZE));
            // SAFETY: the handle is new.
            let buffer = Buffer::<u32>::new(unsafe { Memory::from_raw(over(512)?) }, 128);
            let part = buffer.sub_buffer(32..64)?;
            assert_eq!(part.info::<cl_bool>(CL_MEM_USES_SVM_POINTER)?, CL_TRUE);
            assert_eq!((buffer.info::<usize>(CL_MEM_OFFSET)?, part.info::<usize>(CL_MEM_OFFSET)?), (0, 128));
            cl.queue.launch(&kernel(cl, "twice")?, &[&part], 32)?;
            assert_eq!(cl.read_pointer::<u32>(address + 380, 2)?, [1, 2]);
            cl.with_mapped(address + 256, 128, |own| {
                cl.queue.read_into(&buffer, 0, own).map(|()| assert_eq!(own[31..33], [1, 2]))
            })??;
        }
        Ok(())
    });
}

#[test]
fn freed_memory_is_not_reused_while_a_kernel_may_reach_it() -> Result {
    let cl = Session::open()?;
    let (address, gate) = (cl.allocate_pointer(Sharing::Shared, 64, 0)?, cl.user_event()?);
    let launch = cl.queue.launch_after(&kernel(&cl, "add")?, &[&[1, address]], 16, &[&gate])?;
    cl.free_pointer(address)?;
    for _ in 0..50_000 {
        let other = cl.allocate_pointer(Sharing::Shared, 64, 0)?;
        assert_ne!(other, address);
        cl.free_pointer(other)?;
    }
    gate.set_status(CL_COMPLETE)?;
    launch.wait()
}

/// NVIDIA's device addresses start low, where an executable that is not position-independent has its heap.
#[test]
fn the_applications_own_memory_is_never_mapped_over() {
    const HEAP: std::ops::Range<usize> = 1 << 24..1 << 32;
    in_both_processes(|| {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: no existing mapping is replaced.
        let heap = unsafe { libc::mmap(HEAP.start as _, HEAP.len(), libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        assert_eq!(heap.addr(), HEAP.start);
        let marks = || HEAP.step_by(16 << 20).map(|address| address as *mut usize);
        // SAFETY: the marks lie in the new mapping.
        marks().for_each(|mark| unsafe { mark.write(mark.addr()) });
        let cl = Session::open()?;
        for sharing in Sharing::ALL {
            let address = cl.allocate_pointer(sharing, 8, 0)?;
            assert!(!HEAP.contains(&address), "{sharing:?}");
            cl.write_pointer(address, &[7_u64])?;
            assert_eq!(cl.read_pointer::<u64>(address, 1)?, [7]);
        }
        // SAFETY: as above.
        assert!(marks().all(|mark| unsafe { mark.read() } == mark.addr()));
        Ok(())
    });
}

#[test]
fn allocations_are_aligned_and_describe_themselves() -> Result {
    const TYPE: cl_uint = 0x419A;
    const UNKNOWN: cl_uint = 0x4196;
    let cl = Session::open()?;
    for (sharing, kind) in
        [(Sharing::Host, UNKNOWN + 1), (Sharing::Device, UNKNOWN + 2), (Sharing::Shared, UNKNOWN + 3)]
    {
        let address = cl.allocate_pointer(sharing, 100, 4096)?;
        assert_eq!(address % 4096, 0);
        assert_eq!(cl.pointer_info::<cl_uint>(address + 99, TYPE)?, kind);
        assert_eq!(cl.pointer_info::<cl_uint>(address + 100, TYPE)?, UNKNOWN);
        let device = if sharing == Sharing::Host { 0 } else { cl.device.raw().addr() };
        for (query, wanted) in (TYPE + 1..).zip([address, 100, device]) {
            assert_eq!(cl.pointer_info::<usize>(address + 7, query)?, wanted);
        }
    }
    Ok(())
}

#[test]
fn bad_requests_get_their_codes() -> Result {
    let cl = Session::open()?;
    assert_eq!(code(cl.allocate_pointer(Sharing::Device, 0, 0)), Some(CL_INVALID_BUFFER_SIZE));
    assert_eq!(code(cl.allocate_pointer(Sharing::Host, usize::MAX, 0)), Some(CL_INVALID_BUFFER_SIZE));
    assert_eq!(code(cl.allocate_pointer(Sharing::Shared, 8, 3)), Some(CL_INVALID_VALUE));
    let address = cl.allocate_pointer(Sharing::Device, 64, 0)?;
    assert_eq!(code(cl.read_pointer::<u8>(address + 1, 64)), Some(CL_INVALID_VALUE));
    assert_eq!(code(cl.fill_pointer(address + 2, 0u32, 1)), Some(CL_INVALID_VALUE));
    assert_eq!(code(cl.with_mapped(address, 1, |_: &mut [u8]| ())), Some(CL_INVALID_VALUE));
    // SAFETY: both are in an allocation.
    assert_eq!(code(unsafe { cl.copy_pointer(address + 8, address, 16, CL_TRUE) }), Some(CL_MEM_COPY_OVERLAP));
    assert_eq!(code(kernel(&cl, "add")?.set_pointer(0, address)), Some(CL_INVALID_ARG_VALUE));
    assert_eq!(code(cl.free_pointer(address + 1)), Some(CL_INVALID_VALUE));
    cl.free_pointer(address)?;
    assert_eq!(code(cl.free_pointer(address)), Some(CL_INVALID_VALUE));
    Ok(())
}

#[test]
fn an_enqueued_free_waits_its_turn() -> Result {
    static FREED: AtomicUsize = AtomicUsize::new(0);
    unsafe extern "C" fn note(_: cl_command_queue, _: cl_uint, pointers: *mut *mut c_void, _: *mut c_void) {
        // SAFETY: the driver passes the one pointer that it was given.
        FREED.store(unsafe { pointers.read() }.addr(), SeqCst);
    }
    let cl = Session::open()?;
    let (address, gate) = (cl.allocate_pointer(Sharing::CoarseSvm, 64, 0)?, cl.user_event()?);
    for callback in [Some(note as unsafe extern "C" fn(_, _, _, _)), None] {
        // SAFETY: each list has one entry.
        check(unsafe {
            clEnqueueSVMFree(
                cl.queue.raw(),
                1,
                [address].as_mut_ptr().cast(),
                callback,
                null_mut(),
                1,
                &gate.raw(),
                null_mut(),
            )
        })?;
    }
    assert_eq!(FREED.load(SeqCst), 0);
    gate.set_status(CL_COMPLETE)?;
    cl.queue.finish()?;
    assert_eq!(FREED.load(SeqCst), address);
    assert_eq!(code(cl.free_pointer(address)), Some(CL_INVALID_VALUE));
    Ok(())
}

#[test]
fn a_buffer_with_a_fixed_address_is_reached_by_it() -> Result {
    type SetPointer = unsafe extern "C" fn(cl_kernel, cl_uint, usize) -> cl_int;
    let cl = Session::open()?;
    assert_eq!(code(cl.allocate::<u32>(1)?.info::<usize>(DEVICE_ADDRESS)), Some(CL_INVALID_OPERATION));
    let properties = [PRIVATE_ADDRESS, 1, 0];
    // SAFETY: the list ends with 0, and there is no host pointer.
    let memory = unsafe {
        Memory::from_raw(create(|status| {
            clCreateBufferWithProperties(cl.context.raw(), properties.as_ptr(), 0, 16, null_mut(), status)
        })?)
    };
    let (buffer, twice) = (Buffer::<u32>::new(memory, 4), kernel(&cl, "twice")?);
    let address = buffer.info::<usize>(DEVICE_ADDRESS)?;
    cl.queue.fill(&buffer, 3)?;
    // SAFETY: the type is the extension's.
    check(unsafe {
        cl.extension_function::<SetPointer>(c"clSetKernelArgDevicePointerEXT")?(twice.raw(), 0, address + 8)
    })?;
    cl.queue.launch(&twice, &[], 2)?;
    cl.queue.launch(&kernel(&cl, "add")?, &[&[1, address]], 3)?;
    assert_eq!(cl.queue.read(&buffer)?, [4, 4, 7, 6]);
    Ok(())
}

#[test]
fn the_host_reads_and_writes_program_scope_variables() -> Result {
    type Access = unsafe extern "C" fn(
        cl_command_queue,
        cl_program,
        *const c_char,
        cl_bool,
        usize,
        usize,
        *mut u32,
        cl_uint,
        usize,
        usize,
    ) -> cl_int;
    let cl = Session::open()?;
    let program =
        cl.build("uint table[3] = {1, 2, 3}; kernel void sum() { table[2] += table[0] + table[1]; }", "-cl-std=CL3.0")?;
    let access = |function, name: &std::ffi::CStr, offset, mut value: u32| {
        // SAFETY: the type is the extension's, and the call blocks.
        let status = unsafe {
            cl.extension_function::<Access>(function)?(
                cl.queue.raw(),
                program.raw(),
                name.as_ptr(),
                CL_TRUE,
                4,
                offset,
                &mut value,
                0,
                0,
                0,
            )
        };
        check(status).map(|()| value)
    };
    let (read, write) = (c"clEnqueueReadGlobalVariableINTEL", c"clEnqueueWriteGlobalVariableINTEL");
    access(write, c"table", 4, 20)?;
    cl.queue.launch(&program.kernel("sum")?, &[], 1)?;
    assert_eq!(access(read, c"table", 8, 0)?, 24);
    assert_eq!(code(access(read, c"table", 9, 0)), Some(CL_INVALID_VALUE));
    assert_eq!(code(access(read, c"absent", 0, 0)), Some(CL_INVALID_ARG_VALUE));
    Ok(())
}

#[test]
fn two_devices_of_a_context_share_all_but_device_allocations() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    Child::new().env("VK_DRIVER_FILES", two_drivers(folder.path())).run(|_| {
        let devices = Device::first()?.platform()?.devices()?;
        let mut cl = Session::on_all(&devices[..2])?;
        let (twice, other) = (kernel(&cl, "twice")?, cl.context.queue(devices[1], 0)?);
        let (shared, own) =
            (cl.allocate_pointer(Sharing::CoarseSvm, 8, 0)?, cl.allocate_pointer(Sharing::Device, 8, 0)?);
        cl.write_pointer(own, &[1u32, 2])?;
        (cl.queue, cl.device) = (other, devices[1]);
        let second = cl.allocate_pointer(Sharing::Device, 8, 0)?;
        // SAFETY: all are allocations.
        unsafe { cl.copy_pointer(second, own, 8, CL_FALSE).and(cl.copy_pointer(shared, second, 8, CL_FALSE)) }?;
        twice.set_pointer(0, shared)?;
        cl.queue.launch(&twice, &[], 2)?;
        assert_eq!(cl.read_pointer::<u32>(shared, 2)?, [2, 4]);
        twice.set_pointer(0, own)?;
        assert_eq!(code(cl.queue.launch(&twice, &[], 2)), Some(CL_INVALID_OPERATION));
        Ok(())
    });
}
