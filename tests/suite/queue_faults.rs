//! Who is told when a kernel fails as it runs.

use crate::harness::*;

/// Gives a kernel of one buffer that fails on this device: by a cut loop where that happens, else by an `assert`.
fn failing_kernel(cl: &Session) -> Result<Kernel> {
    let source = if lavapipe_version(cl.device)? == Some(22) {
        "kernel void k(global uint *v) { for (uint i = 0; i < 100000 + v[1]; i++) v[0] = v[0] * 3 + i; }"
    } else {
        r#"void __devicelib_assert_fail(constant char *condition, constant char *file, int line, constant char *function,
                                       ulong g0, ulong g1, ulong g2, ulong l0, ulong l1, ulong l2) {}
        kernel void k(global uint *v) { __devicelib_assert_fail("meant to fail", "", 0, "", 0, 0, 0, 0, 0, 0); }"#
    };
    cl.build(source, "")?.kernel("k")
}

#[test]
fn a_fault_goes_to_the_queue_that_ran_the_kernel() -> Result {
    let cl = Session::open()?;
    let (kernel, values, other) = (failing_kernel(&cl)?, cl.buffer(&[0_u32; 2])?, cl.queue(cl.device, 0)?);
    cl.queue.launch(&kernel, &[&values], 1)?;
    let later = cl.queue.marker()?;
    other.marker()?.wait()?;
    assert_eq!(other.read(&cl.buffer(&[3])?)?, [3]);
    assert_eq!(cl.queue.finish().unwrap_err().code, CL_OUT_OF_RESOURCES);
    assert_eq!(later.status()?, CL_OUT_OF_RESOURCES);
    cl.queue.read(&values).map(drop)
}

#[test]
fn a_fault_passes_to_the_queues_that_wait_for_its_event() -> Result {
    let cl = Session::open()?;
    let (kernel, values, other) = (failing_kernel(&cl)?, cl.buffer(&[0_u32; 2])?, cl.queue(cl.device, 0)?);
    let harmless = cl.build("kernel void k() {}", "")?.kernel("k")?;
    // The second command comes while the first is held, while it runs, and once it has failed.
    for moment in 0..3 {
        let gate = cl.user_event()?;
        let failing = cl.queue.launch_after(&kernel, &[&values], 1, &[&gate][..usize::from(moment == 0)])?;
        if moment == 2 {
            failing.wait().unwrap_err();
        }
        other.launch_after(&harmless, &[], 1, &[&failing])?;
        gate.set_status(CL_COMPLETE)?;
        other.finish().unwrap_err();
        assert_eq!(cl.queue.finish().is_err(), moment < 2);
        other.finish()?;
    }
    Ok(())
}

#[test]
fn a_newer_lavapipe_replaces_the_one_that_cuts_loops() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let drivers = two_drivers(folder.path());
    let child = Child::new().without_env("VK_DRIVER_FILES").env("VK_ADD_DRIVER_FILES", drivers);
    let child = child.input(|| Ok(vec![lavapipe_version(Device::first()?)?.unwrap_or(0) as u8]));
    child.expect("the device has a version").run(|version| {
        let devices = Platform::all()?[0].devices()?;
        let versions = devices.into_iter().map(lavapipe_version).collect::<Result<Vec<_>>>()?;
        assert!(!versions.is_empty() && (version[0] < 25 || !versions.contains(&Some(22))), "{versions:?}");
        Ok(())
    });
}
