//! `cl_khr_unified_svm`, and atomics that the host shares.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use crate::harness::*;

const TYPES: cl_uint = 0x1077;
const ASSOCIATED_DEVICE: u64 = 0x2078;
const ACCESS_FLAGS: u64 = 0x2079;
const DEVICE_NOWRITE: u64 = 1 << 9;
const ALIGNMENT: u64 = 0x207A;
const TYPE_INDEX: cl_uint = 0x2088;
const CAPABILITIES: cl_uint = 0x2089;
const BASE: cl_uint = 0x419B;
const SYSTEM_ALLOCATED: u64 = 1 << 1;
const DEVICE_OWNED: u64 = 1 << 2;
const HOST_OWNED: u64 = 1 << 5;
const HOST_READ: u64 = 1 << 6;

fn allocate(cl: &Session, properties: &[u64], index: cl_uint, size: usize) -> Result<usize> {
    type Allocate = unsafe extern "C" fn(cl_context, *const u64, cl_uint, usize, *mut cl_int) -> usize;
    let properties = [properties, &[0]].concat();
    // SAFETY: the type is the extension's, and the list ends with 0.
    unsafe {
        let call: Allocate = cl.extension_function(c"clSVMAllocWithPropertiesKHR")?;
        create(|status| call(cl.raw(), properties.as_ptr(), index, size, status))
    }
}

fn info(cl: &Session, address: usize, name: cl_uint) -> Result<u64> {
    type Query = unsafe extern "C" fn(cl_context, cl_device_id, usize, cl_uint, usize, *mut u64, *mut usize) -> cl_int;
    let mut value = 0;
    // SAFETY: the type is the extension's, and the value has the stated size.
    check(unsafe {
        cl.extension_function::<Query>(c"clGetSVMPointerInfoKHR")?(
            cl.raw(),
            null_mut(),
            address,
            name,
            8,
            &mut value,
            null_mut(),
        )
    })?;
    Ok(value)
}

#[test]
fn each_type_serves_a_kernel_and_tells_what_it_is() -> Result {
    let cl = Session::open()?;
    let kernel = cl.build("kernel void k(global uint *data) { data[get_global_id(0)] *= 3; }", "")?.kernel("k")?;
    let properties = [ASSOCIATED_DEVICE, cl.device.raw() as u64, ALIGNMENT, 4096];
    for (index, capabilities) in (0..).zip(cl.device.info_list::<u64>(TYPES)?) {
        let address = allocate(&cl, &properties, index, 12)?;
        assert_eq!(address % 4096, 0);
        cl.write_pointer(address, &[1_u32, 2, 3])?;
        kernel.set_pointer(0, address)?;
        cl.queue.launch(&kernel, &[], 3)?;
        assert_eq!(cl.read_pointer::<u32>(address, 3)?, [3, 6, 9]);
        if capabilities & HOST_READ != 0 {
            // SAFETY: the host may read this type, and the kernel has finished.
            assert_eq!(unsafe { (address as *const u32).read() }, 3);
        }
        let answers = [TYPE_INDEX, CAPABILITIES, BASE].map(|name| info(&cl, address + 5, name).expect("an answer"));
        assert_eq!(answers, [index.into(), capabilities, address as u64]);
        cl.free_pointer(address)?;
        assert_eq!(info(&cl, address, TYPE_INDEX)?, u64::from(cl_uint::MAX));
        assert_eq!(allocate(&cl, &properties, index, 0)?, 0);
    }
    let refused = [allocate(&cl, &[], 0, 4), allocate(&cl, &[ALIGNMENT, 3], 1, 4), allocate(&cl, &[], 5, 4)];
    assert_eq!(refused.map(|it| it.unwrap_err().code), [CL_INVALID_PROPERTY, CL_INVALID_PROPERTY, CL_INVALID_VALUE]);
    Ok(())
}

#[test]
fn a_suggestion_has_what_is_required_and_as_much_as_it_can_of_what_is_desired() -> Result {
    type Suggest = unsafe extern "C" fn(cl_context, u64, u64, *const u64, usize, *mut cl_uint) -> cl_int;
    let cl = Session::open()?;
    let types = cl.device.info_list::<u64>(TYPES)?;
    let suggested = |required, desired| {
        let mut index = 0;
        // SAFETY: the type is the extension's.
        check(unsafe {
            cl.extension_function::<Suggest>(c"clGetSVMSuggestedTypeIndexKHR")?(
                cl.raw(),
                required,
                desired,
                null(),
                0,
                &mut index,
            )
        })
        .map(|()| types.get(index as usize).map(|bits| bits & (DEVICE_OWNED | HOST_OWNED)))
    };
    assert_eq!(suggested(DEVICE_OWNED, HOST_READ)?, Some(DEVICE_OWNED));
    assert_eq!(suggested(HOST_READ, HOST_OWNED | DEVICE_OWNED)?, Some(HOST_OWNED));
    assert_eq!(suggested(SYSTEM_ALLOCATED, 0)?, None);
    Ok(())
}

#[test]
fn host_and_kernel_count_together_exactly_where_svm_atomics_are_reported() -> Result {
    let cl = Session::open()?;
    // SAFETY: the context is live.
    let counter = unsafe { clSVMAlloc(cl.raw(), CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 4, 0) };
    assert_eq!(counter.is_null(), cl.device.info::<u64>(CL_DEVICE_SVM_CAPABILITIES)? & CL_DEVICE_SVM_ATOMICS == 0);
    // SAFETY: the memory is aligned, and is never freed.
    let Some(count) = (unsafe { counter.cast::<AtomicU32>().as_ref() }) else { return Ok(()) };
    let source = "kernel void k(global atomic_uint *count) {
        atomic_fetch_add_explicit(count, 1, memory_order_relaxed, memory_scope_all_svm_devices);
    }";
    let kernel = cl.build(source, "-cl-std=CL3.0")?.kernel("k")?;
    count.store(0, SeqCst);
    kernel.set_pointer(0, counter.addr())?;
    let (launch, mut own) = (cl.queue.launch_after(&kernel, &[], 1 << 20, &[])?, 0);
    while launch.status()? > CL_COMPLETE {
        count.fetch_add(1, SeqCst);
        own += 1;
    }
    assert_eq!(count.load(SeqCst), own + (1 << 20));
    Ok(())
}

#[test]
fn a_checked_kernel_cannot_write_what_its_properties_forbid() {
    let printed = Child::new().env("PYROCLAST_CHECK", "1").run(|_| {
        let cl = Session::open()?;
        let kernel = cl.build("kernel void k(global uint *data) { *data = 1; }", "")?.kernel("k")?;
        kernel.set_pointer(0, allocate(&cl, &[ACCESS_FLAGS, DEVICE_NOWRITE], 3, 4)?)?;
        assert!(cl.queue.launch_after(&kernel, &[], 1, &[])?.wait().is_err());
        Ok(())
    });
    assert!(printed.stderr.contains("read-only memory"), "{}", printed.stderr);
}
