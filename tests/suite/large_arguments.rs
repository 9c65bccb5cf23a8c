//! Structs that are passed by value and indexed as the kernel runs.

use crate::harness::*;

const SOURCE: &str = include_str!("../ptx/large_arguments.cl");

fn compare<const BYTES: usize>(cl: &Session, rows: usize) -> Result {
    let bytes: [u8; BYTES] = std::array::from_fn(|index| (index * 31 % 251) as u8);
    let (kernel, out) = (cl.build(SOURCE, &format!("-DN={rows}"))?.kernel("k")?, cl.buffer(&[1_u32; 512])?);
    // SAFETY: the kernel is live, and the array has this size.
    check(unsafe { clSetKernelArg(kernel.raw(), 2, BYTES, bytes.as_ptr().cast()) })?;
    let same = cl.buffer(&bytes)?;
    kernel.set_args(&[&out, &7_u32]).and_then(|()| kernel.set_arg(3, &same))?;
    cl.queue.launch(&kernel, &[], 512)?;
    assert_words(&cl.queue.read(&out)?, &[0; 512]);
    assert_eq!(kernel.group_info::<u64>(cl.device, CL_KERNEL_PRIVATE_MEM_SIZE)?, 0, "the argument is not copied");
    Ok(())
}

#[test]
fn a_large_struct_is_read_in_place() {
    for profile in ["", "gpu-tuning", "high-addresses,no-int64"] {
        Child::new().env("PYROCLAST_PROFILE", profile).run(|_| {
            let cl = Session::open()?;
            compare::<672>(&cl, 16).and_then(|()| compare::<5264>(&cl, 128))
        });
    }
}
